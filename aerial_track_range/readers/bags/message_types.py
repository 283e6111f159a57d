"""The message definitions for ROS 2 bags that hold none, as Humble's do not."""

from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

GIMBAL = "mavros_msgs/msg/GimbalDeviceAttitudeStatus"
_GIMBAL_FIELDS = """
std_msgs/Header header
uint8 target_system
uint8 target_component
uint16 flags
geometry_msgs/Quaternion q
float32 angular_velocity_x
float32 angular_velocity_y
float32 angular_velocity_z
uint32 failure_flags
"""


@cache
def known_types(release: Stores = Stores.ROS2_HUMBLE) -> Typestore:
    store = get_typestore(release)
    store.register(get_types_from_msg(_GIMBAL_FIELDS, GIMBAL))
    return store


def known_message(data: bytes, kind: str) -> Any:
    """Of the types that are read, only Range has changed since Humble: it gained a variance."""
    try:
        return known_types().deserialize_cdr(data, kind)
    except (AssertionError, SerdeError):
        return known_types(Stores.ROS2_JAZZY).deserialize_cdr(data, kind)
