"""The camera's images, raw or compressed, alone or paired with their detections."""

from collections.abc import Callable, Iterator
from typing import Any

from aerial_track_range.common.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.navigation.fields import stamp_ns
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.stamp_join import StampJoin, Unanswered
from aerial_track_range.nodes.subscription import Input
from aerial_track_range.readers.bags.image_messages import image_of

_KINDS = ("sensor_msgs/Image", "sensor_msgs/CompressedImage")
_IMAGES_HELD = 20
_BEST_EFFORT_ADVICE = (
    "The camera publishes best effort, and Fast DDS then loses most images over 512 kB. If results "
    "are sparse, make it reliable, or start it with this package's config/large_images.xml."
)


class ImageInput:
    def __init__(self, node: Stage, on_image: Callable[[Any], None]) -> None:
        self._node, self._fault = node, ""
        self.input = Input(node, "image", _KINDS, on_image, 2, lossless=True, instead="/compressed")
        node.health.faults.append(self._check)

    def frame(self, message: Any) -> Frame | None:
        """None for data that are not an image."""
        try:
            image = image_of(message)
        except InputError as error:
            self._fault = f"An image cannot be decoded, so it and any like it are skipped: {error}"
            return None
        return Frame(0, stamp_ns(message), image)

    def _check(self) -> Iterator[tuple[str, str]]:
        if self.input.best_effort:
            self._node.get_logger().warning(_BEST_EFFORT_ADVICE, once=True)
        fault, self._fault = self._fault, ""
        if fault:
            yield "undecodable", fault


class DetectedImages(ImageInput):
    """Offers the worker each image with the detections of its stamp. Images that the detector skips
    are skipped; if it answers none for a while, they go on with None."""

    def __init__(self, node: Stage) -> None:
        self._join, self._unanswered = StampJoin(self._on_pair, _IMAGES_HELD), Unanswered()
        super().__init__(node, self._on_image)
        kinds = ["vision_msgs/Detection2DArray"]
        self._detections = Input(node, "detections", kinds, self._on_boxes, QUEUE, lossless=True)
        node.health.faults.append(self._check_stamps)

    def _on_image(self, image: Any) -> None:
        self._join.add(0, image)
        if self._unanswered.ask():
            self._node.offer(image, None)

    def _on_boxes(self, detections: Any) -> None:
        self._join.add(1, detections)

    def _on_pair(self, image: Any, detections: Any) -> None:
        if image is not None and detections is not None:
            self._unanswered.answer()
            self._node.offer(image, detections)

    def _check_stamps(self) -> Iterator[tuple[str, str]]:
        if self._detections.flowing and self.input.flowing and self._unanswered.overdue:
            yield (
                "stamps",
                "The detections do not carry their images' stamps, or come far too late.",
            )
