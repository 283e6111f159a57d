"""What MAVROS and gimbals add to a simulated flight's records, with their quirks."""

import numpy as np
from rosbags.typesys import get_types_from_msg

from aerial_track_range.geometry import rotations
from aerial_track_range.simulation import bag

bag.STORE.register(
    get_types_from_msg(
        "std_msgs/Header header\nuint8 target_system\nuint8 target_component\nuint16 flags\n"
        "geometry_msgs/Quaternion q\nfloat32 angular_velocity_x\nfloat32 angular_velocity_y\n"
        "float32 angular_velocity_z\nuint32 failure_flags",
        "mavros_msgs/msg/GimbalDeviceAttitudeStatus",
    )
)
GIMBAL_FLAGS = {0: "heading", 32: "heading", 16 | 32: "heading", 16: "north", 64: "north"}


def quaternion(xyzw):
    return bag.message("geometry_msgs/Quaternion", *xyzw)


def with_imu(records, samples_behind):
    """The IMU gets the true stamps, and the odometry an attitude that is some samples old."""
    odometry = [message for _, topic, message in records if topic.endswith("/odom")]
    attitudes = [message.pose.pose.orientation for message in odometry]
    zero, unknown, added = bag.message("geometry_msgs/Vector3", 0, 0, 0), np.zeros(9), []
    for index, message in enumerate(odometry):
        message.pose.pose.orientation = attitudes[max(index - samples_behind, 0)]
        stamp_ns = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        fields = attitudes[index], unknown, zero, unknown, zero, unknown
        imu = bag.message("sensor_msgs/Imu", bag.header(stamp_ns, "base_link"), *fields)
        added.append((stamp_ns, "/mavros/imu/data", imu))
    return added + records


def on_a_gimbal(sensed):
    """Levels the body and points it east. Gives the camera's forward, left and up axes."""
    cameras = sensed.world_from_body @ sensed.mount.body_from_camera @ rotations.BODY_FROM_OPTICAL.T
    sensed.world_from_body[:] = np.eye(3)
    return cameras


def gimbal_records(sensed, cameras, flags, topic="/mavros/gimbal"):
    """In forward, right, down axes, as MAVROS leaves them."""
    zero_yaw = rotations.exp(np.pi / 2 * rotations.UP * (GIMBAL_FLAGS[flags] == "north"))
    turns = rotations.to_quaternion(zero_yaw.T @ cameras) * (1, -1, -1, 1)
    kind = "mavros_msgs/GimbalDeviceAttitudeStatus"
    return [
        (ns, topic, bag.message(kind, bag.header(ns, ""), 1, 1, flags, quaternion(q), 0, 0, 0, 0))
        for ns, q in zip((pose.stamp_ns for pose in sensed.poses()), turns, strict=True)
    ]
