"""Starts the chain as one process or as four nodes. The default topics are MAVROS's."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchDescription

PARAMETERS = Path(__file__).parents[1] / "config" / "params.yaml"
TOPICS = {
    "image": "/camera/image_raw",
    "camera_info": "/camera/camera_info",
    "odom": "/mavros/local_position/odom",
    "fix": "/mavros/global_position/global",
    "gimbal": "/mavros/gimbal_control/device/attitude_status",
    "range": "range",
}
# Keeps the C library from handing each large image's memory back and faulting it in again.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"}


def nodes(context):
    given = context.launch_configurations
    overrides = {"use_sim_time": given["use_sim_time"] == "true"}
    if given["mount_down_deg"]:
        overrides["mount_down_deg"] = float(given["mount_down_deg"])
    four = given["four_nodes"] == "true"
    return [
        Node(
            package="aerial_track_range",
            executable=executable,
            namespace=given["namespace"],
            parameters=[given["params_file"], overrides],
            remappings=[(topic, given[topic]) for topic in TOPICS],
            additional_env=ALLOCATOR,
            output="screen",
        )
        for executable in (("detector", "tracker", "terrain", "ranger") if four else ("pipeline",))
    ]


def generate_launch_description():
    def argument(name, default, description, **more):
        return DeclareLaunchArgument(name, default_value=default, description=description, **more)

    switch = {"choices": ["true", "false"]}
    return LaunchDescription(
        [
            *(argument(name, topic, f"The {name} topic.") for name, topic in TOPICS.items()),
            argument(
                "mount_down_deg", "", "Tilt of a fixed camera; empty takes it from /tf_static."
            ),
            argument("params_file", str(PARAMETERS), "The parameter file."),
            argument("namespace", "", "The namespace of the nodes and their outputs."),
            argument("four_nodes", "false", "Run each stage as its own process.", **switch),
            argument("use_sim_time", "false", "Follow /clock.", **switch),
            OpaqueFunction(function=nodes),
        ]
    )
