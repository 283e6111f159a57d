"""image -> detections"""

from typing import Any

import numpy as np
from vision_msgs.msg import Detection2DArray

from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.detector import Detector
from aerial_track_range.frame import Frame
from aerial_track_range.nodes.box_messages import detections_message
from aerial_track_range.nodes.image_input import ImageInput
from aerial_track_range.nodes.image_loss import ImageLoss
from aerial_track_range.nodes.stage import QUEUE, Stage, publish_if_read
from aerial_track_range.nodes.subscription import Input
from aerial_track_range.nodes.worker import Worker


class LiveDetector:
    """The detector with a node's present threshold, and its topic."""

    def __init__(self, node: Stage, topic: str = "detections", skipping: bool = False) -> None:
        self._node, self._detector = node, Detector(node.settings, skipping)
        self._detector.detect(np.zeros((1080, 1920, 3), np.uint8))  # the first run is the slowest
        self._detections = node.create_publisher(Detection2DArray, topic, QUEUE)
        node.health.values["provider"] = self._detector.provider
        node.get_logger().info(f"The detector runs on {self._detector.provider}.")

    def of(self, header: Any, frame: Frame) -> Detections:
        self._detector.min_score = self._node.settings.min_score
        detections = self._detector.of(frame)
        self.publish(header, detections)
        return detections

    def publish(self, header: Any, detections: Detections) -> None:
        publish_if_read(self._detections, detections_message, header, detections)


class DetectorNode(Stage):
    def __init__(self) -> None:
        super().__init__("detector")
        self._detector, self._images = LiveDetector(self), ImageInput(self, self.offer)
        Input(self, "camera_info", ["sensor_msgs/CameraInfo"], lambda _: None, QUEUE, "optional")
        ImageLoss(self)
        self.worker = Worker(self._process)

    def _process(self, image: Any) -> None:
        if frame := self._images.frame(image):
            self._detector.of(image.header, frame)
            self.health.processed(frame.stamp_ns)
