"""The whole chain, for video and for photos.

              ┌─ detection ── boxes ──────┐
image ────────┤                           ├─ tracking ── tracks ──┐
              └─ motion ── feature tracks ┤                       ├─ ranging ── ranged tracks
navigation, camera ───────────────────────┴─ terrain ── surface ──┘
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.detection.background import Detect
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.schedule import Action, Schedule
from aerial_track_range.estimation.photo_mapper import PhotoMapper
from aerial_track_range.estimation.video_mapper import VideoMapper
from aerial_track_range.frame import Frame
from aerial_track_range.motion.features import Features
from aerial_track_range.motion.flow import FeatureFlow
from aerial_track_range.motion.matching import FeatureMatcher
from aerial_track_range.ranging.interframe import InterframePredictor
from aerial_track_range.ranging.points import PointRanger
from aerial_track_range.ranging.ranger import Ranger
from aerial_track_range.ranging.result import Result
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.lock.appearance import Appearance
from aerial_track_range.tracking.lock.status import Designation
from aerial_track_range.tracking.stage import TrackingStage
from aerial_track_range.tracking.tracks import Tracks


class Pipeline:
    """A video frame's result uses no later frame. Photos have another feature matcher, and a
    window that reaches to both sides, so a photo's result comes `mapper.delay` photos later.

    `points` are the pixels to range, and `locks` the objects to lock, both by frame number.
    """

    _objects: Floats

    def __init__(
        self,
        settings: Settings,
        detect: Detect,
        ranger: Ranger,
        appearance: Appearance,
        points: Mapping[int, Floats] | None = None,
        locks: Mapping[int, Designation] | None = None,
    ) -> None:
        self._settings, self._detect, self._locks = settings, detect, locks or {}
        self.schedule = Schedule(settings.search_gap_s, [*(points or ()), *self._locks])
        self.mapper = PhotoMapper(settings) if ranger.photos else VideoMapper(settings)
        self.tracking, self.ranger = TrackingStage(settings, appearance, ranger.photos), ranger
        self._points = None if points is None else PointRanger(ranger, points)
        self.stopwatch = Stopwatch()
        self._start()

    def step(self, frame: Frame, flags: Flag = NONE) -> Result | None:
        """None for a frame that is out of order, or while the first photos wait for later ones.

        Where a stage wants a later stage's result, it takes the previous frame's. So only tracking
        waits for the detector. `flags` are added to all of the frame's ranges.
        """
        action, timed = self.schedule.next(frame, self.tracking.locking), self.stopwatch
        if Action.RESET in action:
            self._reset_stages()
        if Action.DETECT not in action:
            self.mapper.add_measurements(frame.sensors)
            with timed("carrying"):
                lock = self.tracking.lock.status
                return None if Action.DROP in action else self._interframe.predict(frame, lock)

        with timed("motion"):
            features = self._motion.track_features(frame, self._objects, self._interframe.motion)
        with timed("terrain"):
            terrain = self.mapper.update(frame.stamp_ns, features, frame.sensors)
        detections = self._detect(frame)
        with timed("tracking"):
            pose, choice = None if self.mapper.delay else terrain, self._locks.get(frame.number)
            tracks, untracked = self.tracking.track_objects(
                frame, detections, features.now_from_before, pose, choice
            )
        self._objects = detections.likely_boxes
        self._waiting.append((frame, features, tracks, untracked))
        if self._points:
            self._points.remember(frame, self.mapper.keyframe_stamps)
        if terrain is None:
            return None
        return self._range_oldest(replace(terrain, flags=terrain.flags | flags))

    def _range_oldest(self, terrain: TerrainState) -> Result:
        frame, features, tracks, untracked = self._waiting.popleft()
        with self.stopwatch("ranging"):
            objects = self.ranger.range_tracks(frame.stamp_ns, tracks, terrain, frame.size)
        points, reliable = None, objects.ranges.reliable
        if self._points:
            with self.stopwatch("points"):
                points = self._points.range(frame, tracks, terrain)
        if not self.mapper.delay:
            places_m = objects.ranges.position_m[reliable]
            self.tracking.apply_range_feedback(tracks.ids[reliable], places_m, terrain)
        motion, lock = self._interframe.advance(features.now_from_before), self.tracking.lock.status
        result = Result(frame, motion, objects, terrain, points, lock, untracked)
        self._interframe.start_from(result, features, self.tracking.tracker.rates_px(tracks.ids))
        return result

    def run(self, frames: Iterable[Frame]) -> Iterator[Result]:
        """Steps through all frames, and then finishes those that still wait."""
        yield from filter(None, map(self.step, frames))
        yield from map(self._range_oldest, self.stopwatch.each("terrain", self.mapper.flush()))

    def will_detect(self, frame: Frame) -> bool:
        """Whether `step` is about to ask for its detections, so that they can be started early."""
        return Action.DETECT in self.schedule.copy().next(frame, self.tracking.locking)

    def reset(self) -> None:
        self.schedule.restart()
        self._reset_stages()

    def _reset_stages(self) -> None:
        for stage in (self.mapper, self.tracking, self.ranger):
            stage.reset()
        self._start()

    def _start(self) -> None:
        self._motion: FeatureMatcher | FeatureFlow = FeatureFlow(self._settings)
        if self.ranger.photos:
            self._motion = FeatureMatcher(memory=2 * self.mapper.delay)
        self._interframe, self._objects = InterframePredictor(), np.zeros((0, 4))
        self._waiting: deque[tuple[Frame, Features, Tracks, Detections]] = deque()
