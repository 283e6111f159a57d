"""The ranging stage: tracks and terrain in, ranged tracks out."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from aerial_track_range.arrays import Bools, Floats, Names
from aerial_track_range.flags import Flag
from aerial_track_range.geometry.rotations import UP, unit
from aerial_track_range.ranging import ground_cues
from aerial_track_range.ranging.cue import Cue, fuse
from aerial_track_range.ranging.elevation_cue import ElevationCue
from aerial_track_range.ranging.error_model import BUNDLED_ERROR_MODEL, read_error_models
from aerial_track_range.ranging.known_size import Sightings
from aerial_track_range.ranging.ranges import EXPLAINING, RangedTracks, Ranges, judged
from aerial_track_range.ranging.size_cues import SizeCues, sightings, usual_camera
from aerial_track_range.ranging.world_filter import Measurements, WorldFilter
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.elevation import ElevationModel
from aerial_track_range.terrain.state import TerrainState, Viewpoint
from aerial_track_range.terrain.surface import NEIGHBOURS, Patches, Surface
from aerial_track_range.tracking.tracks import Tracks

Refiner = Callable[[Floats, Patches], Patches]

_NEAR_M, _FAR_M = 20.0, 60.0
_BOX_JITTER = 0.025
# A box's centre is about half-way up its object, but any pixel in it may be on the roof or ground.
_LIFT_SPREAD, _PIXEL_LIFT_SPREAD = 0.2, 0.8
_AGILITY_ON_FOOT, _AGILITY = 0.3, 1.0
_WORST_SPEED_SIGMA_MPS = 4.0


class Ranger:
    """Across `photos` no speed is estimated, since a moving object cannot be followed."""

    def __init__(self, settings: Settings, photos: bool = False) -> None:
        self._catalogue, self._known_up_m, self._photos = settings.catalogue(), settings.ground_up_m, photos
        self._errors = read_error_models(Path(settings.error_model or BUNDLED_ERROR_MODEL))
        self._elevation = None
        if settings.dem:
            self._elevation = ElevationCue(ElevationModel(Path(settings.dem)), settings.dem_offset_m)
        self._sizes, self._filter = SizeCues(self._catalogue), WorldFilter()
        self._resets = self._last_ns = 0

    def range_tracks(self, stamp_ns: int, tracks: Tracks, state: TerrainState, size: tuple[int, int]) -> RangedTracks:
        """`size` is the image's width and height."""
        if stamp_ns < self._last_ns:
            self._sizes, self._filter = SizeCues(self._catalogue), WorldFilter()
        self._last_ns = stamp_ns
        camera, view = state.camera or usual_camera(size), state.viewpoint
        seen = sightings(tracks, camera, state)
        lift_m, airborne = self._lifts(tracks)
        by_size = self._sizes.own_size(stamp_ns, tracks, seen, state)
        cue = self._object_cue(tracks, seen, state, by_size, lift_m, airborne)

        offset_m = seen.rays * cue.depth_m[:, None]
        position_m, velocity, speed_sigma = np.full((3, len(tracks), 3), np.nan)
        if view is not None:
            position_m = view.position_m + offset_m @ view.world_from_camera.T - lift_m[:, None] * UP
            if not self._photos:
                rows = np.isfinite(cue.depth_m)
                if state.resets != self._resets:
                    self._filter, self._resets = WorldFilter(), state.resets
                measured = _measurements(tracks, seen, cue, position_m, view, state)
                motion = self._filter.update(stamp_ns, measured[rows], state.world_from_map)
                # The filter steadies the bearing. Along the ray errors persist from frame to frame,
                # which it would mistake for motion, so the range stays as measured.
                reach_m = np.linalg.norm(position_m[rows] - view.position_m, axis=1, keepdims=True)
                position_m[rows] = view.position_m + reach_m * unit(motion.position_m - view.position_m)
                velocity[rows] = motion.velocity_mps
                speed_sigma[rows, 0] = motion.speed_sigma_mps
            offset_m = position_m - view.position_m
        velocity[~(speed_sigma[:, 0] < _WORST_SPEED_SIGMA_MPS)] = np.nan
        moving = np.hypot(velocity[:, 0], velocity[:, 1]) > speed_sigma[:, 0]
        heading_deg = np.where(moving, np.degrees(np.arctan2(velocity[:, 0], velocity[:, 1])) % 360, np.nan)

        range_m = np.linalg.norm(offset_m, axis=1)
        flags = tracks.coasting * int(Flag.COASTING) | seen.cut_off * int(Flag.CUT_OFF)
        flags |= ((cue.source == "size") & ~airborne & (view is not None)) * int(Flag.NO_TERRAIN)
        # An object stands on the ground, so a well-known ground height is enough to trust.
        ranges = judged(cue, range_m, position_m, flags, state, self._errors["objects"], EXPLAINING | Flag.NO_TERRAIN)
        rough_m = np.where(np.isfinite(range_m), range_m, by_size.depth_m)
        scale = self._sizes.image_scale(camera) if view is None else None
        return RangedTracks(tracks, ranges, velocity, heading_deg, _proximity(rough_m, seen), scale)

    def range_points(self, pixels: Floats, tracks: Tracks, state: TerrainState, size: tuple[int, int], refine: Refiner | None = None) -> Ranges:
        """To the first surface behind each pixel. `refine` may improve on the landmarks' planes."""
        camera, view = state.camera, state.viewpoint
        inside = ((pixels[:, None] >= tracks.boxes[:, :2]) & (pixels[:, None] <= tracks.boxes[:, 2:])).all(axis=2)
        lift_m = (inside * self._lifts(tracks)[0]).max(axis=1, initial=0)
        rays = state.lens.corrected(camera.rays(pixels)) if camera else np.full((len(pixels), 3), np.nan)
        cues = [self._sizes.from_vehicles(state, rays, lift_m).unless(np.full(len(pixels), bool(state.flags & Flag.NO_MOUNT)))]
        if view is not None:
            cues = self._ground_cues(state, view, rays, lift_m, None, refine)
            # What stands on the ground is in the landmarks alone, so other cues only fill gaps.
            cues[1:] = [each.unless(cues[0].sigma < 0.5) for each in cues[1:]]
        outside = ((pixels < 0) | (pixels > size)).any(axis=1)
        cue = fuse([each.unless(outside) for each in cues])
        offset_m = rays * cue.depth_m[:, None]
        position_m = view.position_m + offset_m @ view.world_from_camera.T if view else offset_m * np.nan
        return judged(cue, np.linalg.norm(offset_m, axis=1), position_m, outside * int(Flag.NOT_IN_VIEW), state, self._errors["points"])

    def _lifts(self, tracks: Tracks) -> tuple[Floats, Bools]:
        """How high each object's middle is above its ground, and whether it flies instead."""
        kinds = [self._catalogue.classes.get(name) for name in tracks.classes.tolist()]
        airborne = np.array([bool(kind and kind.airborne) for kind in kinds], bool)
        return np.array([kind.height_m / 2 if kind else 0.0 for kind in kinds]) * ~airborne, airborne

    def _object_cue(
        self, tracks: Tracks, seen: Sightings, state: TerrainState, by_size: Cue, lift_m: Floats, airborne: Bools
    ) -> Cue:
        constant = self._sizes.measured_constant(tracks, seen)
        if state.camera is None:
            return fuse([constant])
        sizes = [by_size.unless(np.isfinite(constant.depth_m)), constant]
        if state.viewpoint is None:
            # The scale already holds each vehicle's own size, and a missing mount is to be mended.
            scale = self._sizes.from_vehicles(state, seen.rays, lift_m).unless(airborne)
            scale = scale.unless(scale.sigma > by_size.sigma)
            cues = [scale, *(each.unless(np.isfinite(scale.depth_m)) for each in sizes)]
            return fuse([each.unless(~airborne & bool(state.flags & Flag.NO_MOUNT)) for each in cues])
        ground = self._ground_cues(state, state.viewpoint, seen.rays, lift_m, by_size)
        if self._known_up_m is None:
            ground[-1] = ground[-1].unless(ground[0].sigma < 0.15)
        cue = fuse([*(each.unless(airborne) for each in ground), *sizes], witnesses=("size", "dem"))
        # The true centre of a box cut by the image's edge lies farther out, by up to its size.
        sine = (-unit(seen.rays) @ state.viewpoint.world_from_camera[2]).clip(0.1, 1)
        astray = (0.25 * seen.cut_off + _BOX_JITTER) * seen.extent.max(axis=1) * np.sqrt(1.05 - sine**2) / sine
        return Cue(**vars(cue) | {"local": np.hypot(cue.local, astray * (cue.source != "size"))})

    def _ground_cues(
        self, state: TerrainState, view: Viewpoint, rays: Floats, lift_m: Floats, by_size: Cue | None, refine: Refiner | None = None
    ) -> list[Cue]:
        """Landmarks first and level ground last. `by_size` is given for objects."""
        outside = np.isnan(rays[:, 0])
        rays = np.nan_to_num(rays)
        cues = [Cue.of("terrain", np.full(len(rays), np.nan), 0.0, 0.0)]
        if len(rays) and len(state.landmarks) >= NEIGHBOURS:
            surface = Surface(state.landmarks, view)
            patches = surface.at(rays, True, (by_size.depth_m, by_size.sigma)) if by_size else surface.at(rays)
            if refine:  # an object may move, so a pixel on one cannot be matched
                bare = lift_m == 0
                for column, refined in zip(vars(patches).values(), vars(refine(rays[bare], patches[bare])).values(), strict=True):
                    column[bare] = refined
            spread = _LIFT_SPREAD if by_size else _PIXEL_LIFT_SPREAD
            cues[0] = ground_cues.from_landmarks(state, view, surface, rays, patches, lift_m, spread)
        if self._elevation and state.anchor and len(rays):
            cues.append(self._elevation(state, view, state.anchor, rays, lift_m))
        cues.append(ground_cues.from_level_ground(state, view, rays, lift_m, self._known_up_m))
        return [each.unless(outside) for each in cues]


def _measurements(tracks: Tracks, seen: Sightings, cue: Cue, position_m: Floats, view: Viewpoint, state: TerrainState) -> Measurements:
    offset_m = position_m - view.position_m
    angle = np.hypot(0.7 * seen.pixel, (_BOX_JITTER + 0.3 * seen.cut_off) * seen.extent.max(axis=1))
    angle *= 1 + 2 * tracks.coasting
    if not len(state.landmarks):  # the pose is navigation's own, and shakes with it
        angle = np.hypot(angle, view.tilt_sigma / 2)
    along = np.hypot(cue.local, angle / (-unit(offset_m)[:, 2]).clip(0.15))[:, None] * offset_m
    covariance = along[:, :, None] * along[:, None] + (angle * cue.depth_m)[:, None, None] ** 2 * np.eye(3)
    agility = np.where(tracks.classes == "person", _AGILITY_ON_FOOT, _AGILITY)
    return Measurements(tracks.ids, cue.source, position_m, covariance, agility)


def _proximity(rough_m: Floats, seen: Sightings) -> Names:
    """A class of unknown size is taken to be two metres across."""
    rough_m = np.where(np.isfinite(rough_m), rough_m, 2 / seen.extent.max(axis=1))
    return np.array(["near", "medium", "far"])[np.digitize(rough_m, (_NEAR_M, _FAR_M))]
