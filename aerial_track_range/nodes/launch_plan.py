"""What each launch file starts. It is kept free of `launch`, so that tests can start the same."""

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aerial_track_range.common.errors import InputError
from aerial_track_range.nodes.launch_arguments import TOPICS, Warn, settings_of, switch
from aerial_track_range.readers.settings_file import read_settings
from aerial_track_range.settings import Settings

FOUR = ("detector", "tracker", "terrain", "ranger")
_NODES = (*FOUR, "pipeline", "landing")
# Keeps the C library from handing each large image's memory back and faulting it in again.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"}
_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


@dataclass(frozen=True)
class Process:
    """One that is to `respawn` is restarted when it ends. A `required` one ends the launch."""

    executable: str
    package: str = "aerial_track_range"
    namespace: str = ""
    parameters: list[dict[str, Any]] = field(default_factory=list)
    remappings: list[tuple[str, str]] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    additional_env: dict[str, str] = field(default_factory=dict)
    respawn: bool = False
    required: bool = False


def plan(
    name: str,
    given: Mapping[str, str],
    share: Path,
    outer_namespace: str = "",
    warn: Warn = warnings.warn,
) -> list[Process]:
    """`given` has every argument. `share` is the folder that holds config/. `outer_namespace` is
    the one that an including launch file has pushed."""
    environment, namespace = _ALLOCATOR | _profile(given, share), given["namespace"]
    clock = {"use_sim_time": switch(given, "use_sim_time")} if given["use_sim_time"] else {}
    values = settings_of(given) | ({"external_detections": True} if given["detections"] else {})
    changed = {key for key, value in values.items() if value != getattr(Settings, key)}
    stages = _stages(given, changed)
    full_namespace = namespace if namespace.startswith("/") else f"{outer_namespace}/{namespace}"
    from_file = {stage: _read(given["params_file"], full_namespace, stage) for stage in stages}
    parameters = {stage: _parameters(from_file[stage] | values) for stage in stages}
    if given["params_file"] and not any(from_file.values()):
        warn(f"{given['params_file']} has nothing for {', '.join(stages)} in this namespace.")
    mounted = any("mount_down_deg" in each for each in parameters.values())
    for problem in _without_effect(changed, stages, mounted):
        warn(problem)
    remappings = list(_topics(name, given).items())
    processes = [
        Process(
            stage,
            namespace=namespace,
            parameters=[parameters[stage] | clock],
            remappings=remappings,
            additional_env=environment,
            respawn=True,
        )
        for stage in stages
        if not (stage == "detector" and parameters[stage].get("external_detections"))
    ]
    if name != "range":
        options = ["--demo" if name == "demo" else given["bag"], "--rate", given["rate"]]
        options += ["--clock"] * any(clock.values()) + ["--loop"] * switch(given, "loop")
        processes.append(
            Process("replay", arguments=options, additional_env=environment, required=True)
        )
    if switch(given, "rviz"):
        options = ["-d", str(share / "config" / "range.rviz")]
        processes.append(Process("rviz2", "rviz2", namespace, [clock], arguments=options))
    return processes


def _profile(given: Mapping[str, str], share: Path) -> dict[str, str]:
    """Humble adds its loopback transport to a profile's own, and so does not confine those."""
    usual = share / "config" / "large_images.xml"
    exported = {Path(path).resolve() for path in map(os.environ.get, _PROFILES) if path}
    if exported - {usual.resolve()} or not (exported or switch(given, "large_images")):
        return {}
    confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    profile = usual.with_name("large_images_loopback.xml") if confined else usual
    return dict.fromkeys(_PROFILES, str(profile))


def _stages(given: Mapping[str, str], changed: set[str]) -> list[str]:
    chosen = [stage.strip() for stage in given["stages"].split(",") if stage.strip()]
    if unknown := set(chosen).difference(_NODES):
        raise InputError(f"stages names {min(unknown)}, which is not one of {', '.join(_NODES)}.")
    stages = chosen or list(FOUR if switch(given, "four_nodes") else ["pipeline"])
    implied = not chosen and any(map(_is_for_landing, changed))
    landing = switch(given, "landing") if given["landing"] else implied
    return list(dict.fromkeys(stages + ["landing"] * landing))


def _is_for_landing(setting: str) -> bool:
    return setting.startswith(("landing_", "pad_"))


def _without_effect(changed: set[str], stages: list[str], mounted: bool) -> Iterator[str]:
    for key in sorted(changed):
        if _is_for_landing(key) and "landing" not in stages:
            yield f"{key} has no effect, since the landing node is not started here."
        elif key == "search_every_s" and "pipeline" not in stages:
            yield f"{key} has no effect, since only the pipeline node skips frames."
        elif key in ("mount_right_deg", "mount_roll_deg") and not mounted:
            yield f"{key} has no effect without mount_down_deg."
        elif key == "look_deg":
            yield f"{key} has no effect, since it is for video files. Use mount_down_deg."


def _read(params_file: str, namespace: str, stage: str) -> dict[str, Any]:
    """A section for `pipeline` also serves the four nodes that stand in for it."""
    values: dict[str, Any] = {}
    for node in ["pipeline"] * (stage in FOUR) + [stage] if params_file else ():
        values |= read_settings(Path(params_file), f"{namespace.rstrip('/')}/{node}")
    return values


def _parameters(values: Mapping[str, Any]) -> dict[str, Any]:
    """Checked, and less those that are unset or an empty list, which ROS cannot pass."""
    settings = Settings.from_mapping(values)
    return {key: value for key in values if (value := getattr(settings, key)) not in (None, ())}


def _topics(name: str, given: Mapping[str, str]) -> dict[str, str]:
    topics = {key: given[key] for key in (*TOPICS, "detections") if given[key]}
    if given["landing_target_topic"]:
        topics["landing_target"] = given["landing_target_topic"]
    if name == "demo":
        topics = TOPICS | {"image": "/camera/image/compressed"} | topics
    if name == "replay":
        # Live flights need no rosbags.
        from aerial_track_range.readers.bags.files import BagFile
        from aerial_track_range.readers.bags.topics import bag_topics

        if not given["bag"]:
            raise InputError("Say which bag to play, with bag:=PATH.")
        roles = {key: "odometry" if key == "odom" else key for key in TOPICS}
        chosen = {role: topics[key] for key, role in roles.items() if key in topics}
        found = {
            role: topic for topic, role in bag_topics(BagFile(Path(given["bag"])), chosen).items()
        }
        topics |= {key: found[role] for key, role in roles.items() if role in found}
    if not topics.get("camera_info"):
        folder, slash, _ = topics.get("image", "").removesuffix("/compressed").rpartition("/")
        topics["camera_info"] = f"{folder}{slash}camera_info"
    return topics
