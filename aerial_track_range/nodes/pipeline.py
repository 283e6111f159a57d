"""image, camera_info, odom -> tracked_ranges and all else that the four nodes give"""

from dataclasses import replace
from typing import Any

from std_srvs.srv import Trigger

from aerial_track_range.common.clock import STALE_WARNING
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.detection.background import BackgroundDetector
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.nodes.box_messages import foreign_detections
from aerial_track_range.nodes.detector import LiveDetector
from aerial_track_range.nodes.image_input import DetectedImages, ImageInput
from aerial_track_range.nodes.range_outputs import RangeOutputs
from aerial_track_range.nodes.sensor_input import SensorInput
from aerial_track_range.nodes.stage import Stage
from aerial_track_range.nodes.terrain import TerrainOutputs
from aerial_track_range.nodes.tracking_outputs import OverlayOutput, TrackingOutputs
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.readers.resources import open_pipeline


class PipelineNode(Stage):
    def __init__(self) -> None:
        super().__init__("pipeline")
        external = self.settings.external_detections
        self._detector = None if external else LiveDetector(self, skipping=True)
        self._background = BackgroundDetector(self._detect)
        settings = replace(self.settings, search_every_s=0) if external else self.settings
        self._pipeline = pipeline = open_pipeline(settings, self._background)
        self._images = DetectedImages(self) if external else ImageInput(self, self.offer)
        self._sensors, self._terrain = SensorInput(self), TerrainOutputs(self)
        self._tracks, self._overlay = TrackingOutputs(self, pipeline.tracking), OverlayOutput(self)
        self._ranges, self._skipping = RangeOutputs(self, pipeline.ranger), False
        self.serve(Trigger, "reset", lambda *_: pipeline.reset())
        self.worker = Worker(self._process)

    def _detect(self, frame: Frame) -> Detections:
        if self._detector:
            return self._detector.of(self._header, frame)
        return foreign_detections(self._external, self.settings)

    def _process(self, image: Any, detections: Any = None) -> None:
        if (frame := self._images.frame(image)) is None:
            return
        header, pipeline = image.header, self._pipeline
        self._header, self._external = header, detections
        with self.busy:
            pipeline.tracking.retune(self.settings)
            if detecting := pipeline.will_detect(frame):
                self._background.start(frame)
            # Where frames are skipped they come fast, and there is no time to wait for odometry.
            wait, self._skipping = detecting and not self._skipping, not detecting
            sensors = self._sensors.take(header, frame.stamp_ns, frame.size, wait)
            late = NONE if self._detector or detections else Flag.LATE
            result = pipeline.step(replace(frame, sensors=sensors), late)
        if result is None:
            self.get_logger().warning(STALE_WARNING, once=True)
            return
        in_world = self._sensors.world_header(header)
        tracks, lock = result.objects.tracks, result.lock
        ranged = self._ranges.publish(
            in_world, result.objects, result.terrain, frame.size, lock.track_id, result.detector_ran
        )
        if self._detector and not result.detector_ran:
            self._detector.publish(header, tracks.detected)
        self._tracks.publish(header, tracks, lock)
        self._terrain.publish(in_world, result.terrain, frame.size)
        self._sensors.report(result.terrain)
        self._overlay.publish(header, frame, result.now_from_before, tracks, lock, ranged)
