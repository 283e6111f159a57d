"""Decides which cues apply to an object or a pixel, and fuses them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.common.flags import Flag
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.ranging import ground_cues
from aerial_track_range.ranging.config import Boxes, Cues
from aerial_track_range.ranging.cue import Cue, fuse
from aerial_track_range.ranging.elevation_cue import Elevation, ElevationCue
from aerial_track_range.ranging.known_size import BoxObservations
from aerial_track_range.ranging.size_cues import SizeCues
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.config import Ground
from aerial_track_range.terrain.state import TerrainState, Viewpoint
from aerial_track_range.terrain.surface import Patches, Surface
from aerial_track_range.tracking.tracks import Tracks

Refiner = Callable[[Floats, Patches], Patches]


class CueSelector:
    """`lift_m` is always how far above the ground the ray is to end."""

    def __init__(self, settings: Settings, elevation: Elevation | None) -> None:
        self.sizes = SizeCues(settings.catalogue())
        self._known_up_m = settings.ground_up_m
        self._elevation = ElevationCue(elevation, settings.dem_offset_m) if elevation else None

    def for_objects(
        self,
        tracks: Tracks,
        observed: BoxObservations,
        state: TerrainState,
        by_size: Cue,
        lift_m: Floats,
        airborne: Bools,
    ) -> Cue:
        constant, view = self.sizes.measured_constant(tracks, observed), state.viewpoint
        if state.camera is None:
            return fuse([constant])
        sizes = [by_size.unless(np.isfinite(constant.depth_m)), constant]
        if view is None:
            # The scale already holds each vehicle's own size, so only the surer one is used.
            scale = self.sizes.from_vehicles(state, observed.rays, lift_m).unless(airborne)
            scale = scale.unless(scale.sigma > by_size.sigma)
            cues = [scale, *(each.unless(np.isfinite(scale.depth_m)) for each in sizes)]
            return fuse([each.unless(~airborne & _unmounted(state)) for each in cues])

        def find(surface: Surface, rays: Floats) -> Patches:
            return surface.at(rays, ground=True, expected=(by_size.depth_m, by_size.sigma))

        spread = np.where(np.isfinite(by_size.depth_m), Cues.lift_sigma, Cues.loose_lift_sigma)
        ground = self._on_ground(state, view, observed.rays, lift_m, spread, find)
        if self._known_up_m is None:
            ground[-1] = ground[-1].unless(ground[0].sigma < Cues.mapped_sigma)
        cue = fuse([*(each.unless(airborne) for each in ground), *sizes], witnesses=("size", "dem"))
        # An error in the box's centre moves the place where its ray meets the ground.
        sine = (-unit(observed.rays) @ view.world_from_camera[2]).clip(Ground.grazing_sine, 1)
        angle = (Boxes.cut_off * observed.cut_off + Boxes.centre) * observed.extent.max(axis=1)
        cotangent = np.hypot(np.sqrt(1 - sine**2), Cues.unknown_slope) / sine
        astray = angle * cotangent * (cue.source != "size")
        return replace(cue, local=np.hypot(cue.local, astray))

    def for_pixels(
        self, rays: Floats, state: TerrainState, lift_m: Floats, refine: Refiner | None
    ) -> Cue:
        if state.viewpoint is None:
            scale = self.sizes.from_vehicles(state, rays, lift_m)
            return fuse([scale.unless(np.full(len(rays), _unmounted(state)))])

        def find(surface: Surface, rays: Floats) -> Patches:
            patches = surface.at(rays)
            if refine:  # an object may move, so a pixel on one cannot be matched
                bare = lift_m == 0
                patches[bare] = refine(rays[bare], patches[bare])
            return patches

        mapped, *others = self._on_ground(
            state, state.viewpoint, rays, lift_m, Cues.loose_lift_sigma, find
        )
        # What stands on the ground is in the landmarks alone, so other cues only fill gaps.
        return fuse([mapped, *(each.unless(mapped.sigma < 0.5) for each in others)])

    def _on_ground(
        self,
        state: TerrainState,
        view: Viewpoint,
        rays: Floats,
        lift_m: Floats,
        spread: Floats | float,
        find: Callable[[Surface, Floats], Patches],
    ) -> list[Cue]:
        """Landmarks first and level ground last."""
        unmodelled = np.isnan(rays[:, 0])
        rays = np.nan_to_num(rays)
        cues = [Cue.of("terrain", np.full(len(rays), np.nan), 0.0, 0.0)]
        if len(rays) and len(state.landmarks) >= Ground.neighbours:
            surface = Surface(state.landmarks, view)
            patches = find(surface, rays)
            cues[0] = ground_cues.from_landmarks(
                state, view, surface, rays, patches, lift_m, spread
            )
        if self._elevation and state.anchor and len(rays):
            cues.append(self._elevation(state, view, state.anchor, rays, lift_m))
        cues.append(ground_cues.from_level_ground(state, view, rays, lift_m, self._known_up_m))
        return [each.unless(unmodelled) for each in cues]


def _unmounted(state: TerrainState) -> bool:
    """A missing mount is a fault of set-up, which rough ranges from size would only hide."""
    return Flag.NO_MOUNT in state.flags
