"""Turns a launch plan into `launch` actions."""

import inspect
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch.events import IncludeLaunchDescription as LaunchStart
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from aerial_track_range.common.errors import InputError
from aerial_track_range.nodes.launch_arguments import Include, arguments, scoped
from aerial_track_range.nodes.launch_plan import Process, plan

_REFUSED = 2
# A node that keeps failing must not take a whole core from the others.
_RESPAWN_DELAY_S = 1.0
# For the last frames to pass through four nodes on a slow computer.
_DRAIN_S = 2.0


class _OurArgument(DeclareLaunchArgument):  # type: ignore[misc]
    """Its type tells it from another launch file's argument of the same name."""


def actions(name: str, share: Path) -> list[Any]:
    """They are a group, so that our defaults do not become an including launch file's."""

    def nodes(context: Any) -> list[Any]:
        configurations, warn = context.launch_configurations, get_logger(name).warning
        includes = _includes()
        given = scoped(name, configurations, [_names(each, context) for each in includes], warn)
        processes = plan(name, given, share, configurations.get("ros_namespace", ""), warn)
        event = context.locals.event
        alone = isinstance(event, LaunchStart) and includes[:1] == event.launch_description.entities
        return [_node(each, alone) for each in processes]

    declared = (
        _OurArgument(key, default_value=default, description=text)
        for key, (default, text) in arguments(name).items()
    )
    return [GroupAction([*declared, OpaqueFunction(function=nodes)])]


def _includes() -> list[Any]:
    """Those that led here, from our own to the command line's. `launch` keeps no record of them,
    but it visits its entities by recursion, so they are on the call stack."""
    entities = (
        frame.f_locals.get("entity") for frame, _ in traceback.walk_stack(inspect.currentframe())
    )
    return [each for each in entities if isinstance(each, IncludeLaunchDescription)]


def _names(include: Any, context: Any) -> Include:
    passed = (normalize_to_list_of_substitutions(key) for key, _ in include.launch_arguments)
    included = include.launch_description_source.get_launch_description(context)
    return Include(
        {perform_substitutions(context, each) for each in passed},
        {a.name for a in included.get_launch_arguments() if not isinstance(a, _OurArgument)},
    )


def _node(process: Process, alone: bool) -> Any:
    """A node that refuses its settings would only refuse them again, so it is not restarted. That
    fails the launch only if it is ours `alone`, since another may hold the autopilot's link."""

    def on_exit(event: Any, context: Any) -> Any:
        refused = process.respawn and event.returncode == _REFUSED
        if context.is_shutdown:
            return None
        if (refused and alone) or (process.required and event.returncode):
            raise InputError(f"{process.executable} has failed; its own message is above.")
        if refused:
            return EmitEvent(event=ShutdownProcess(process_matcher=matches_action(event.action)))
        if process.required:
            return TimerAction(period=_DRAIN_S, actions=[Shutdown(reason="The bag has ended.")])
        return None

    options = {key: value for key, value in asdict(process).items() if key != "required"}
    return Node(**options, output="screen", on_exit=on_exit, respawn_delay=_RESPAWN_DELAY_S)
