"""image, camera_info, odom -> tracked_ranges and all else that the four nodes give"""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from std_srvs.srv import Trigger

from aerial_track_range.common.flags import Flag
from aerial_track_range.detection.cadence import Cadence
from aerial_track_range.detection.detections import Detections
from aerial_track_range.nodes.box_messages import foreign_detections
from aerial_track_range.nodes.detector import LiveDetector
from aerial_track_range.nodes.follower_outputs import FollowerOutputs, OverlayOutput
from aerial_track_range.nodes.image_input import DetectedImages, ImageInput
from aerial_track_range.nodes.range_outputs import RangeOutputs
from aerial_track_range.nodes.sensor_input import SensorInput
from aerial_track_range.nodes.stage import Stage
from aerial_track_range.nodes.terrain import TerrainOutputs
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.pipeline import Pipeline


class PipelineNode(Stage):
    def __init__(self) -> None:
        super().__init__("pipeline")
        self._detector = (
            None if self.settings.external_detections else LiveDetector(self, skipping=True)
        )
        self._pipeline = pipeline = Pipeline(self.settings)
        self._images = ImageInput(self, self.offer) if self._detector else DetectedImages(self)
        self._sensors, self._terrain = SensorInput(self), TerrainOutputs(self)
        self._followed, self._overlay = (
            FollowerOutputs(self, pipeline.follower),
            OverlayOutput(self),
        )
        self._ranges = RangeOutputs(self, pipeline.ranger)
        self._cadence = Cadence(self.settings.search_gap_s)
        self._aside, self._carrying = ThreadPoolExecutor(1), False
        self.serve(Trigger, "reset", self._reset)
        self.worker = Worker(self._process)

    def _reset(self, *_: Any) -> None:
        self._pipeline.reset()
        self._cadence = Cadence(self.settings.search_gap_s)

    def _process(self, image: Any, detections: Any = None) -> None:
        if (frame := self._images.frame(image)) is None:
            return
        header, detector, pipeline = image.header, self._detector, self._pipeline
        found: Detections | Future[Detections] | None = None
        locking = self.settings.auto_lock or pipeline.follower.lock.status.state != "idle"
        if detector is None:
            found = foreign_detections(detections, self.settings)
        elif self._cadence.due(frame.stamp_ns, anyway=locking):
            # After a carried frame the terrain need not wait for the search, nor for odometry.
            found = self._aside.submit(detector.of, header, frame)
            found = found if self._carrying else found.result()
        self._carrying = found is None
        sensors = self._sensors.take(
            header, frame.stamp_ns, frame.size, isinstance(found, Detections)
        )
        frame = replace(frame, sensors=sensors)
        with self.busy:
            pipeline.follower.tracker.settings = self.settings
            late = Flag.LATE if detector is None and detections is None else Flag(0)
            result = (
                pipeline.carry(frame) if found is None else pipeline.process(frame, found, late)
            )
        if result is None:
            return
        in_world, tracks, lock = (
            self._sensors.world_header(header),
            result.objects.tracks,
            result.lock,
        )
        ranged = self._ranges.publish(
            in_world, result.objects, result.terrain, frame.size, lock.track_id, result.detector_ran
        )
        if detector and not result.detector_ran:
            detector.publish(header, tracks.detected)
        self._followed.publish(header, tracks, lock)
        self._terrain.publish(in_world, result.terrain, frame.size)
        self._sensors.report(result.terrain)
        self._overlay.publish(header, frame, result.now_from_before, tracks, lock, ranged)
