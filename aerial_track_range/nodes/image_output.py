"""A picture topic, raw and compressed."""

from array import array
from typing import Any

import cv2
from sensor_msgs.msg import CompressedImage, Image

from aerial_track_range.common import arrays
from aerial_track_range.nodes.stage import Stage


class ImageOutput:
    """Ask `wanted` before drawing."""

    def __init__(self, node: Stage, name: str) -> None:
        self._raw = node.create_publisher(Image, name, 2)
        self._jpeg = node.create_publisher(CompressedImage, f"{name}/compressed", 2)
        self._drawn = 0
        node.health.counters[name] = lambda: self._drawn

    @property
    def wanted(self) -> bool:
        return bool(self._raw.get_subscription_count() or self._jpeg.get_subscription_count())

    def publish(self, header: Any, image: arrays.Image) -> None:
        self._drawn += 1
        if self._raw.get_subscription_count():
            height, width = image.shape[:2]
            size = {"height": height, "width": width, "step": 3 * width}
            data = array("B", image.tobytes())
            self._raw.publish(Image(header=header, encoding="bgr8", data=data, **size))
        if self._jpeg.get_subscription_count():
            jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
            data = array("B", jpeg.tobytes())
            self._jpeg.publish(CompressedImage(header=header, format="jpeg", data=data))
