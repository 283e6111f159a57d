"""What each launch file starts. It is kept free of `launch`, so that tests can start the same."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aerial_track_range.errors import InputError
from aerial_track_range.settings import RULES, Settings, read_settings

FOUR = ("detector", "tracker", "terrain", "ranger")
_NODES = (*FOUR, "pipeline", "landing")
_TOPICS = {
    "image": "/camera/image_raw",
    "camera_info": "",
    "odom": "/mavros/local_position/odom",
    "imu": "/mavros/imu/data",
    "fix": "/mavros/global_position/global",
    "gimbal": "/mavros/gimbal_control/device/attitude_status",
    "range": "range",
}
_SETTINGS = (
    *("mount_down_deg", "mount_right_deg", "mount_roll_deg", "mount_stabilised"),
    *("camera", "field_of_view_deg", "navigation", "preset", "model", "auto_lock"),
    *("landing_target", "landing_zone_m", "pad_marker", "pad_marker_m"),
)
# Keeps the C library from handing each large image's memory back and faulting it in again.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"}
_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


@dataclass(frozen=True)
class Process:
    """`parameters` are files and mappings, of which the later overrides the earlier."""

    executable: str
    package: str = "aerial_track_range"
    namespace: str = ""
    parameters: list[Any] = field(default_factory=list)
    remappings: list[tuple[str, str]] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    additional_env: dict[str, str] = field(default_factory=dict)


def arguments(name: str) -> dict[str, tuple[str, str]]:
    """The default and the description of each argument of the launch file of this name."""
    live = name == "range"
    table = {topic: (usual * live, f"The {topic} topic.") for topic, usual in _TOPICS.items()}
    table["camera_info"] = "", "The camera_info topic; by default the one beside the image."
    table |= {setting: ("", RULES[setting].text) for setting in _SETTINGS}
    table |= {
        "detections": (
            "",
            "Another node's Detection2DArray topic, to use in place of our detector.",
        ),
        "params_file": ("", "A parameter file; see config/params.yaml."),
        "namespace": ("", "The namespace of the nodes and their outputs."),
        "four_nodes": ("false", "Run each stage as its own process."),
        "stages": ("", "Run only these nodes here, as in detector,tracker or landing."),
        "landing": ("false", "Also run the landing node."),
        "landing_target_topic": ("/mavros/landing_target/raw" * live, "Where MAVROS takes it."),
        "use_sim_time": (str(not live).lower(), "Follow /clock."),
        "rviz": ("false", "Also start RViz."),
        "large_images": ("true", "Use config/large_images.xml, unless a profile is set already."),
    }
    if not live:
        table["rate"] = "1.0", "The speed of playing; 1 is as recorded."
        table["loop"] = str(name == "demo").lower(), "Play again and again."
    if name == "replay":
        table["bag"] = "", "The bag to play. Its topics are found by type unless they are given."
    return table


def plan(name: str, given: Mapping[str, str], share: Path) -> list[Process]:
    """`given` has every argument. `share` is the folder that holds config/."""
    environment, namespace = dict(_ALLOCATOR), given["namespace"]
    if _switch(given, "large_images") and not any(map(os.environ.get, _PROFILES)):
        environment |= dict.fromkeys(_PROFILES, str(share / "config" / "large_images.xml"))
    clock = {"use_sim_time": _switch(given, "use_sim_time")}
    files = [given["params_file"]] if given["params_file"] else []
    values = {key: _typed(given, key) for key in _SETTINGS if given[key]}
    if given["detections"]:
        values["external_detections"] = True
    Settings.from_mapping({k: v for f in files for k, v in read_settings(Path(f)).items()} | values)
    remappings = list(_topics(name, given).items())
    processes = [
        Process(
            stage,
            namespace=namespace,
            parameters=[*files, values | clock],
            remappings=remappings,
            additional_env=environment,
        )
        for stage in _stages(given)
    ]
    if name != "range":
        options = ["--demo" if name == "demo" else given["bag"], "--rate", given["rate"]]
        options += ["--clock"] * clock["use_sim_time"] + ["--loop"] * _switch(given, "loop")
        processes.append(Process("replay", arguments=options, additional_env=environment))
    if _switch(given, "rviz"):
        options = ["-d", str(share / "config" / "range.rviz")]
        processes.append(Process("rviz2", "rviz2", namespace, [clock], arguments=options))
    return processes


def _stages(given: Mapping[str, str]) -> list[str]:
    stages = [stage.strip() for stage in given["stages"].split(",") if stage.strip()]
    if unknown := set(stages).difference(_NODES):
        raise InputError(f"stages names {min(unknown)}, which is not one of {', '.join(_NODES)}.")
    stages = stages or list(FOUR if _switch(given, "four_nodes") else ["pipeline"])
    stages += ["landing"] * (_switch(given, "landing") and "landing" not in stages)
    return [stage for stage in stages if not (stage == "detector" and given["detections"])]


def _topics(name: str, given: Mapping[str, str]) -> dict[str, str]:
    topics = {key: given[key] for key in (*_TOPICS, "detections") if given[key]}
    if given["landing_target_topic"]:
        topics["landing_target"] = given["landing_target_topic"]
    if name == "demo":
        topics = _TOPICS | {"image": "/camera/image/compressed"} | topics
    if name == "replay":
        # Live flights need no rosbags.
        from aerial_track_range.recordings.bag_files import BagFile
        from aerial_track_range.recordings.bag_topics import bag_topics

        if not given["bag"]:
            raise InputError("Say which bag to play, with bag:=PATH.")
        roles = {key: "odometry" if key == "odom" else key for key in _TOPICS}
        chosen = {role: topics[key] for key, role in roles.items() if key in topics}
        found = {
            role: topic for topic, role in bag_topics(BagFile(Path(given["bag"])), chosen).items()
        }
        topics |= {key: found[role] for key, role in roles.items() if role in found}
    if not topics.get("camera_info"):
        folder, slash, _ = topics.get("image", "").removesuffix("/compressed").rpartition("/")
        topics["camera_info"] = f"{folder}{slash}camera_info"
    return topics


def _switch(given: Mapping[str, str], key: str) -> bool:
    if given[key].lower() not in ("true", "false"):
        raise InputError(f"{key} must be true or false, not {given[key]!r}.")
    return given[key].lower() == "true"


def _typed(given: Mapping[str, str], key: str) -> Any:
    try:
        return _switch(given, key) if RULES[key].kind is bool else RULES[key].kind(given[key])
    except ValueError:
        raise InputError(f"{key} must be a number, not {given[key]!r}.") from None
