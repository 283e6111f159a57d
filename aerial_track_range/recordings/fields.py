"""Reads the common fields of ROS messages, by the names that rclpy and rosbags share."""

from typing import Any

import numpy as np

from aerial_track_range.arrays import Floats
from aerial_track_range.frame import NS


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * NS + int(message.header.stamp.nanosec)


def xyz(vector: Any) -> Floats:
    return np.array([vector.x, vector.y, vector.z])


def xyzw(quaternion: Any) -> Floats:
    return np.array([quaternion.x, quaternion.y, quaternion.z, quaternion.w])
