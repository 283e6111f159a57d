"""The stages that need each video image: the one feature pass, then the tracker."""

import logging

from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import NS, Frame
from aerial_track_range.motion.features import Features
from aerial_track_range.motion.flow import FeatureFlow
from aerial_track_range.settings import Settings
from aerial_track_range.timing import Stopwatch
from aerial_track_range.tracking.orientation import oriented
from aerial_track_range.tracking.tracker import Tracker
from aerial_track_range.tracking.tracks import Tracks

_log = logging.getLogger(__name__)


class Follower:
    """A frame up to a second old is dropped. An older one means a looped bag or a reset clock:
    it is passed on, and this and each later stage start again when they see time go back."""

    def __init__(self, settings: Settings, stopwatch: Stopwatch) -> None:
        self._settings, self._stopwatch = settings, stopwatch
        self._flow, self._tracker = FeatureFlow(settings), Tracker(settings)
        self._last_ns: int | None = None
        self._warned = False

    def update(self, frame: Frame, found: Detections) -> tuple[Features, Tracks] | None:
        if self._last_ns is not None and frame.stamp_ns <= self._last_ns:
            if self._last_ns - frame.stamp_ns <= NS:
                if not self._warned:
                    _log.warning("An image is not stamped later than the last; such are dropped.")
                self._warned = True
                return None
            self._flow, self._tracker = FeatureFlow(self._settings), Tracker(self._settings)
        self._last_ns = frame.stamp_ns
        with self._stopwatch("motion"):
            features = self._flow.update(frame.stamp_ns, frame.image, found.likely_boxes)
        with self._stopwatch("tracking"):
            tracks = self._tracker.update(
                frame.stamp_ns, found, features.now_from_before, frame.size
            )
            return features, oriented(tracks, frame.image)
