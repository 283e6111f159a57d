"""image, detections -> tracks, features"""

from functools import partial

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from aerial_track_range.msg import FeatureTracks
from aerial_track_range.nodes.box_messages import detections_of, tracks_message
from aerial_track_range.nodes.inputs import ImageInput
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.stamp_join import StampJoin
from aerial_track_range.nodes.terrain_messages import features_message
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.timing import Stopwatch
from aerial_track_range.tracking.follower import Follower

_IMAGES_HELD = 20


class TrackerNode(Stage):
    """Images that the detector skipped are skipped here too."""

    def __init__(self) -> None:
        super().__init__("tracker")
        self._follower = Follower(self.settings, Stopwatch())
        join = StampJoin(self._on_pair, _IMAGES_HELD)
        self._images = ImageInput(self, partial(join.add, 0))
        self.create_subscription(Detection2DArray, "detections", partial(join.add, 1), QUEUE)
        self._tracks = self.create_publisher(Detection2DArray, "tracks", QUEUE)
        self._features = self.create_publisher(FeatureTracks, "features", QUEUE)
        self.worker = Worker(self._process, depth=2)

    def _on_pair(self, image: Image | None, detections: Detection2DArray | None) -> None:
        if image is not None and detections is not None:
            self.offer(image, detections)

    def _process(self, image: Image, detections: Detection2DArray) -> None:
        frame = self._images.frame(image)
        if frame and (followed := self._follower.update(frame, detections_of(detections))):
            self._features.publish(features_message(image.header, followed[0], frame.size))
            self._tracks.publish(tracks_message(image.header, followed[1]))
