"""Turns a launch plan into `launch` actions."""

import difflib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from aerial_track_range.errors import InputError
from aerial_track_range.nodes.launch_plan import arguments, plan


def actions(name: str, share: Path) -> list[Any]:
    table = arguments(name)

    def nodes(context: Any) -> list[Any]:
        given = context.launch_configurations
        # An including launch file has arguments of its own, so only a near miss is taken for ours.
        for key in set(given).difference(table):
            if alike := difflib.get_close_matches(key, table, n=1, cutoff=0.85):
                raise InputError(f"There is no launch argument {key}. Did you mean {alike[0]}?")
        return [Node(**asdict(each), output="screen") for each in plan(name, given, share)]

    declared = (
        DeclareLaunchArgument(key, default_value=default, description=text)
        for key, (default, text) in table.items()
    )
    return [*declared, OpaqueFunction(function=nodes)]
