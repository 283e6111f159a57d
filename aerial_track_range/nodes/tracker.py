"""image, detections -> tracks, features, lock, overlay"""

import secrets
import time
from collections import deque
from typing import Any

import numpy as np
from std_srvs.srv import Trigger

from aerial_track_range import msg
from aerial_track_range.common.clock import STALE_WARNING, Order, Timeline
from aerial_track_range.motion.flow import FeatureFlow
from aerial_track_range.navigation.fields import stamp_ns, xyz
from aerial_track_range.nodes.box_messages import foreign_detections
from aerial_track_range.nodes.image_input import DetectedImages
from aerial_track_range.nodes.stage import QUEUE, Stage
from aerial_track_range.nodes.terrain_messages import features_message, terrain_of
from aerial_track_range.nodes.tracking_outputs import OverlayOutput, TrackingOutputs
from aerial_track_range.nodes.worker import Worker
from aerial_track_range.readers.resources import open_appearance
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.stage import TrackingStage

_POSE_WAIT_S = 0.06


class TrackerNode(Stage):
    """The later stages' results for the frame before are used if they have come."""

    def __init__(self) -> None:
        super().__init__("tracker")
        self._tracking = TrackingStage(self.settings, open_appearance(self.settings))
        self._images = DetectedImages(self)
        self._features = self.create_publisher(msg.FeatureTracks, "features", QUEUE)
        self._tracks, self._overlay = TrackingOutputs(self, self._tracking), OverlayOutput(self)
        self._terrains: deque[Any] = deque(maxlen=2)
        self._ranged: Any = None
        self._undrawn: deque[tuple[Any, ...]] = deque(maxlen=8)
        self._epoch, self._timeline = secrets.randbits(31), Timeline()
        self._reset()
        self.create_subscription(msg.TerrainState, "terrain", self._on_terrain, QUEUE)
        self.create_subscription(msg.TrackedRangeArray, "tracked_ranges", self._on_ranges, QUEUE)
        self.serve(Trigger, "reset", self._reset)
        self.worker = Worker(self._process, depth=2)

    def _reset(self, *_: Any) -> None:
        """A new epoch tells the terrain node to start again too."""
        self._flow, self._objects = FeatureFlow(self.settings), np.zeros((0, 4))
        self._epoch, self._last_ns = self._epoch + 1, 0
        self._tracking.reset()

    def _on_terrain(self, terrain: Any) -> None:
        self._terrains.append(terrain)

    def _on_ranges(self, ranged: Any) -> None:
        self._ranged = ranged
        for waiting in list(self._undrawn):
            if waiting[1].stamp_ns == stamp_ns(ranged):
                self._overlay.publish(*waiting, ranged)  # type: ignore[call-arg]

    def _terrain_at(self, wanted_ns: int, patience_s: float = 0.0) -> TerrainState | None:
        deadline = time.monotonic() + patience_s
        while not (detections := [t for t in list(self._terrains) if stamp_ns(t) == wanted_ns]):
            if time.monotonic() >= deadline:
                return None
            time.sleep(0.002)
        return terrain_of(detections[0])

    def _apply_feedback(self) -> bool:
        if (terrain := self._terrain_at(self._last_ns)) is None:
            return False
        ranged = self._ranged
        fresh = ranged is not None and stamp_ns(ranged) == self._last_ns
        sure = [each for each in ranged.tracks if each.reliable] if fresh else []
        positions_m = np.reshape([xyz(each.position) for each in sure], (-1, 3))
        self._tracking.apply_range_feedback(
            np.array([each.id for each in sure], int), positions_m, terrain
        )
        return True

    def _process(self, image: Any, boxes: Any) -> None:
        if (frame := self._images.frame(image)) is None:
            return
        detections, header = foreign_detections(boxes, self.settings), image.header
        with self.busy:
            self._tracking.retune(self.settings)
            if (order := self._timeline.advance(frame.stamp_ns)) is Order.STALE:
                self.get_logger().warning(STALE_WARNING, once=True)
                return
            if order is Order.RESTARTED:
                self._reset()
            features = self._flow.track_features(frame, self._objects)
            posed, self._last_ns = self._apply_feedback(), frame.stamp_ns
            message = features_message(header, features, frame.size)
            message.epoch, message.late = self._epoch, boxes is None
            self._features.publish(message)
            blind = posed and features.now_from_before is None
            terrain = self._terrain_at(frame.stamp_ns, _POSE_WAIT_S) if blind else None
            tracks, _ = self._tracking.track_objects(
                frame, detections, features.now_from_before, terrain
            )
            lock, self._objects = self._tracking.lock.status, detections.likely_boxes
        if self._overlay.wanted:
            self._undrawn.append((header, frame, features.now_from_before, tracks, lock))
        self._tracks.publish(header, tracks, lock)
        self.health.processed(frame.stamp_ns)
