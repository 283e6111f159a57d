"""image -> detections"""

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from aerial_track_range.detection.detector import Detector
from aerial_track_range.nodes.box_messages import detections_message
from aerial_track_range.nodes.inputs import ImageInput
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.worker import Worker


class DetectorNode(Stage):
    def __init__(self) -> None:
        super().__init__("detector")
        self._detector = Detector(self.settings)
        self._images = ImageInput(self, self.offer)
        self._detections = self.create_publisher(Detection2DArray, "detections", QUEUE)
        self.worker = Worker(self._process)

    def _process(self, message: Image) -> None:
        if frame := self._images.frame(message):
            self._detections.publish(
                detections_message(message.header, self._detector.detect(frame.image))
            )
