"""Reads the common fields of ROS messages, by the names that rclpy and rosbags share."""

from typing import Any

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS

# Even a frame at the Earth's centre gives smaller coordinates.
_FARTHEST_M = 1e8


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * NS + int(message.header.stamp.nanosec)


def xyz(vector: Any) -> Floats:
    return np.array([vector.x, vector.y, vector.z])


def is_place(position_m: Floats | float) -> bool:
    """False for NaN, and for what only damage can have written."""
    return bool((np.abs(position_m) < _FARTHEST_M).all())


def xyzw(quaternion: Any) -> Floats:
    return np.array([quaternion.x, quaternion.y, quaternion.z, quaternion.w])
