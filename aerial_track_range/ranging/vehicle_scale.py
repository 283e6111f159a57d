"""The scale of the scene from the vehicles in it, for when there is no usable position.

The ground is taken as a plane under a camera of unknown tilt. For each tilt, every vehicle's size
implies a camera height; the tilts and heights on which the vehicles agree are the answer.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.ranging.known_size import BoxObservations, SizeFit, blend, level_camera_ups

_DOWN_DEG = np.arange(10.0, 91.0, 5.0)
UPS = level_camera_ups(_DOWN_DEG)
# Straight down is a setting of its own on every gimbal.
TILT_PRIOR = np.where(_DOWN_DEG == 90, 4.0, 1.0)
_LOG_HEIGHTS = np.linspace(-0.9, 0.9, 61)
# False boxes come in all sizes: this is their density in log size.
_FALSE_DENSITY = 0.25
# The ground departs from the plane by this share of the height, and more away from the centre.
_UNEVEN_GROUND, _SLOPE = 0.04, 0.2
# Regional fleets and a detector's habits differ from the priors in ways that no count removes.
_FLEET_SIGMA = 0.08
_DRIFT_PER_S, _TURN_PER_S = 0.06, 0.15
_SMOOTHING_S = 0.7
_WORST_SIGMA = 0.6


@dataclass(frozen=True)
class Scale:
    """The depth of the ground at the image's centre, and its relative sigma."""

    depth_m: float
    sigma: float
    vehicles: int


class VehicleScale:
    """Holds the last estimate, with growing uncertainty, while no vehicle is in view."""

    def __init__(self) -> None:
        self._stamp_ns: int | None = None
        self._log_height, self._variance = np.zeros(len(UPS)), np.full(len(UPS), np.inf)
        self._evidence = np.zeros(len(UPS))
        self._vehicles = 0

    def update(self, stamp_ns: int, observed: BoxObservations, fit: SizeFit) -> None:
        """`observed` are whole vehicles, and `fit` their sizes at each of UPS."""
        elapsed_s = 0.0 if self._stamp_ns is None else (stamp_ns - self._stamp_ns) / NS
        self._stamp_ns, self._vehicles = stamp_ns, len(observed)
        self._variance = self._variance + _DRIFT_PER_S**2 * elapsed_s
        self._evidence *= np.exp(-_TURN_PER_S * elapsed_s)
        if not len(observed):
            return
        drop = -(observed.rays @ UPS.T)
        heights = fit.log_depth + np.log(drop.clip(0.01))
        centre = np.median(heights, axis=0)
        uneven = np.hypot(_UNEVEN_GROUND, _SLOPE * np.hypot(*observed.rays.T[:2]))[:, None]
        sigma = np.hypot(fit.sigma, uneven / drop.clip(0.2, 1))[..., None]
        off = (heights[..., None] - centre[:, None] - _LOG_HEIGHTS) / sigma
        real = observed.scores.clip(0.05, 0.98)[:, None, None]
        shape = fit.likelihood * (drop > 0.02) / fit.likelihood.max(axis=1, keepdims=True)
        each = (
            real * shape[..., None] * np.exp(-(off**2) / 2) / (2.5 * sigma)
            + (1 - real) * _FALSE_DENSITY
        )
        joint = np.log(each).sum(axis=0)
        evidence = logsumexp(joint, axis=1)
        weight = np.exp(joint - evidence[:, None])
        mean = weight @ _LOG_HEIGHTS
        variance = (weight * (_LOG_HEIGHTS - mean[:, None]) ** 2).sum(axis=1) + 1e-4
        variance += np.prod(1 - real) ** 2  # if every box is false, nothing is known

        # The same vehicles come back in every frame, so time smooths but does not add evidence.
        share = -np.expm1(-elapsed_s / _SMOOTHING_S) if np.isfinite(self._variance).all() else 1.0
        share = share * np.minimum(2 / (1 + variance / self._variance), 1)
        share = np.maximum(share, 1 - variance / self._variance).clip(0, 1)
        self._log_height += share * (centre + mean - self._log_height)
        self._variance = np.minimum(self._variance, variance)
        self._evidence += float(np.mean(share)) * (evidence - evidence.max() - self._evidence)

    @property
    def tilt_weights(self) -> Floats:
        return TILT_PRIOR * np.exp(self._evidence - self._evidence.max())

    def depths(self, rays: Floats, lift_m: Floats) -> tuple[Floats, Floats]:
        """Depth and relative sigma; NaN before any vehicle, near the horizon, or when too old."""
        if not np.isfinite(self._variance).all():
            return np.full(len(rays), np.nan), np.ones(len(rays))
        drop = -(rays @ UPS.T)
        height_m = (np.exp(self._log_height) - lift_m[:, None]).clip(0.1)
        sigma = np.sqrt(
            self._variance + _FLEET_SIGMA**2 + (0.6 * _UNEVEN_GROUND / drop.clip(0.03, 1)) ** 2
        )
        depth_m, sigma = blend(np.log(height_m / drop.clip(0.03)), sigma, self.tilt_weights)
        return np.where(sigma < _WORST_SIGMA, depth_m, np.nan), sigma

    @property
    def scale(self) -> Scale | None:
        depth_m, sigma = self.depths(np.array([[0.0, 0.0, 1.0]]), np.zeros(1))
        return (
            Scale(float(depth_m[0]), float(sigma[0]), self._vehicles)
            if np.isfinite(depth_m[0])
            else None
        )
