"""The landing watch: the usual chain for objects and terrain, then the verdict and the pad."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.arrays import Floats
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import NS, Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.changes import ChangeFinder, Changes
from aerial_track_range.landing.ground import Relief, relief
from aerial_track_range.landing.optics import Optics
from aerial_track_range.landing.pad import Pad, PadFinder
from aerial_track_range.landing.verdict import Judge, Verdict
from aerial_track_range.motion.features import warp
from aerial_track_range.pipeline import Pipeline
from aerial_track_range.result import Result
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.tracks import Tracks


@dataclass(frozen=True)
class PadPlace:
    """The pad in the odometry frame, and from the body in its forward, left, up axes."""

    position_m: Floats
    in_body_m: Floats


@dataclass(frozen=True)
class Landing:
    """`shift_px` is how far the ground that was at the image's centre in the last usable frame has
    moved. `place` is None without navigation and a range to the pad that can be trusted."""

    frame: Frame
    verdict: Verdict
    zone: Floats | None
    shift_px: Floats
    changes: Changes
    relief: Relief
    tracks: Tracks
    pad: Pad | None
    place: PadPlace | None

    @property
    def target(self) -> PadPlace | None:
        """The pad's place, only while it lies in a zone that is clear."""
        if self.verdict.zone != "clear" or self.zone is None or self.pad is None:
            return None
        return self.place if box_math.holds(self.zone, self.pad.pixel) else None


class LandingWatch:
    def __init__(self, settings: Settings) -> None:
        self.settings, self._pipeline = settings, Pipeline(settings)
        self.stopwatch, self._last_ns = self._pipeline.stopwatch, 0
        self.reset()

    def reset(self) -> None:
        """Takes the ground as it now is for normal, and forgets a pad that was pointed to."""
        self._changes, self._judge, self.pads = ChangeFinder(), Judge(), PadFinder(self.settings)

    def process(
        self, frame: Frame, found: Detections, pad_at: Floats | None = None
    ) -> Landing | None:
        """None for a frame that came out of order. `pad_at` points to the pad in this frame."""
        if (result := self._pipeline.process(frame, found)) is None:
            return None
        if frame.stamp_ns < self._last_ns:  # the judge stays, since what blocked the zone may too
            self._changes, self.pads = ChangeFinder(), PadFinder(self.settings)
        self._last_ns, tracks = frame.stamp_ns, result.objects.tracks
        with self.stopwatch("landing"):
            changes = self._changes.update(frame.stamp_ns, frame.image, tracks.boxes)
        with self.stopwatch("pad"):
            if pad_at is not None:
                self.pads.point(frame.image, pad_at)
            followed = changes.now_from_before if pad_at is None else None
            pad = self.pads.update(frame, followed, Optics.of(result.terrain))
        middle = np.divide(frame.size, 2)
        depth_m = self._depth_m(result, pad, middle)
        zone = self._zone(result, pad.pixel if pad else middle, depth_m)
        ground = Relief() if zone is None else relief(result.terrain, zone)
        verdict = self._judge.judge(frame, changes, zone, tracks, ground, self.settings)
        motion = changes.now_from_before
        shift_px = middle * np.nan if motion is None else warp(motion, middle) - middle
        place = self._place(result, pad, depth_m)
        return Landing(frame, verdict, zone, shift_px, changes, ground, tracks, pad, place)

    def _depth_m(self, result: Result, pad: Pad | None, middle: Floats) -> float:
        """Along the camera's axis, to the pad or else the view's middle; NaN unless reliable."""
        optics = Optics.of(result.terrain)
        if pad and np.isfinite(pad.depth_m):
            return pad.depth_m
        if optics is None or not (pad or self.settings.landing_zone_m):
            return np.nan
        pixel = (pad.pixel if pad else middle)[None]
        ranges = self._pipeline.ranger.range_points(
            pixel, Tracks.none(), result.terrain, result.frame.size
        )
        return (
            float(ranges.range_m[0] / np.linalg.norm(optics.rays(pixel)))
            if ranges.reliable[0]
            else np.nan
        )

    def _zone(self, result: Result, centre: Floats, depth_m: float) -> Floats | None:
        settings, optics = self.settings, Optics.of(result.terrain)
        if settings.landing_zone_px:
            return np.array(settings.landing_zone_px)
        if not settings.landing_zone_m:
            return np.outer((0.25, 0.75), result.frame.size).ravel()
        if optics is None or np.isnan(depth_m):
            return None
        zone = optics.square(centre, settings.landing_zone_m, depth_m)
        return zone if np.isfinite(zone).all() else None

    def _place(self, result: Result, pad: Pad | None, depth_m: float) -> PadPlace | None:
        """By the autopilot's own pose, not the refined one, since that is what it steers by."""
        terrain, navigation = result.terrain, self._pipeline.mapper.navigation
        if pad is None or np.isnan(depth_m) or terrain.camera is None or terrain.viewpoint is None:
            return None
        stamp_ns = result.frame.stamp_ns - round(terrain.clock_offset_s * NS)
        camera, body = navigation.camera_poses(np.array([stamp_ns])), navigation.body_pose(stamp_ns)
        if camera is None or body is None:
            return None
        ray = Optics(terrain.camera, terrain.lens).rays(pad.pixel[None])[0]
        position_m = camera.position_m[0] + camera.world_from_camera[0] @ ray * depth_m
        return PadPlace(position_m, (position_m - body[0]) @ body[1])
