"""Answers the frames between two searches, for a small share of a search's cost."""

from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import Flag
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.motion.coarse_homography import CoarseHomography
from aerial_track_range.motion.features import Features, warp
from aerial_track_range.ranging.error_model import PROMISE
from aerial_track_range.ranging.ranges import Ranges
from aerial_track_range.result import Result
from aerial_track_range.tracking.lock.status import LockStatus
from aerial_track_range.tracking.tracks import Tracks

# What a new track may be doing before its speed is known.
_RUNNING_MPS, _DRIVING_MPS = 3.0, 15.0
_LEAST_SHOWN = 0.45


class InterframePredictor:
    """Boxes go on at their own `rates_px`, per second, and with the ground in the image. Objects
    and the camera go on at their velocities, which gives the ranges."""

    def __init__(
        self,
        searched: Result,
        features: Features,
        rates_px: Floats,
        before: "InterframePredictor | None",
    ) -> None:
        self._searched, self._rates_px = searched, rates_px
        since_ns = searched.frame.stamp_ns - before._searched.frame.stamp_ns if before else 0
        self._homography = CoarseHomography(searched.frame, features, since_ns / NS)
        self._last_from_then: Floats | None = np.eye(3)
        self._carried: Tracks | None = None

    @property
    def motion(self) -> Floats | None:
        """From the search to the last frame carried, if there is one."""
        return self._last_from_then if self._carried is not None else None

    @property
    def detected(self) -> Detections | None:
        """The objects in the last frame carried, if there is one."""
        return None if self._carried is None else self._carried.detected

    def step(self, now_from_then: Floats | None) -> Floats | None:
        """Turns a motion since the search into one since the last frame."""
        last, self._last_from_then = self._last_from_then, now_from_then
        return (
            None if last is None or now_from_then is None else now_from_then @ np.linalg.inv(last)
        )

    def predict(self, frame: Frame, lock: LockStatus) -> Result:
        then, motion = self._searched, self._homography.motion(frame)
        objects, terrain, ahead_s = (
            then.objects,
            then.terrain,
            (frame.stamp_ns - then.frame.stamp_ns) / NS,
        )
        boxes, shown = self._boxes(ahead_s, motion, frame.size)
        tracks, ranges = replace(objects.tracks, boxes=boxes), self._ranges(ahead_s)
        objects = replace(objects, tracks=tracks, ranges=ranges)
        if not shown.all():
            objects = objects.only(shown)
        self._carried = objects.tracks
        return Result(
            frame, self.step(motion), objects, terrain.later(ahead_s), lock=lock, detector_ran=False
        )

    def _boxes(
        self, ahead_s: float, motion: Floats | None, size: tuple[int, int]
    ) -> tuple[Floats, Floats]:
        boxes = self._searched.objects.tracks.boxes
        middles, sides = box_math.centres(boxes) + self._rates_px * ahead_s, box_math.sizes(boxes)
        if motion is not None:
            depth = middles @ motion[2, :2] + motion[2, 2]
            growth = np.sqrt(np.abs(np.linalg.det(motion) / depth**3)).clip(0.7, 1.4)
            middles, sides = warp(motion, middles), sides * growth[:, None]
        boxes = box_math.clipped(box_math.from_centres(middles, sides), *size)
        return boxes, box_math.areas(boxes) > _LEAST_SHOWN * sides[:, 0] * sides[:, 1]

    def _ranges(self, ahead_s: float) -> Ranges:
        objects, terrain = self._searched.objects, self._searched.terrain
        ranges, unknown = objects.ranges, np.isnan(objects.velocity_mps[:, :1])
        if terrain.viewpoint is None:
            return ranges
        moved_m = np.where(unknown, 0, objects.velocity_mps * ahead_s)
        position_m = ranges.position_m + moved_m
        offset_m = position_m - (terrain.viewpoint.position_m + terrain.velocity_mps * ahead_s)
        range_m = np.sqrt((offset_m * offset_m).sum(axis=1))
        reach, flags = np.log(ranges.high_m / ranges.range_m), ranges.flags
        if unknown.any():
            speed_mps = np.where(objects.tracks.classes == "person", _RUNNING_MPS, _DRIVING_MPS)
            astray = unknown[:, 0] * speed_mps * ahead_s / range_m
            reach = np.hypot(reach, astray)
            flags = flags | (unknown[:, 0] & (reach + astray > np.log1p(PROMISE))) * int(
                Flag.WIDE_INTERVAL
            )
        geodetic, spread = ranges.geodetic, np.exp(reach)
        if terrain.anchor:
            geodetic = geodetic + moved_m @ terrain.anchor.per_m
        interval = range_m, range_m / spread, range_m * spread
        return Ranges(
            *interval,
            ranges.source,
            flags,
            position_m,
            ranges.covariance,
            geodetic,
            ranges.evidence,
        )
