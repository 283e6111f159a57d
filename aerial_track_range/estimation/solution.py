"""What an adjustment found, and how well."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Rows
from aerial_track_range.estimation.bundle_adjustment import Optimum
from aerial_track_range.estimation.config import Integrity, Keyframes, Noise
from aerial_track_range.estimation.factors.reprojection import Reprojections, dot
from aerial_track_range.estimation.gaussian import Gaussian
from aerial_track_range.estimation.state import CALIBRATION_SIZE
from aerial_track_range.terrain.state import Poses


@dataclass(frozen=True)
class Depths(Rows):
    """One row a feature, by ascending id, as in `Observations`.

    `noise` is the standard deviation of its inverse depth, and `error_px` how badly it fits.
    """

    ids: Ints
    host: Ints
    views: Ints
    inverse_depth: Floats
    noise: Floats
    error_px: Floats
    position_m: Floats

    @classmethod
    def of(cls, optimum: Optimum, reprojections: Reprojections) -> "Depths":
        """A feature's errors drift together, so only its longest baseline counts."""
        state, observed = optimum.state, reprojections.observations
        error, by_depth = reprojections.rows[..., -1], reprojections.jacobian_depth
        squared = np.where(reprojections.weights > 0, dot(error, error), 1e6)  # else it is behind
        error_px = np.sqrt(observed.total(squared) / (observed.views - 1))
        leverage, rho = np.full(len(error_px), 1e-12), state.inverse_depths
        np.maximum.at(leverage, observed.feature, dot(by_depth, by_depth))
        noise = np.hypot(max(np.median(error_px), Noise.least_px), error_px) / np.sqrt(leverage)
        offsets_m = observed.world_rays(state) / rho.clip(1e-5)[:, None]
        position_m = state.poses.position_m[observed.host] + offsets_m
        return cls(observed.ids, observed.host, observed.views, rho, noise, error_px, position_m)

    @cached_property
    def sigma(self) -> Floats:
        return self.noise / self.inverse_depth.clip(1e-9)

    @cached_property
    def inliers(self) -> Bools:
        limit_px = Noise.outlier_medians * float(np.median(self.error_px))
        return self.error_px < max(limit_px, Integrity.worst_error_px)

    @property
    def good(self) -> Bools:
        return self.inliers & (self.sigma < Keyframes.good_sigma)

    @property
    def usable(self) -> Bools:
        return self.inliers & (self.sigma < Keyframes.worst_sigma)


@dataclass(frozen=True)
class ReducedChi2:
    """Mean squared whitened residuals: about 1 where navigation is as good as its grade."""

    position: float
    attitude: float


@dataclass(frozen=True)
class Solution:
    """`covariance` is the calibration's, and `evidence` what this window adds to its prior.

    `scale_sigma` is the relative error that all depths share, and infinite without depths.
    `scale_gain` is how the log of the depths follows each term of the calibration.
    `attitude_sigma` is the last pose's about east, north and up.
    """

    poses: Poses
    calibration: Floats
    covariance: Floats
    evidence: Gaussian
    depths: Depths
    error_px: float
    chi2: ReducedChi2
    scale_sigma: float
    scale_gain: Floats
    attitude_sigma: Floats

    @classmethod
    def of(cls, optimum: Optimum, depths: Depths, prior: Gaussian, chi2: ReducedChi2) -> "Solution":
        """The scale is the mean log depth of the good features, which is linear in the step."""
        covariance, own, good = optimum.covariance, slice(CALIBRATION_SIZE), depths.good
        scale_sigma, scale_gain = np.inf, np.zeros(CALIBRATION_SIZE)
        if good.sum() >= Keyframes.least_features:
            jacobian = -(1 / depths.inverse_depth[good]) @ optimum.depth_gain[good] / good.sum()
            scale_sigma = float(np.sqrt(jacobian @ covariance @ jacobian))
            scale_gain = jacobian @ covariance[:, own] / np.diag(covariance)[own]
        return cls(
            optimum.state.poses,
            optimum.state.calibration,
            covariance[own, own],
            optimum.posterior.plus(prior, -1),
            depths,
            float(np.median(depths.error_px)),
            chi2,
            scale_sigma,
            scale_gain,
            np.sqrt(np.diag(covariance)[-3:]),
        )
