"""Writes a simulated flight as an ordinary ROS 2 bag, with MAVROS's topics and frames."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.geometry.rotations import to_quaternion
from aerial_track_range.navigation.readings import BodyPose, Mount
from aerial_track_range.simulation.navigation_errors import SensedFlight

ORIGIN = Anchor((47.3977, 8.5456, 535.0), np.zeros(3), "WGS 84 ellipsoid")
STORE = get_typestore(Stores.ROS2_HUMBLE)
CAMERA_FRAME = "camera_optical_frame"
_FIX_EVERY = 6
_FOREVER = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    1,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _FOREVER,
    _FOREVER,
    interfaces.QosLiveliness.AUTOMATIC,
    _FOREVER,
    False,
)

Record = tuple[int, str, Any]
"""When a message was recorded, its topic, and the message."""


def message(kind: str, *fields: Any) -> Any:
    """`kind` is as in 'sensor_msgs/Image'; the fields are in the definition's order."""
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(stamp_ns: int, frame: str) -> Any:
    return message(
        "std_msgs/Header", message("builtin_interfaces/Time", *divmod(stamp_ns, NS)), frame
    )


def camera_info(stamp_ns: int, camera: Camera) -> Any:
    k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    arrays = (
        np.array(camera.distortion),
        k.ravel(),
        np.eye(3).ravel(),
        np.pad(k, ((0, 0), (0, 1))).ravel(),
    )
    whole = message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    stamp = header(stamp_ns, CAMERA_FRAME)
    return message(
        "sensor_msgs/CameraInfo",
        stamp,
        camera.height,
        camera.width,
        "plumb_bob",
        *arrays,
        0,
        0,
        whole,
    )


def mount_transform(stamp_ns: int, mount: Mount) -> Any:
    turn = message("geometry_msgs/Quaternion", *to_quaternion(mount.body_from_camera))
    transform = message(
        "geometry_msgs/Transform", message("geometry_msgs/Vector3", *mount.offset_m), turn
    )
    stamped = message(
        "geometry_msgs/TransformStamped", header(stamp_ns, "base_link"), CAMERA_FRAME, transform
    )
    return message("tf2_msgs/TFMessage", [stamped])


def odometry(pose: BodyPose, body_velocity_mps: Floats) -> Any:
    point = message("geometry_msgs/Point", *pose.position_m)
    turn = message("geometry_msgs/Quaternion", *pose.quaternion_xyzw)
    twist = message(
        "geometry_msgs/Twist",
        *(message("geometry_msgs/Vector3", *v) for v in (body_velocity_mps, np.zeros(3))),
    )
    return message(
        "nav_msgs/Odometry",
        header(pose.stamp_ns, "map"),
        "base_link",
        message(
            "geometry_msgs/PoseWithCovariance",
            message("geometry_msgs/Pose", point, turn),
            np.zeros(36),
        ),
        message("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )


def fix(stamp_ns: int, geodetic: Floats) -> Any:
    status = message("sensor_msgs/NavSatStatus", 0, 1)
    return message(
        "sensor_msgs/NavSatFix", header(stamp_ns, "base_link"), status, *geodetic, np.zeros(9), 0
    )


def flight_records(
    sensed: SensedFlight, jpegs: Iterable[tuple[float, NDArray[np.uint8]]]
) -> Iterator[Record]:
    """`jpegs` are the images with the true time of each."""
    poses, geodetic = sensed.poses(), ORIGIN.to_geodetic(sensed.position_m)
    yield poses[0].stamp_ns, "/tf_static", mount_transform(poses[0].stamp_ns, sensed.mount)
    for index, pose in enumerate(poses):
        velocity = sensed.velocity_mps[index] @ sensed.world_from_body[index]
        yield pose.stamp_ns, "/mavros/local_position/odom", odometry(pose, velocity)
        if index % _FIX_EVERY == 0:
            yield (
                pose.stamp_ns,
                "/mavros/global_position/global",
                fix(pose.stamp_ns, geodetic[index]),
            )
    for time_s, jpeg in jpegs:
        stamp_ns = sensed.image_stamp_ns(time_s)
        yield stamp_ns, "/camera/camera_info", camera_info(stamp_ns, sensed.camera)
        yield (
            stamp_ns,
            "/camera/image/compressed",
            message("sensor_msgs/CompressedImage", header(stamp_ns, CAMERA_FRAME), "jpeg", jpeg),
        )


def write_bag(path: Path, records: Iterable[Record]) -> None:
    connections = {}
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        for recorded_ns, topic, each in sorted(records, key=lambda record: record[0]):
            if topic not in connections:
                qos = [_LATCHED] if topic == "/tf_static" else []
                connections[topic] = writer.add_connection(
                    topic, each.__msgtype__, typestore=STORE, offered_qos_profiles=qos
                )
            writer.write(
                connections[topic], recorded_ns, STORE.serialize_cdr(each, each.__msgtype__)
            )
