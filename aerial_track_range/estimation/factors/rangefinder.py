"""A rangefinder whose beam ends on mapped ground, which gives the scale.

At keyframe i the beam ends at a distance L along the unit vector u from the camera. On a plane,
inverse distance along u is linear in the bearing, so it is interpolated from the landmarks j around
the beam, with least-squares weights w_j:

    L sum_j w_j rho_j / z_j = 1,    z_j = (R_i u) . (R_h b_j + rho_j (p_h - p_i)).

The returns share most of their error, so they are averaged into one residual. Neighbours and
weights are chosen from a solution without this factor, as in point-to-plane registration (Chen and
Medioni, 1992). The factor is left out if its innovation against that solution fails the gate.
"""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.common.statistics import GATE_SIGMAS, quadrature
from aerial_track_range.estimation.factors.factor import Dense
from aerial_track_range.estimation.observations import Observations
from aerial_track_range.estimation.solution import Solution
from aerial_track_range.estimation.state import State, lens_of
from aerial_track_range.estimation.window import Window
from aerial_track_range.geometry.rotations import rotate
from aerial_track_range.navigation.readings import rangefinder_sigma
from aerial_track_range.terrain.config import Ground


@dataclass(frozen=True)
class RangefinderFactor:
    """One row for each neighbour of each return. `weights` are w_j L, averaged over the returns."""

    observations: Observations
    keyframes: Ints
    features: Ints
    directions: Floats
    weights: Floats
    sigma: float

    @classmethod
    def associate(
        cls, window: Window, observations: Observations, solution: Solution, aim_sigma: float
    ) -> "RangefinderFactor | None":
        """`aim_sigma` is the error of the beam's direction against the camera."""
        nav, poses, good = window.nav_poses, solution.poses, np.flatnonzero(solution.depths.good)
        ends_m = [
            np.full(3, np.nan) if (end := v.rangefinder_m) is None else end for v in window.views
        ]
        beams_m = rotate(nav.world_from_camera.swapaxes(1, 2), ends_m - nav.position_m)
        keyframes = np.flatnonzero(np.isfinite(beams_m[:, 0] + nav.attitude_sigma))
        if not len(keyframes) or np.isinf(solution.scale_sigma):
            return None
        length_m = np.linalg.norm(beams_m[keyframes], axis=1, keepdims=True).clip(1e-3)
        directions = beams_m[keyframes] / length_m
        axes = rotate(poses.world_from_camera[keyframes], directions)[:, None]
        offsets_m = solution.depths.position_m[good] - poses.position_m[keyframes, None]
        along_m = (offsets_m * axes).sum(axis=2, keepdims=True).clip(1e-3)
        bearings = offsets_m / along_m - axes
        apart = np.linalg.norm(bearings, axis=2)
        near = apart.argsort(axis=1)[:, : Ground.neighbours // 2]
        rows = np.arange(len(near))[:, None]

        ratios = length_m / along_m[rows, near, 0]
        basis = np.dstack([np.ones_like(ratios), bearings[rows, near]])
        solver = np.linalg.pinv(basis, 1e-6)
        fit = rotate(solver, ratios)
        aim = np.hypot(aim_sigma, nav.attitude_sigma[keyframes]) * np.linalg.norm(
            fit[:, 1:], axis=1
        )
        local = np.hypot(2 * (ratios - rotate(basis, fit)).std(axis=1), aim) + 1e-6
        # The landmarks must surround the beam, and it must not have ended on a car or in a tree.
        usable = (apart[rows, near].mean(axis=1) < Ground.wide_gap) & (abs(solver[:, 0]).sum(1) < 2)
        if not usable.any():
            return None
        own = rangefinder_sigma(float(np.median(length_m)))
        middle = np.sort(fit[usable, 0])[usable.sum() // 2]
        share = usable * (abs(fit[:, 0] - middle) < GATE_SIGMAS * np.hypot(local, own)) / local**2
        share /= share.sum()
        sigma = quadrature(share @ local, own)
        if abs(share @ fit[:, 0] - 1) > GATE_SIGMAS * quadrature(sigma, solution.scale_sigma):
            return None
        each = rows.repeat(near.shape[1])
        weights = (share[:, None] * solver[:, 0] * length_m).ravel()
        features = good[near].ravel()
        return cls(observations, keyframes[each], features, directions[each], weights, sigma)

    def linearise(self, state: State) -> Dense:
        observed, features = self.observations, self.features
        attitudes = state.poses.world_from_camera
        hosts, rho = observed.host[features], state.inverse_depths[features, None]
        axes = rotate(attitudes[self.keyframes], self.directions)
        rays = observed.world_rays(state)[features]
        points = rays + rho * state.offsets_m[hosts]
        z = (axes * (points - rho * state.offsets_m[self.keyframes])).sum(axis=1, keepdims=True)
        terms = self.weights[:, None] / z / self.sigma

        by_z, by_poses = -terms * rho / z, np.zeros((len(state.poses), 6))
        by_host = by_z * np.hstack([rho * axes, np.cross(points, axes)])
        np.add.at(by_poses, hosts, by_host)
        np.subtract.at(by_poses, self.keyframes, by_host)
        outward = by_z * (axes * (rays - attitudes[hosts, :, 2])).sum(axis=1, keepdims=True)
        by_radial = lens_of(state.calibration).gain(observed.host_rays[features])[1]
        by_depths = (terms / z * axes * rays).sum(axis=1)
        jacobians = {
            "poses": by_poses.reshape(1, -1),
            "focal": -outward.sum(keepdims=True),
            "radial": outward.T @ by_radial,
            "inverse_depths": np.bincount(features, by_depths, len(observed.ids))[None],
        }
        return Dense((terms * rho).sum(axis=0) - 1 / self.sigma, jacobians)
