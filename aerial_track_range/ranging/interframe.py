"""Predicts the results of the frames between two runs of the detector."""

from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import Flag
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.motion.coarse_homography import CoarseHomography
from aerial_track_range.motion.features import Features, warp
from aerial_track_range.ranging.config import Motion
from aerial_track_range.ranging.error_model import PROMISE
from aerial_track_range.ranging.ranges import RangedTracks, Ranges
from aerial_track_range.ranging.result import Result
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.lock.status import LockStatus


class InterframePredictor:
    """Boxes move with the ground in the image and at their own rates. Objects and the camera keep
    their velocities, which gives the ranges. `motion` is the homography from the last detected
    frame to the last predicted one, or None."""

    def __init__(self) -> None:
        self._start: tuple[Result, CoarseHomography, Floats] | None = None
        self._last_from_start: Floats | None = np.eye(3)
        self.motion: Floats | None = None

    def start_from(self, result: Result, features: Features, rates_px: Floats) -> None:
        """`rates_px` are how fast its tracks move against the ground in the image, per second."""
        since_ns = result.frame.stamp_ns - self._start[0].frame.stamp_ns if self._start else 0
        self._start = result, CoarseHomography(result.frame, features, since_ns / NS), rates_px
        self._last_from_start, self.motion = np.eye(3), None

    def advance(self, now_from_start: Floats | None) -> Floats | None:
        """Turns a motion since the last detected frame into one since the last frame."""
        last, self._last_from_start = self._last_from_start, now_from_start
        if last is None or now_from_start is None:
            return None
        return now_from_start @ np.linalg.inv(last)

    def predict(self, frame: Frame, lock: LockStatus) -> Result | None:
        if self._start is None:
            return None
        start, homography, rates_px = self._start
        self.motion, objects = homography.motion(frame), start.objects
        ahead_s = (frame.stamp_ns - start.frame.stamp_ns) / NS
        boxes, shown = _moved(objects.tracks.boxes, rates_px * ahead_s, self.motion, frame.size)
        ranges = _later_ranges(objects, start.terrain, ahead_s)
        objects = replace(objects, tracks=replace(objects.tracks, boxes=boxes), ranges=ranges)
        objects = objects if shown.all() else objects.only(shown)
        motion, terrain = self.advance(self.motion), start.terrain.later(ahead_s)
        return Result(frame, motion, objects, terrain, lock=lock, detector_ran=False)


def _moved(
    boxes: Floats, shift_px: Floats, motion: Floats | None, size: tuple[int, int]
) -> tuple[Floats, Bools]:
    """The boxes, and which of them are still mostly in the image."""
    middles, sides = box_math.centres(boxes) + shift_px, box_math.sizes(boxes)
    if motion is not None:  # a homography H scales areas by det(H) / w^3
        w = middles @ motion[2, :2] + motion[2, 2]
        growth = np.sqrt(np.abs(np.linalg.det(motion) / w**3)).clip(0.5, 2)
        middles, sides = warp(motion, middles), sides * growth[:, None]
    boxes = box_math.clipped(box_math.from_centres(middles, sides), *size)
    return boxes, box_math.areas(boxes) > sides[:, 0] * sides[:, 1] / 2


def _later_ranges(objects: RangedTracks, terrain: TerrainState, ahead_s: float) -> Ranges:
    """An object of unknown velocity stays, and its interval widens by how far it may have gone."""
    ranges, unknown = objects.ranges, np.isnan(objects.velocity_mps[:, 0])
    if terrain.viewpoint is None:
        return ranges
    moved_m = np.nan_to_num(objects.velocity_mps) * ahead_s
    position_m = ranges.position_m + moved_m
    range_m = np.linalg.norm(position_m - terrain.camera_m - terrain.velocity_mps * ahead_s, axis=1)
    speed_mps = np.where(objects.tracks.classes == "person", Motion.running_mps, Motion.driving_mps)
    astray = np.where(unknown, speed_mps * ahead_s / range_m, 0)
    reach = np.hypot(np.log(ranges.high_m / ranges.range_m), astray)
    wide = unknown & (reach + astray > np.log1p(PROMISE))
    return replace(
        ranges,
        range_m=range_m,
        low_m=range_m * np.exp(-reach),
        high_m=range_m * np.exp(reach),
        flags=ranges.flags | wide * int(Flag.WIDE_INTERVAL),
        position_m=position_m,
        geodetic=ranges.geodetic + (moved_m @ terrain.anchor.per_m if terrain.anchor else 0),
    )
