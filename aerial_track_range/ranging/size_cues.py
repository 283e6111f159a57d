"""The cues that need no ground: an object's own size, and the scale that vehicles give."""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.classes import Catalogue, group_of
from aerial_track_range.common.statistics import NORMAL_90
from aerial_track_range.estimation.config import Noise
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.ranging.config import Boxes
from aerial_track_range.ranging.cue import Cue
from aerial_track_range.ranging.known_size import BoxObservations, blend, fit_sizes
from aerial_track_range.ranging.ranges import ImageScale
from aerial_track_range.ranging.vehicle_scale import UPS, VehicleScale
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks


def observe_boxes(tracks: Tracks, camera: Camera, state: TerrainState) -> BoxObservations:
    boxes = tracks.boxes
    middle, half = box_math.centres(boxes), box_math.sizes(boxes) / 2
    marks = middle[:, None] + half[:, None] * np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])
    rays = state.lens.corrected(camera.rays(marks))
    extent = np.column_stack([rays[:, 2, 0] - rays[:, 1, 0], rays[:, 4, 1] - rays[:, 3, 1]])
    margin = np.hstack([boxes[:, :2], (camera.width, camera.height) - boxes[:, 2:]])
    cut_off = (margin - np.maximum(2, Boxes.shape * np.tile(half, 2))).min(axis=1) < 0
    pixel = np.full(len(boxes), max(camera.width / 1000, 1) / camera.fx)
    return BoxObservations(
        rays[:, 0],
        extent.clip(1e-6),
        pixel,
        tracks.classes,
        tracks.scores,
        cut_off,
        tracks.edge_angle,
    )


class SizeCues:
    """Keeps the scale from vehicles up to date while there is no pose."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._vehicles = VehicleScale()

    def own_size(
        self, stamp_ns: int, tracks: Tracks, observed: BoxObservations, state: TerrainState
    ) -> Cue:
        """By `Camera.usual` where there is no calibration."""
        if state.viewpoint is not None:
            fit = fit_sizes(observed, state.viewpoint.world_from_camera[2:], self._catalogue)
            depth_m, sigma = np.exp(fit.log_depth[:, 0]), fit.sigma[:, 0]
        else:
            fit = fit_sizes(observed, UPS, self._catalogue)
            vehicle = np.array([group_of(name) == "vehicle" for name in tracks.classes], bool)
            rows = vehicle & ~observed.cut_off & ~tracks.coasting & np.isfinite(fit.log_depth[:, 0])
            self._vehicles.update(stamp_ns, observed[rows], fit[rows])
            depth_m, sigma = blend(
                fit.log_depth, fit.sigma, fit.likelihood * self._vehicles.tilt_weights
            )
        return Cue.of(
            "size",
            depth_m,
            np.hypot(_focal_sigma(state), Boxes.size_bias),
            sigma + Boxes.cut_off_size * observed.cut_off,
        )

    def measured_constant(self, tracks: Tracks, observed: BoxObservations) -> Cue:
        """Range times width in pixels is taken as constant for the class."""
        constants = np.array(
            [self._catalogue.constants.get(name, np.nan) for name in tracks.classes]
        )
        range_m = constants / box_math.sizes(tracks.boxes)[:, 0].clip(1)
        return Cue.of(
            "size",
            range_m / np.linalg.norm(observed.rays, axis=1),
            Boxes.width_only,
            Boxes.cut_off_size * observed.cut_off,
        )

    def from_vehicles(self, state: TerrainState, rays: Floats, lift_m: Floats) -> Cue:
        depth_m, sigma = self._vehicles.depths(rays, lift_m)
        return Cue.of("vehicle_scale", depth_m, np.hypot(sigma, _focal_sigma(state)), 0.0)

    def image_scale(self, camera: Camera) -> ImageScale | None:
        if (scale := self._vehicles.scale) is None:
            return None
        value, reach = scale.depth_m / camera.fx, float(np.exp(NORMAL_90 * scale.sigma))
        return ImageScale(value, value / reach, value * reach, scale.vehicles)


def _focal_sigma(state: TerrainState) -> float:
    return state.focal_sigma or Noise.nominal_focal
