"""The landing watch on each image, given tracks and terrain from wherever they are made."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS, Order, Timeline
from aerial_track_range.common.flags import Flag
from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.changes import ChangeDetector, Changes
from aerial_track_range.landing.inspection import Findings, ZoneInspector
from aerial_track_range.landing.memory import Obstacle
from aerial_track_range.landing.optics import Optics
from aerial_track_range.landing.pad import Pad, PadFinder
from aerial_track_range.landing.parallax import Height
from aerial_track_range.landing.relief import Relief, relief
from aerial_track_range.landing.verdict import Verdict, VerdictFilter
from aerial_track_range.landing.window import GroundMap, Window
from aerial_track_range.motion.features import warp
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.ranging.ranger import Ranger
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks

# Tracks and terrain older than this are no evidence. It allows for the longest gap between two
# searches, of 0.5 s, and for the time that a search takes.
OLDEST_SCENE_NS = 4 * NS // 5
# Long enough for an encoder to have renewed its noise.
_EARLIER_NS = NS // 4
# Further from straight down, the parallax of a level plane is no longer that of `parallax`.
_MOST_TILT_DEG = 20.0
# These widen the interval of a range, and do not put the interval itself in doubt.
_IMPRECISE = Flag.WIDE_INTERVAL | Flag.SHORT_BASELINE | Flag.UNEVEN_SURFACE | Flag.FEW_FEATURES


@dataclass(frozen=True)
class Scene:
    """What the tracker and the terrain stage made of the image of this stamp."""

    stamp_ns: int
    tracks: Tracks
    terrain: TerrainState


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
    findings: Findings = field(default_factory=Findings)

    @property
    def target(self) -> PadPlace | None:
        """The pad's place, only while it lies in a zone that is clear."""
        if self.verdict.zone != "clear" or self.zone is None or self.pad is None:
            return None
        return self.place if box_math.holds(self.zone, self.pad.pixel) else None


class _View(NamedTuple):
    """A recent window: the ground's motion since, and its luma in cells and in blocks."""

    stamp_ns: int
    now_from_then: Floats
    cells: GroundMap
    blocks: GroundMap


class ZoneWatch:
    """A scene may be of an earlier image, so that the watch need never wait for the detector."""

    def __init__(
        self, settings: Settings, ranger: Ranger, stopwatch: Stopwatch | None = None
    ) -> None:
        self.settings, self.stopwatch = settings, stopwatch or Stopwatch()
        self._navigation, self._ranger = Navigation(settings.navigation), ranger
        self._timeline = Timeline()
        self.reset()

    def reset(self) -> None:
        """Forgets what blocked the zone, and a pad that was pointed to."""
        self._changes = ChangeDetector()
        self._verdicts = VerdictFilter()
        self.pads = PadFinder(self.settings)
        self._forget_ground()

    def _forget_ground(self) -> None:
        self._inspector, self._scene_ns = ZoneInspector(), -1
        self._recent: deque[_View] = deque()
        self._withheld: Floats = np.zeros((0, 4))

    def process(
        self, frame: Frame, scene: Scene | None, pad_at: Floats | None = None
    ) -> Landing | None:
        """None for a frame that came out of order. `scene` is the latest there is, and `pad_at`
        points to the pad in this frame."""
        now_ns = frame.stamp_ns
        if (order := self._timeline.advance(now_ns)) is Order.STALE:
            self._navigation.add_measurements(frame.sensors)
            return None
        if order is Order.RESTARTED:  # the verdict stays, as what blocked the zone may too
            self._changes, self.pads = ChangeDetector(), PadFinder(self.settings)
        self._navigation.advance(now_ns, frame.sensors)
        if scene and abs(now_ns - scene.stamp_ns) > OLDEST_SCENE_NS:
            scene = None
        tracks = scene.tracks if scene else Tracks.none()
        terrain = _terrain_now(scene, frame)
        with self.stopwatch("landing"):
            objects = np.vstack([tracks.boxes, self._withheld])
            changes = self._changes.update(now_ns, frame.image, objects)
        motion, middle = changes.now_from_before, np.divide(frame.size, 2)
        with self.stopwatch("pad"):
            if pad_at is not None:
                self.pads.point(frame.image, pad_at)
            pad = self.pads.update(frame, motion if pad_at is None else None, Optics.of(terrain))
        with self.stopwatch("zone"):
            centre = pad.pixel if pad else middle
            depth_m, farthest_m = self._depths_m(terrain, pad, centre, frame.size)
            zone = self._zone(terrain, centre, depth_m, frame.size)
            findings = self._inspect(frame, changes, zone, scene, terrain, pad, farthest_m)
            ground = Relief() if zone is None else relief(terrain, zone)
        verdict = self._verdicts.update(
            frame, changes, zone, findings, ground, scene is not None, self.settings
        )
        shift_px = middle * np.nan if motion is None else warp(motion, middle) - middle
        place = self._place(now_ns, terrain, pad, depth_m)
        return Landing(
            frame, verdict, zone, shift_px, changes, ground, tracks, pad, place, findings
        )

    def _inspect(
        self,
        frame: Frame,
        changes: Changes,
        zone: Floats | None,
        scene: Scene | None,
        terrain: TerrainState,
        pad: Pad | None,
        farthest_m: float,
    ) -> Findings:
        if changes.forgot:
            self._forget_ground()
        elif (motion := changes.now_from_before) is not None:
            self._inspector.compensate_camera_motion(motion, frame.size)
            self._recent = deque(
                _View(then_ns, motion @ since, cells.warped(motion), blocks.warped(motion))
                for then_ns, since, cells, blocks in self._recent
                if frame.stamp_ns - then_ns <= OLDEST_SCENE_NS
            )
        else:
            return Findings((changes.trouble,))
        optics = Optics.of(terrain)
        metres_per_px = farthest_m / optics.focal_px if optics else np.nan
        if zone is None or (window := Window.cut(frame.image, zone, metres_per_px)) is None:
            return Findings(("zone_out_of_view",) * (zone is not None))
        self._recent.append(_View(frame.stamp_ns, np.eye(3), window.layer(), window.coarse.layer()))
        if scene and scene.stamp_ns != self._scene_ns:
            self._add_tracks(scene)
        height, centre = None, pad.pixel if pad else np.divide(frame.size, 2)
        if optics and (view := terrain.viewpoint):
            down = -view.world_from_camera[2]
            if down[2] > np.cos(np.radians(_MOST_TILT_DEG)):
                nadir = optics.pixels(down[None])[0]
                self._inspector.parallax.remember(window, nadir, optics.focal_px)
                if (metres := farthest_m * optics.rays(centre[None])[0] @ down) > 0:
                    height = Height(metres, nadir)
        pointed = pad.pixel if pad and pad.just_pointed else None
        earlier = self._nearest(frame.stamp_ns - _EARLIER_NS).blocks, self._recent[0].blocks
        findings = self._inspector.update(frame, window, earlier, changes, pointed, height)
        # None of this is ground, so that its going must not be taken for an arrival.
        self._withheld = window.boxes(findings.salient | findings.explained["own shadow"])
        if findings.hidden:
            self._withheld = np.array([[0, 0, *frame.size]])
        return findings

    def _add_tracks(self, scene: Scene) -> None:
        """Moves the scene's detected objects with the ground, from their image to the present."""
        self._scene_ns, tracks = scene.stamp_ns, scene.tracks[~scene.tracks.coasting]
        _, since, view, _ = self._nearest(scene.stamp_ns)
        corners = warp(since, tracks.boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
        for row in zip(tracks.ids.tolist(), tracks.classes.tolist(), corners, strict=True):
            self._inspector.obstacles.add(Obstacle(*row, view))

    def _nearest(self, stamp_ns: int) -> _View:
        return min(self._recent, key=lambda each: abs(each.stamp_ns - stamp_ns))

    def _depths_m(
        self, terrain: TerrainState, pad: Pad | None, pixel: Floats, size: tuple[int, int]
    ) -> tuple[float, float]:
        """Along the camera's axis, to the pad or else the view's middle: the depth if it is
        reliable, and the far end of its interval if that is measured. Else NaN.

        A straight descent seldom gives the first, as there is no parallax under the camera. The
        second is enough to show that something is small or low.
        """
        if pad and np.isfinite(pad.depth_m):
            return pad.depth_m, pad.depth_m
        if (optics := Optics.of(terrain)) is None:
            return np.nan, np.nan
        ranges = self._ranger.range_points(pixel[None], Tracks.none(), terrain, size)
        slant = np.linalg.norm(optics.rays(pixel[None]))
        imprecise = ranges.source[0] == "terrain" and not ranges.flags[0] & ~int(_IMPRECISE)
        return (
            float(ranges.range_m[0] / slant) if ranges.reliable[0] else np.nan,
            float(ranges.high_m[0] / slant) if ranges.reliable[0] or imprecise else np.nan,
        )

    def _zone(
        self, terrain: TerrainState, centre: Floats, depth_m: float, size: tuple[int, int]
    ) -> Floats | None:
        settings, optics = self.settings, Optics.of(terrain)
        if settings.landing_zone_px:
            return np.array(settings.landing_zone_px)
        if not settings.landing_zone_m:
            return np.outer((0.25, 0.75), size).ravel()
        if optics is None or np.isnan(depth_m):
            return None
        zone = optics.square(centre, settings.landing_zone_m, depth_m)
        return zone if np.isfinite(zone).all() else None

    def _place(
        self, stamp_ns: int, terrain: TerrainState, pad: Pad | None, depth_m: float
    ) -> PadPlace | None:
        """By the autopilot's own pose, not the refined one, since that is what it steers by."""
        optics, navigation = Optics.of(terrain), self._navigation
        if pad is None or np.isnan(depth_m) or optics is None or terrain.viewpoint is None:
            return None
        stamp_ns -= round(terrain.clock_offset_s * NS)
        camera, body = navigation.camera_poses(np.array([stamp_ns])), navigation.body_pose(stamp_ns)
        if camera is None or body is None:
            return None
        ray = optics.rays(pad.pixel[None])[0]
        # Between the samples of a slow gimbal, only the images know where the camera points.
        measured = np.isfinite(camera.attitude_sigma[0]).all()
        attitude = camera.world_from_camera[0] if measured else terrain.viewpoint.world_from_camera
        position_m = camera.position_m[0] + attitude @ ray * depth_m
        return PadPlace(position_m, (position_m - body[0]) @ body[1])


def _terrain_now(scene: Scene | None, frame: Frame) -> TerrainState:
    if scene is None:
        return TerrainState(camera=frame.sensors.camera)
    late_s = (frame.stamp_ns - scene.stamp_ns) / NS
    return scene.terrain.later(late_s) if late_s else scene.terrain
