"""The slope and roughness of the ground in the zone, where the terrain is known well enough."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.boxes import holds
from aerial_track_range.terrain.state import TerrainState

_LEAST_LANDMARKS, _WORST_HEIGHT_SIGMA_M, _WORST_SLOPE_SIGMA_DEG = 12, 0.5, 3.0
# A feature that slides along an edge, or sways with the grass, is placed metres off the ground. So
# the worst twentieth is dropped, twice, and only scatter beyond twice the sigma counts.
_ROUNDS, _KEPT_SHARE, _SIGMAS = 3, 0.95, 2.0


@dataclass(frozen=True)
class Relief:
    """`roughness_m` is the scatter about a plane, beyond what the landmarks' errors explain."""

    slope_deg: float = np.nan
    roughness_m: float = np.nan


def relief(state: TerrainState, zone: Floats) -> Relief:
    """A plane by weighted least squares, without the landmarks that fit it worst."""
    view, landmarks = state.viewpoint, state.landmarks
    if view is None or state.camera is None or state.flags or state.scale_sigma > 0.2:
        return Relief()
    offsets_m = landmarks.position_m - view.position_m
    sigma_m = landmarks.sigma * abs(offsets_m[:, 2])
    inside = holds(zone, state.pixels(landmarks.position_m))
    used = inside & landmarks.in_sight & (sigma_m < _WORST_HEIGHT_SIGMA_M)
    if used.sum() < _LEAST_LANDMARKS:
        return Relief()
    points_m, sigma_m = offsets_m[used], sigma_m[used]
    kept = np.arange(len(points_m))
    for _ in range(_ROUNDS):
        weights = sigma_m[kept] ** -2 / np.sum(sigma_m[kept] ** -2)
        centred = (points_m[kept] - weights @ points_m[kept]) * np.sqrt(weights)[:, None]
        gradient, _, _, spans_m = np.linalg.lstsq(centred[:, :2], centred[:, 2], rcond=None)
        squares = (centred[:, 2] - centred[:, :2] @ gradient) ** 2
        noise = weights @ sigma_m[kept] ** 2
        kept = kept[np.argsort(squares)[: int(_KEPT_SHARE * len(kept))]]
    slope_sigma = np.sqrt(max(squares.sum(), noise) / len(squares)) / spans_m.min()
    sure = np.degrees(slope_sigma) < _WORST_SLOPE_SIGMA_DEG
    slope_deg = np.degrees(np.arctan(np.hypot(*gradient))) if sure else np.nan
    return Relief(float(slope_deg), float(np.sqrt(max(squares.sum() - _SIGMAS**2 * noise, 0))))
