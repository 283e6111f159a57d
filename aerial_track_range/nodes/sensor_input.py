"""The subscriptions to the calibration and to the aircraft's sensors."""

import time
from collections import deque
from collections.abc import Iterator
from importlib import util
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from tf2_msgs.msg import TFMessage

from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import Flag
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.navigation.readings import Sensors
from aerial_track_range.navigation.sensor_feed import SensorFeed
from aerial_track_range.nodes.image_loss import ImageLoss
from aerial_track_range.nodes.stage import Stage
from aerial_track_range.nodes.subscription import Input
from aerial_track_range.readers.resources import read_rig
from aerial_track_range.terrain.state import TerrainState

_ODOMETRY_WAIT_S = 0.04
_DEPTH = 200
_SLOW_ODOMETRY_HZ = 8
# The median gap between this many stamps is not moved by a pause or a few lost messages.
_STAMPS_FOR_RATE = 10
_FAULTS = {
    Flag.NO_CAMERA: "There is no usable calibration.",
    Flag.NO_MOUNT: "The camera's mount is unknown.",
    Flag.NO_NAVIGATION: "There is no pose at the images' stamps.",
}
_WARNINGS = {
    Flag.SHORT_BASELINE: "Ranges are rough until the aircraft has moved.",
    Flag.NAVIGATION_MISMATCH: "Navigation does not fit the images: check mount and calibration.",
    Flag.LENS_CHANGED: "The lens has zoomed, and camera_info does not say so.",
}


class SensorInput:
    """Unless they are `needed`, the sensors' silence is no fault."""

    def __init__(self, node: Stage, needed: bool = True) -> None:
        self._node, settings = node, node.settings
        self._feed = feed = SensorFeed(read_rig(settings), node.warn, live=True)
        calibrated = settings.camera or settings.field_of_view_deg or not needed
        topics = [
            (
                "odom",
                ["nav_msgs/Odometry", "geometry_msgs/PoseStamped"],
                self._on_odometry,
                "always" if needed else "optional",
            ),
            ("imu", ["sensor_msgs/Imu"], feed.on_imu, "optional"),
            ("fix", ["sensor_msgs/NavSatFix"], feed.on_fix, "optional"),
            ("range", ["sensor_msgs/Range"], feed.on_range, "optional"),
            (
                "camera_info",
                ["sensor_msgs/CameraInfo"],
                feed.on_camera_info,
                "optional" if calibrated else "once",
            ),
        ]
        if util.find_spec("mavros_msgs"):
            kinds = ["mavros_msgs/GimbalDeviceAttitudeStatus"]
            topics.append(("gimbal", kinds, feed.on_gimbal, "optional"))
        self._inputs = {
            name: Input(node, name, kinds, on_message, _DEPTH, need)
            for name, kinds, on_message, need in topics
        }
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", feed.on_transforms, latched)
        self._moving_tf: Any = None
        self._flags, self._image_ns = Flag(0), 0
        self._odometry_ns: deque[int] = deque(maxlen=_STAMPS_FOR_RATE)
        node.every(0.2, self._look_in_moving_tf)
        node.health.faults.append(self._faults)
        node.health.warnings.append(self._warnings)
        ImageLoss(node)

    def take(self, header: Any, image_ns: int, size: tuple[int, int], wait: bool = True) -> Sensors:
        """Waits briefly for odometry to catch up with the image. Call it from the worker."""
        deadline, self._image_ns = time.monotonic() + _ODOMETRY_WAIT_S * wait, image_ns
        while 0 < image_ns - self._feed.odometry_ns < NS // 2 and time.monotonic() < deadline:
            time.sleep(0.002)
        return self._feed.take(image_ns, header.frame_id, size)

    def world_header(self, header: Any) -> Any:
        return type(header)(stamp=header.stamp, frame_id=self._feed.world_frame)

    def report(self, state: TerrainState) -> None:
        """Takes each frame's terrain, for the diagnostics."""
        self._flags = state.flags
        self._node.health.values.update(
            landmarks=len(state.landmarks),
            scale_sigma=float(state.scale_sigma),
            clock_offset_s=float(state.clock_offset_s) if state.viewpoint else "",
            terrain_resets=state.resets,
            attitude_from="imu" if self._feed.imu_in_use else "odom",
            skipped_messages=sum(self._feed.skipped.copy().values()),
        )

    def _on_odometry(self, message: Any) -> None:
        self._odometry_ns.append(stamp_ns(message))
        self._feed.on_odometry(message)

    def _look_in_moving_tf(self) -> None:
        """/tf is busy, so it is read only once nothing else has given the mount."""
        if self._feed.unmounted and self._moving_tf is None:
            self._moving_tf = self._node.create_subscription(
                TFMessage, "/tf", self._feed.on_moving_transforms, qos_profile_sensor_data
            )

    def _faults(self) -> Iterator[tuple[str, str]]:
        yield from ((str(flag), text) for flag, text in _FAULTS.items() if flag in self._flags)
        if Flag.NO_NAVIGATION in self._flags and (odometry := self._inputs["odom"]).flowing:
            ahead_s = (stamp_ns(odometry.latest) - self._image_ns) / NS
            if abs(ahead_s) > 1:
                yield "odom clock", f"The stamps of odom are {ahead_s:+.1f} s from the images'."

    def _warnings(self) -> Iterator[tuple[str, str]]:
        yield from ((str(flag), text) for flag, text in _WARNINGS.items() if flag in self._flags)
        # By the stamps, since messages arrive in bursts at the start and on a busy computer.
        gaps_ns = np.diff(self._odometry_ns)
        if len(gaps_ns) >= _STAMPS_FOR_RATE // 2 and np.median(gaps_ns) > NS / _SLOW_ODOMETRY_HZ:
            yield "slow", "Odometry is slow. Raise the autopilot's stream rates to 30 Hz."
        fix = self._inputs["fix"].latest
        if fix and fix.status.status < 0 and abs(fix.latitude) > 0:
            yield (
                "no fix",
                "The input fix has a position that is marked NO_FIX, so it is not used. If the "
                "receiver has a fix, ask the autopilot for GPS_RAW_INT (message 24).",
            )
