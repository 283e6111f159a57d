"""Finds a bag's topics by their type."""

from collections.abc import Iterable, Mapping

from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.bags.files import BagFile
from aerial_track_range.readers.bags.message_types import GIMBAL

ROLES = {
    "image": ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"),
    "camera_info": ("sensor_msgs/msg/CameraInfo",),
    "odometry": ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"),
    "imu": ("sensor_msgs/msg/Imu",),
    "fix": ("sensor_msgs/msg/NavSatFix",),
    "range": ("sensor_msgs/msg/Range",),
    "gimbal": (GIMBAL,),
}
# MAVROS publishes several topics of these types; these are the ones meant.
_MAVROS = {
    "odometry": ("/local_position/odom", "/local_position/pose"),
    "fix": ("/global_position/global",),
}


def bag_topics(
    bag: BagFile, chosen: Mapping[str, str], roles: Iterable[str] = ROLES
) -> dict[str, str]:
    """The role of each topic that is used."""
    path, types = bag.path, bag.types
    topics: dict[str, str] = {}
    for role in roles:
        accepted = ROLES[role]
        fitting = sorted(topic for topic, kind in types.items() if kind in accepted)
        option = f"--{role.replace('_', '-')}-topic"
        if role in chosen:
            if chosen[role] not in fitting:
                raise InputError(
                    f"{option} {chosen[role]} is not such a topic in {path}, or is empty. It has: "
                    f"{', '.join(fitting) or 'none'}."
                )
            fitting = [chosen[role]]
        elif role == "camera_info":
            fitting = [
                t for t in fitting if topics["image"].startswith(t.rpartition("/")[0] + "/")
            ] or fitting
        elif role in _MAVROS:
            usual = ([t for t in fitting if t.endswith(ending)] for ending in _MAVROS[role])
            best_type = [topic for topic in fitting if types[topic] == accepted[0]]
            fitting = next(filter(None, usual), best_type or fitting)
        elif role == "imu":
            fitting = [topic for topic in fitting if topic.endswith("/imu/data")][:1]
        if len(fitting) > 1:
            raise InputError(
                f"{path} has several {role} topics: {', '.join(fitting)}. Choose one with {option}."
            )
        if fitting:
            topics[role] = fitting[0]
        elif role == "image":
            raise InputError(
                f"{path} has no image topic (sensor_msgs Image or CompressedImage). If the camera "
                "recorded a video of its own, run that with the bag as --telemetry."
            )
    return {topic: role for role, topic in topics.items()}
