"""image, camera_info, odom -> detections, tracks, terrain, tracked_ranges, in one process"""

from dataclasses import replace

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from aerial_track_range.detection.detector import Detector
from aerial_track_range.msg import TerrainState, TrackedRangeArray
from aerial_track_range.nodes.box_messages import detections_message, ranges_message, tracks_message
from aerial_track_range.nodes.inputs import ImageInput, SensorInput
from aerial_track_range.nodes.stage import QUEUE, Stage, publish_if_read
from aerial_track_range.nodes.terrain_messages import terrain_message
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.pipeline import Pipeline


class PipelineNode(Stage):
    def __init__(self) -> None:
        super().__init__("pipeline")
        self._detector, self._pipeline = Detector(self.settings), Pipeline(self.settings)
        self._images, self._sensors = ImageInput(self, self.offer), SensorInput(self)
        self._detections = self.create_publisher(Detection2DArray, "detections", QUEUE)
        self._tracks = self.create_publisher(Detection2DArray, "tracks", QUEUE)
        self._terrain = self.create_publisher(TerrainState, "terrain", QUEUE)
        self._ranges = self.create_publisher(TrackedRangeArray, "tracked_ranges", QUEUE)
        self.worker = Worker(self._process)

    def _process(self, message: Image) -> None:
        if (frame := self._images.frame(message)) is None:
            return
        found = self._detector.detect(frame.image)
        frame = replace(
            frame, sensors=self._sensors.take(message.header, frame.stamp_ns, frame.size)
        )
        if (result := self._pipeline.process(frame, found)) is None:
            return
        in_world = self._sensors.world_header(message.header)
        self._ranges.publish(ranges_message(in_world, result.objects, result.terrain))
        publish_if_read(self._detections, detections_message, message.header, found)
        publish_if_read(self._tracks, tracks_message, message.header, result.objects.tracks)
        publish_if_read(self._terrain, terrain_message, in_world, result.terrain, frame.size)
