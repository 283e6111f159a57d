"""The whole chain, for video and for photos."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from aerial_track_range.carrier import InterframePredictor
from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.detection.detections import Detections
from aerial_track_range.estimation.photo_mapper import (
    NEIGHBOURS_EACH_SIDE,
    PhotoMapper,
    tagged_pose,
)
from aerial_track_range.estimation.video_mapper import VideoMapper
from aerial_track_range.frame import Frame
from aerial_track_range.motion.features import Features
from aerial_track_range.motion.matching import FeatureMatcher
from aerial_track_range.ranging.points import PointRanger
from aerial_track_range.ranging.ranger import Ranger
from aerial_track_range.result import Result
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.follower import Follower
from aerial_track_range.tracking.lock.status import Designation
from aerial_track_range.tracking.orientation import oriented
from aerial_track_range.tracking.tracker import Tracker
from aerial_track_range.tracking.tracks import Tracks

_NO_PIXELS = np.zeros((0, 2))


class _Chain:
    """`points` maps frame numbers to the pixels to range in them."""

    def __init__(
        self, settings: Settings, points: Mapping[int, Floats] | None, photos: bool
    ) -> None:
        self.stopwatch = Stopwatch()
        self._pixels, self.ranger = points, Ranger(settings, photos)
        self._points = PointRanger(self.ranger)

    def _range(
        self, frame: Frame, features: Features, tracks: Tracks, terrain: TerrainState
    ) -> Result:
        with self.stopwatch("ranging"):
            objects = self.ranger.range_tracks(frame.stamp_ns, tracks, terrain, frame.size)
        if self._pixels is None:
            return Result(frame, features.now_from_before, objects, terrain)
        with self.stopwatch("points"):
            points = self._points.range(
                frame, self._pixels.get(frame.number, _NO_PIXELS), tracks, terrain
            )
        return Result(frame, features.now_from_before, objects, terrain, points)


class Pipeline(_Chain):
    """For video: a frame's result uses no later frame. `locks` are by frame number."""

    def __init__(
        self,
        settings: Settings,
        points: Mapping[int, Floats] | None = None,
        locks: Mapping[int, Designation] | None = None,
    ) -> None:
        super().__init__(settings, points, photos=False)
        self.follower, self.mapper = Follower(settings), VideoMapper(settings)
        self._locks = locks or {}
        self._carrier: InterframePredictor | None = None

    def reset(self) -> None:
        self.follower.reset()
        self.mapper.reset()
        self._carrier = None

    def carry(self, frame: Frame) -> Result | None:
        """For a frame that is not searched. None if it is out of order, or nothing came before."""
        self.mapper.navigation.add_measurements(frame.sensors)
        if self._carrier is None or not self.follower.admit(frame):
            return None
        with self.stopwatch("carrying"):
            return self._carrier.predict(frame, self.follower.lock.status)

    def process(
        self, frame: Frame, detections: "Detections | Future[Detections]", flags: Flag = NONE
    ) -> Result | None:
        """None for a frame that came out of order. `flags` are added to all of its ranges.

        While a search is still under way, the features keep off the carried objects instead.
        """
        carrier = self._carrier
        if isinstance(detections, Future):
            objects = (
                carrier.detected
                if carrier and carrier.detected is not None
                else detections.result()
            )
        else:
            objects = detections
        with self.stopwatch("motion"):
            features = self.follower.track_features(
                frame, objects, carrier.motion if carrier else None
            )
        if features is None:
            self.mapper.navigation.add_measurements(frame.sensors)
            return None
        with self.stopwatch("terrain"):
            terrain = self.mapper.update(frame.stamp_ns, features, frame.sensors)
            terrain = replace(terrain, flags=terrain.flags | flags)
        detections = detections.result() if isinstance(detections, Future) else detections
        with self.stopwatch("tracking"):
            choice = self._locks.get(frame.number)
            tracks = self.follower.track_objects(frame, detections, features, terrain, choice)
        if self._pixels is not None and frame.stamp_ns in (kept := self.mapper.keyframe_stamps):
            self._points.keep_only(kept)
            self._points.remember(frame)
        result = self._range(frame, features, tracks, terrain)
        ranges = result.objects.ranges
        self.follower.apply_range_feedback(
            tracks.ids[ranges.reliable], ranges.position_m[ranges.reliable], terrain
        )
        untracked = detections[self.follower.tracker.owners(len(detections)) == 0]
        motion = carrier.step(result.now_from_before) if carrier else None
        lock = self.follower.lock.status
        result = replace(result, now_from_before=motion, lock=lock, untracked=untracked)
        self._carrier = InterframePredictor(
            result, features, self.follower.tracker.rates_px(tracks.ids), carrier
        )
        return result

    def run(self, frames: Iterable[tuple[Frame, Detections | None]]) -> Iterator[Result]:
        """A frame without detections was not searched."""
        for frame, detections in frames:
            if (
                result := self.carry(frame)
                if detections is None
                else self.process(frame, detections)
            ):
                yield result


class PhotoPipeline(_Chain):
    """For photos taken seconds apart: each result waits for the photos after it."""

    def __init__(self, settings: Settings, points: Mapping[int, Floats] | None = None) -> None:
        super().__init__(settings, points, photos=True)
        self._matcher = FeatureMatcher(memory=2 * NEIGHBOURS_EACH_SIDE)
        self._tracker, self._survey = Tracker(settings, photos=True), PhotoMapper(settings)

    def run(self, frames: Iterable[tuple[Frame, Detections]]) -> Iterator[Result]:
        waiting: deque[tuple[Frame, Features, Tracks, Detections]] = deque()
        recent: deque[int] = deque(maxlen=2 * NEIGHBOURS_EACH_SIDE + 1)
        for frame, detections in frames:
            pose = tagged_pose(frame.sensors)
            with self.stopwatch("motion"):
                features = self._matcher.update(
                    frame.image, detections.likely_boxes, pose.position_m if pose else None
                )
            self._survey.add(frame.number, frame.stamp_ns, features, frame.sensors)
            with self.stopwatch("tracking"):
                tracks = self._tracker.update(
                    frame.stamp_ns, detections, features.now_from_before, frame.size
                )
            untracked = detections[self._tracker.owners(len(detections)) == 0]
            waiting.append((frame, features, oriented(tracks, frame.image), untracked))
            if self._pixels is not None:
                recent.append(frame.stamp_ns)
                self._points.keep_only(set(recent))
                self._points.remember(frame)
            if len(waiting) > NEIGHBOURS_EACH_SIDE:
                yield self._finish(*waiting.popleft())
        for last in waiting:
            yield self._finish(*last)

    def _finish(
        self, frame: Frame, features: Features, tracks: Tracks, untracked: Detections
    ) -> Result:
        with self.stopwatch("terrain"):
            terrain = self._survey.state(frame.number)
        return replace(self._range(frame, features, tracks, terrain), untracked=untracked)
