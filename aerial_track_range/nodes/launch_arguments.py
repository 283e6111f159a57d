"""The launch files' arguments: their names and defaults, whose they are, and what they mean."""

import csv
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from aerial_track_range.common.errors import InputError
from aerial_track_range.nodes.spelling import refuse_near_miss
from aerial_track_range.settings import RULES, Settings

TOPICS = {
    "image": "/camera/image_raw",
    "camera_info": "",
    "odom": "/mavros/local_position/odom",
    "imu": "/mavros/imu/data",
    "fix": "/mavros/global_position/global",
    "gimbal": "/mavros/gimbal_control/device/attitude_status",
    "range": "range",
}
Warn = Callable[[str], object]


def arguments(name: str) -> dict[str, tuple[str, str]]:
    """The default and the description of each argument of the launch file of this name."""
    live = name == "range"
    table = {topic: (usual * live, f"The {topic} topic.") for topic, usual in TOPICS.items()}
    table["camera_info"] = "", "The camera_info topic; by default the one beside the image."
    table |= {
        "detections": ("", "Another node's Detection2DArray topic, in place of our detector."),
        "params_file": ("", "A parameter file; see config/params.yaml."),
        "namespace": ("", "The namespace of the nodes and their outputs."),
        "four_nodes": ("false", "Run each stage as its own process."),
        "stages": ("", "Run only these nodes here, as in detector,tracker or landing."),
        "landing": ("", "Also run the landing node. A landing_ or pad_ argument implies it."),
        "landing_target_topic": ("/mavros/landing_target/raw" * live, "Where MAVROS takes it."),
        "use_sim_time": ("" if live else "true", "Follow /clock."),
        "rviz": ("false", "Also start RViz."),
        "large_images": ("true", "Use our Fast DDS profile, unless another is set already."),
    }
    if not live:
        table["rate"] = "1.0", "The speed of playing; 1 is as recorded."
        table["loop"] = str(name == "demo").lower(), "Play again and again."
    if name == "replay":
        table["bag"] = "", "The bag to play. Its topics are found by type unless they are given."
    return table | {setting: ("", rule.text) for setting, rule in RULES.items()}


@dataclass(frozen=True)
class Include:
    """One step from the command line towards our launch file: the names of the arguments that it
    passes, and of those that other launch files declare in the file that it includes."""

    passed: Collection[str]
    declared_by_others: Collection[str] = ()


def scoped(
    name: str, configurations: Mapping[str, str], includes: Iterable[Include], warn: Warn
) -> dict[str, str]:
    """Every argument of ours, by its name.

    `launch` keeps the arguments of all files in one table, the `configurations`, where a robot's
    `model` would be taken for our detector's. A value is ours if it was passed down to our file,
    and no other file on the way has an argument of that name. All files share one clock.
    """
    given = {key: default for key, (default, _) in arguments(name).items()}
    passed = {key for each in includes for key in each.passed if key not in each.declared_by_others}
    for key in sorted(passed.difference(given)):
        refuse_near_miss(key, given, "launch argument")
        warn(f"{key} is not an argument of {name}.launch.py; --show-args lists them.")
    for key, default in given.items():
        value = configurations.get(key, default)
        if key in passed or key == "use_sim_time":
            given[key] = value
        elif value != default:
            warn(f"{key}:={value} belongs to another launch file. To use it, pass it to ours.")
    return given


def switch(given: Mapping[str, str], key: str) -> bool:
    if given[key].lower() not in ("true", "false"):
        raise InputError(f"{key} must be true or false, not {given[key]!r}.")
    return given[key].lower() == "true"


def settings_of(given: Mapping[str, str]) -> dict[str, Any]:
    """The settings among the arguments, each of its own type."""
    return {key: _typed(given, key) for key in RULES if given[key]}


def _typed(given: Mapping[str, str], key: str) -> Any:
    text, default = given[key].strip(), getattr(Settings, key)
    if RULES[key].kind is bool:
        return switch(given, key)
    if text == "null":
        return default
    if not isinstance(default, tuple):
        return _item(key, text)
    (items,) = csv.reader([text.removeprefix("[").removesuffix("]")], skipinitialspace=True)
    return tuple(_item(key, item.strip("' ")) for item in items)


def _item(key: str, text: str) -> Any:
    try:
        return RULES[key].kind(text)
    except ValueError:
        wanted = "a whole number" if RULES[key].kind is int else "a number"
        raise InputError(f"{key} must be {wanted}, not {text!r}.") from None
