"""The slope and roughness of the ground in the zone, where the terrain is known well enough."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.boxes import holds
from aerial_track_range.terrain.state import TerrainState

_LEAST_LANDMARKS, _WORST_HEIGHT_SIGMA_M, _WORST_SLOPE_SIGMA_DEG = 12, 0.5, 3.0


@dataclass(frozen=True)
class Relief:
    """`roughness_m` is the scatter about a plane, beyond what the landmarks' errors explain."""

    slope_deg: float = np.nan
    roughness_m: float = np.nan


def relief(state: TerrainState, zone: Floats) -> Relief:
    view, landmarks = state.viewpoint, state.landmarks
    if view is None or state.camera is None or state.flags or state.scale_sigma > 0.2:
        return Relief()
    offsets_m = landmarks.position_m - view.position_m
    sigma_m = landmarks.sigma * abs(offsets_m[:, 2])
    inside = holds(zone, state.pixels(landmarks.position_m))
    used = inside & landmarks.in_sight & (sigma_m < _WORST_HEIGHT_SIGMA_M)
    if used.sum() < _LEAST_LANDMARKS:
        return Relief()
    points_m = offsets_m[used] - offsets_m[used].mean(axis=0)
    gradient, _, _, spans_m = np.linalg.lstsq(points_m[:, :2], points_m[:, 2], rcond=None)
    scatter = np.mean((points_m[:, 2] - points_m[:, :2] @ gradient) ** 2)
    noise = np.mean(sigma_m[used] ** 2)
    sure = np.degrees(np.sqrt(max(scatter, noise))) < _WORST_SLOPE_SIGMA_DEG * spans_m.min()
    slope_deg = np.degrees(np.arctan(np.hypot(*gradient))) if sure else np.nan
    return Relief(float(slope_deg), float(np.sqrt(max(scatter - 2 * noise, 0))))
