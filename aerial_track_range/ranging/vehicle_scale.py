"""The scale of the scene from the vehicles in it, for when there is no usable position.

The ground is taken as a plane under a camera of unknown tilt. For each tilt, every vehicle's size
implies a camera height; the tilts and heights on which the vehicles agree are the answer.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.ranging.config import Boxes, Cues, Scale
from aerial_track_range.ranging.known_size import BoxObservations, SizeFit, blend, level_camera_ups
from aerial_track_range.terrain.config import Ground

_DOWN_DEG = np.arange(10.0, 91.0, 5.0)
UPS = level_camera_ups(_DOWN_DEG)
# Straight down is a setting of its own on every gimbal.
TILT_PRIOR = np.where(_DOWN_DEG == 90, 4.0, 1.0)
_LOG_HEIGHTS = np.linspace(-1, 1, 67)


@dataclass(frozen=True)
class CentreDepth:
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
        self._variance = self._variance + Scale.drift**2 * elapsed_s
        self._evidence *= np.exp(-Scale.tilting * elapsed_s)
        if not len(observed):
            return
        drop = -(observed.rays @ UPS.T)
        heights = fit.log_depth + np.log(drop.clip(Cues.lowest_sine))
        centre = np.median(heights, axis=0)
        uneven = np.hypot(Scale.uneven, Cues.unknown_slope * np.hypot(*observed.rays.T[:2]))[
            :, None
        ]
        sigma = np.hypot(fit.sigma, uneven / drop.clip(Ground.grazing_sine, 1))[..., None]
        off = (heights[..., None] - centre[:, None] - _LOG_HEIGHTS) / sigma
        real = observed.scores.clip(max=0.98)[:, None, None]
        shape = (
            fit.likelihood * (drop > Cues.lowest_sine) / fit.likelihood.max(axis=1, keepdims=True)
        )
        each = (
            real * shape[..., None] * np.exp(-(off**2) / 2) / (np.sqrt(2 * np.pi) * sigma)
            + (1 - real) * Scale.false_density
        )
        joint = np.log(each).sum(axis=0)
        evidence = logsumexp(joint, axis=1)
        weight = np.exp(joint - evidence[:, None])
        mean = weight @ _LOG_HEIGHTS
        variance = (weight * (_LOG_HEIGHTS - mean[:, None]) ** 2).sum(axis=1) + 1e-4
        variance += np.prod(1 - real) ** 2  # if every box is false, nothing is known

        # The same vehicles come back in every frame, so time smooths but does not add evidence.
        share = (
            -np.expm1(-elapsed_s / Scale.smoothing_s) if np.isfinite(self._variance).all() else 1.0
        )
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
        height_m = (np.exp(self._log_height) - lift_m[:, None]).clip(1e-6)
        sigma = np.sqrt(
            self._variance
            + Boxes.size_bias**2
            + (Scale.uneven / 2 / drop.clip(Cues.lowest_sine, 1)) ** 2
        )
        depth_m, sigma = blend(
            np.log(height_m / drop.clip(Cues.lowest_sine)), sigma, self.tilt_weights
        )
        return np.where(sigma < Cues.vaguest_sigma, depth_m, np.nan), sigma

    @property
    def scale(self) -> CentreDepth | None:
        depth_m, sigma = self.depths(np.array([[0.0, 0.0, 1.0]]), np.zeros(1))
        return (
            CentreDepth(float(depth_m[0]), float(sigma[0]), self._vehicles)
            if np.isfinite(depth_m[0])
            else None
        )
