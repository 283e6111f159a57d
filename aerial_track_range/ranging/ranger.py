"""The ranging stage: tracks and terrain in, ranged tracks out."""

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Names
from aerial_track_range.common.flags import Flag
from aerial_track_range.geometry.boxes import holds
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import UP
from aerial_track_range.ranging.confidence import Confidence, size_evidence
from aerial_track_range.ranging.config import Cues
from aerial_track_range.ranging.cue_selection import CueSelector, Refiner
from aerial_track_range.ranging.elevation_cue import Elevation
from aerial_track_range.ranging.error_model import ErrorModel
from aerial_track_range.ranging.known_size import BoxObservations
from aerial_track_range.ranging.object_motion import ObjectMotion
from aerial_track_range.ranging.ranges import EXPLAINING, RangedTracks, Ranges, with_intervals
from aerial_track_range.ranging.size_cues import observe_boxes
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks

# The limits of `proximity`, as docs/outputs.md gives them.
_NEAR_M, _FAR_M = 20.0, 60.0
# A survey's next strip passes an object again within minutes.
_PHOTO_MEMORY_S = 600.0
# An object stands on the ground, so a well-known ground height is enough to trust its range.
_EXCUSED_FOR_OBJECTS = EXPLAINING | Flag.NO_TERRAIN


class Ranger:
    """Across `photos` no speed is estimated, since a moving object cannot be followed."""

    def __init__(
        self,
        settings: Settings,
        error_models: dict[str, ErrorModel],
        elevation: Elevation | None = None,
        photos: bool = False,
    ) -> None:
        self._settings, self._catalogue, self.photos = settings, settings.catalogue(), photos
        self._errors, self._elevation = error_models, elevation
        self.reset()

    def reset(self) -> None:
        self._cues, self._motion = CueSelector(self._settings, self._elevation), ObjectMotion()
        memory_s = _PHOTO_MEMORY_S if self.photos else self._settings.track_memory_s
        self._confidence = Confidence(memory_s + self._settings.lock_memory_s)

    def range_tracks(
        self, stamp_ns: int, tracks: Tracks, state: TerrainState, size: tuple[int, int]
    ) -> RangedTracks:
        """`size` is the image's width and height."""
        camera, view = state.camera or Camera.usual(*size), state.viewpoint
        observed = observe_boxes(tracks, camera, state)
        lift_m, airborne = self._lifts(tracks)
        by_size = self._cues.sizes.own_size(stamp_ns, tracks, observed, state)
        cue = self._cues.for_objects(tracks, observed, state, by_size, lift_m, airborne)

        offset_m = observed.rays * cue.depth_m[:, None]
        position_m, velocity = np.full((2, len(tracks), 3), np.nan)
        heading_deg = np.full(len(tracks), np.nan)
        if view is not None:
            offset_m = offset_m @ view.world_from_camera.T - lift_m[:, None] * UP
            position_m = view.position_m + offset_m
            if not self.photos:
                moving = self._motion.update(stamp_ns, tracks, observed, cue, offset_m, state, view)
                position_m, velocity, heading_deg = moving

        range_m = np.linalg.norm(offset_m, axis=1)
        flags = tracks.coasting * int(Flag.COASTING) | observed.cut_off * int(Flag.CUT_OFF)
        flags |= ((cue.source == "size") & ~airborne & (view is not None)) * int(Flag.NO_TERRAIN)
        model = self._errors["objects"]
        ranges = with_intervals(cue, range_m, position_m, flags, state, model, _EXCUSED_FOR_OBJECTS)
        rough_m = np.where(np.isfinite(range_m), range_m, by_size.depth_m)
        scale = self._cues.sizes.image_scale(camera) if view is None else None
        moving_mps = np.where(np.isfinite(heading_deg), np.hypot(*velocity[:, :2].T), np.nan)
        # A range that came from the object's own size says nothing about that size.
        depth_m = np.where((cue.source == "size") | (view is None), np.nan, cue.depth_m)
        size_fit = size_evidence(
            observed, depth_m, cue.sigma, -offset_m[:, 2] / range_m, self._catalogue
        )
        confidence = self._confidence.update(stamp_ns, tracks, size_fit, moving_mps)
        proximity = _proximity(rough_m, observed)
        return RangedTracks(tracks, ranges, velocity, heading_deg, proximity, scale, confidence)

    def range_points(
        self,
        pixels: Floats,
        tracks: Tracks,
        state: TerrainState,
        size: tuple[int, int],
        refine: Refiner | None = None,
    ) -> Ranges:
        """To the first surface behind each pixel. `refine` may improve on the landmarks' planes."""
        outside = ~holds(np.array([0, 0, *size]), pixels)
        rays, position_m = np.full((2, len(pixels), 3), np.nan)
        if state.camera is not None:
            rays[~outside] = state.lens.corrected(state.camera.rays(pixels[~outside]))
        on_object = holds(tracks.boxes, pixels[:, None])
        lift_m = (on_object * self._lifts(tracks)[0]).max(axis=1, initial=0)
        cue = self._cues.for_pixels(rays, state, lift_m, refine)
        offset_m = rays * cue.depth_m[:, None]
        if view := state.viewpoint:
            position_m = view.position_m + offset_m @ view.world_from_camera.T
        range_m, flags = np.linalg.norm(offset_m, axis=1), outside * int(Flag.NOT_IN_VIEW)
        return with_intervals(cue, range_m, position_m, flags, state, self._errors["points"])

    def _lifts(self, tracks: Tracks) -> tuple[Floats, Bools]:
        """How high each object's middle is above its ground, and whether it flies instead."""
        kinds = [self._catalogue.classes.get(name) for name in tracks.classes.tolist()]
        airborne = np.array([bool(kind and kind.airborne) for kind in kinds], bool)
        lift_m = np.array([kind.height_m if kind else Cues.unknown_height_m for kind in kinds]) / 2
        return lift_m * ~airborne, airborne


def _proximity(rough_m: Floats, observed: BoxObservations) -> Names:
    """A class of unknown size is taken to be two metres across."""
    rough_m = np.where(np.isfinite(rough_m), rough_m, 2 / observed.extent.max(axis=1))
    return np.array(["near", "medium", "far"])[np.digitize(rough_m, (_NEAR_M, _FAR_M))]
