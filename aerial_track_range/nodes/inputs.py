"""The subscriptions to the camera and to the aircraft's other sensors."""

import time
from collections.abc import Callable
from importlib import import_module, util
from typing import Any

import cv2
from cv_bridge import CvBridge, CvBridgeError
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, NavSatFix, Range
from tf2_msgs.msg import TFMessage

from aerial_track_range.frame import Frame, Sensors
from aerial_track_range.images import as_bgr_bytes, wanted_encoding
from aerial_track_range.nodes.stage import Stage
from aerial_track_range.recordings.sensor_feed import SensorFeed, stamp_ns

_ODOMETRY_WAIT_S = 0.04
_MATCH_EVERY_S = 0.2
_BEST_EFFORT_ADVICE = (
    "The camera publishes best effort, and Fast DDS then loses most images over 512 kB. If results "
    "are sparse, make it reliable, or start it with this package's config/large_images.xml."
)


class ImageInput:
    """Subscribes reliably where every publisher allows it, since best effort loses large images."""

    def __init__(self, node: Stage, on_image: Callable[[Image], None]) -> None:
        self._node, self._on_image = node, on_image
        self._bridge, self._warned = CvBridge(), False
        # cv_bridge loads its libraries on first use, which would cost the first frames.
        self.frame(Image(height=1, width=1, encoding="rgb8", step=3, data=bytes(3)))
        self._subscription: Any = None
        self._subscribe(ReliabilityPolicy.BEST_EFFORT)
        node.every(_MATCH_EVERY_S, self._match)

    def frame(self, message: Image) -> Frame | None:
        """None, with one warning, for data that are not an image."""
        try:
            image = self._bridge.imgmsg_to_cv2(
                message, wanted_encoding(message.encoding) or "passthrough"
            )
            return Frame(0, stamp_ns(message), as_bgr_bytes(image))
        except (CvBridgeError, cv2.error, TypeError, ValueError, RuntimeError) as error:
            if not self._warned:
                self._node.warn(
                    f"A {message.encoding} image cannot be decoded, so it and any like it are "
                    f"skipped: {error}"
                )
            self._warned = True
            return None

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        qos = QoSProfile(depth=2, reliability=reliability)
        self._subscription = self._node.create_subscription(Image, "image", self._on_image, qos)

    def _match(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        offered = {each.qos_profile.reliability for each in publishers}
        wanted = (
            ReliabilityPolicy.RELIABLE
            if offered == {ReliabilityPolicy.RELIABLE}
            else ReliabilityPolicy.BEST_EFFORT
        )
        if ReliabilityPolicy.BEST_EFFORT in offered:
            self._node.get_logger().warning(_BEST_EFFORT_ADVICE, once=True)
        if offered and wanted != self._subscription.qos_profile.reliability:
            self._subscribe(wanted)


class SensorInput:
    """Best-effort subscriptions match any publisher, and MAVROS offers nothing more."""

    def __init__(self, node: Stage) -> None:
        self.feed = feed = SensorFeed(node.settings, node.warn, live=True)
        sensor = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(CameraInfo, "camera_info", feed.on_camera_info, sensor)
        node.create_subscription(Odometry, "odom", feed.on_odometry, sensor)
        node.create_subscription(NavSatFix, "fix", feed.on_fix, sensor)
        node.create_subscription(Range, "range", feed.on_range, sensor)
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", feed.on_transforms, latched)
        if util.find_spec("mavros_msgs"):
            attitude = import_module("mavros_msgs.msg").GimbalDeviceAttitudeStatus
            node.create_subscription(attitude, "gimbal", feed.on_gimbal, sensor)

    def take(self, header: Any, image_ns: int, size: tuple[int, int]) -> Sensors:
        """Waits briefly for odometry to catch up with the image. Call it from the worker."""
        deadline = time.monotonic() + _ODOMETRY_WAIT_S
        while 0 < self.feed.odometry_ns < image_ns and time.monotonic() < deadline:
            time.sleep(0.002)
        return self.feed.take(image_ns, header.frame_id, size)

    def world_header(self, header: Any) -> Any:
        return type(header)(stamp=header.stamp, frame_id=self.feed.world_frame)
