"""A feature seen in its host view, predicted in another view.

A feature is its ray b in the host h, and an inverse depth rho (Civera, Davison and Montiel, 2008).
In homogeneous coordinates it is Y = R_h b + rho p_h, and the camera i sees it at

    x = project(R_i' (Y - rho p_i)).

The lens multiplies a measured ray u by a gain g(u), and b is corrected in the same way. The
residual is x / g(u) - u in pixels, under a Cauchy loss. The host's own pixel error is not modelled.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.estimation.config import Noise
from aerial_track_range.estimation.normal_equations import NormalEquations
from aerial_track_range.estimation.observations import Observations
from aerial_track_range.estimation.state import COLUMNS, FOCAL, RADIAL, State, lens_of
from aerial_track_range.geometry.rotations import rotate

# Depth along the axis, as a share of the depth in the host, below which a point counts as behind.
_NEAREST = 0.05
# In pixels per inverse metre. It keeps a depth without any parallax from running away.
_DAMPING = 0.5


@dataclass(frozen=True)
class Projection:
    """Where features should be, and the Jacobians of that: rows by 2 by the quantity's size."""

    xy: Floats
    jacobian_ray: Floats
    jacobian_pose: Floats
    jacobian_depth: Floats
    in_front: Bools


def project(
    world_rays: Floats, inverse_depth: Floats, host_m: Floats, viewer_m: Floats, viewer: Floats
) -> Projection:
    """`viewer` is `world_from_camera`; the poses may be one for all rows or one for each.

    Positions are from the pivot. `jacobian_pose` is the viewer's, and the host's is its negative.
    """
    rho, baseline = inverse_depth[:, None], host_m - viewer_m
    axes = np.swapaxes(viewer, -1, -2)
    in_camera = rotate(axes, world_rays + rho * baseline)
    depth = in_camera[:, 2:].clip(_NEAREST)
    xy = in_camera[:, :2] / depth
    g = (axes[..., :2, :] - xy[..., None] * axes[..., 2:, :]) / depth[..., None]
    y = (world_rays + rho * host_m)[:, None]
    jacobian_pose = np.empty((len(xy), 2, 6))
    jacobian_pose[..., :3] = -rho[..., None] * g
    for i in range(3):  # g x y, at a third of the time of np.cross
        jacobian_pose[..., 3 + i] = g[..., i - 2] * y[..., i - 1] - g[..., i - 1] * y[..., i - 2]
    return Projection(xy, g, jacobian_pose, rotate(g, baseline), in_camera[:, 2] > _NEAREST)


def cauchy_weights(squared_px: Floats) -> Floats:
    """Wide while everything is far off, and tight once most features fit."""
    usual = max(Noise.tracked_px**2 / 4, float(np.median(squared_px)))
    return 1 / (1 + squared_px / (Noise.cauchy_medians * usual))


@dataclass(frozen=True)
class Reprojections:
    """In pixels. `rows` holds the Jacobian of the viewer's pose, focal and radial, then the error.

    `weights` are the loss's, so that the step is one of iteratively reweighted least squares.
    """

    observations: Observations
    rows: Floats
    jacobian_depth: Floats
    weights: Floats

    @property
    def residual(self) -> Floats:
        return self.rows[..., -1].ravel() / Noise.adjusted_px

    def add_to(self, equations: NormalEquations) -> None:
        """The products are summed for each pair of views, and then spread over both poses."""
        observed, poses, lens = self.observations, COLUMNS["poses"], [FOCAL, RADIAL]
        root = np.sqrt(self.weights)[:, None] / Noise.adjusted_px
        rows, by_depth = self.rows * root[..., None], self.jacobian_depth * root
        count = len(equations.gradient[poses]) // 6

        pairs = np.zeros((count, count, rows.shape[2], rows.shape[2]))
        for first, end in pairwise(observed.pair_bounds):
            flat = rows[first:end].reshape(-1, rows.shape[2])
            pairs[observed.host[observed.feature[first]], observed.view[first]] = flat.T @ flat
        links = pairs[..., :6, :6] + pairs[..., :6, :6].swapaxes(0, 1)
        links[np.arange(count), np.arange(count)] = -links.sum(axis=1)
        edge = np.vstack((pairs.sum(axis=0) - pairs.sum(axis=1))[:, :6, 6:])
        corner = pairs.sum(axis=(0, 1))[6:-1, 6:]
        equations.hessian[poses, poses] -= links.swapaxes(1, 2).reshape(6 * count, -1)
        equations.hessian[poses, lens] += edge[:, :-1]
        equations.hessian[lens, poses] += edge[:, :-1].T
        equations.hessian[np.ix_(lens, lens)] += corner[:, :-1]
        equations.gradient[poses] += edge[:, -1]
        equations.gradient[lens] += corner[:, -1]

        products = np.einsum("mi,mij->mj", by_depth, rows)
        totals = np.column_stack([observed.total(column) for column in products.T])
        coupling = equations.coupling[:, poses].reshape(len(totals), count, 6)  # a view
        coupling[observed.feature, observed.view] += products[:, :6]
        coupling[np.arange(len(totals)), observed.host] -= totals[:, :6]
        equations.coupling[:, lens] += totals[:, 6:-1]
        equations.depth_gradient += totals[:, -1]
        equations.depth_hessian += observed.total(dot(by_depth, by_depth))
        equations.depth_hessian += (_DAMPING / Noise.adjusted_px) ** 2


class ReprojectionFactor:
    def __init__(self, observations: Observations) -> None:
        self._observed, self._hosts = observations, observations.host[observations.feature]

    def linearise(self, state: State) -> Reprojections:
        observed, lens = self._observed, lens_of(state.calibration)
        rays, *poses = self._geometry(state)
        projected = project(rays, state.inverse_depths[observed.feature], *poses)
        gain, by_radial = lens.gain(observed.rays)
        host_by_radial = lens.gain(observed.host_rays)[1][observed.feature]
        # How the prediction moves as the host's ray is stretched away from its axis.
        axes = state.poses.world_from_camera[self._hosts, :, 2]
        outward = rotate(projected.jacobian_ray, rays - axes)
        rows = np.empty((len(rays), 2, 9))
        rows[..., :6] = projected.jacobian_pose
        rows[..., 6] = projected.xy - outward
        rows[..., 7] = outward * host_by_radial - projected.xy * by_radial
        rows[..., 8] = projected.xy - gain * observed.rays[:, :2]
        pixel = gain * observed.pixel
        rows /= pixel[..., None]
        weights = projected.in_front * cauchy_weights(dot(rows[..., 8], rows[..., 8]))
        return Reprojections(observed, rows, projected.jacobian_depth / pixel, weights)

    def triangulate(self, state: State) -> Floats:
        """Each inverse depth by linear least squares, with the rest of the state held."""
        observed, (rays, host_m, viewer_m, viewer) = self._observed, self._geometry(state)
        measured = lens_of(state.calibration).corrected(observed.rays)[:, :2]
        at_infinity, by_depth = (
            (v[:, :2] - measured * v[:, 2:]) / observed.pixel
            for v in (rotate(viewer.swapaxes(1, 2), each) for each in (rays, host_m - viewer_m))
        )
        information = observed.total(dot(by_depth, by_depth)) + _DAMPING**2
        return (-observed.total(dot(at_infinity, by_depth)) / information).clip(0, 2)

    def _geometry(self, state: State) -> tuple[Floats, Floats, Floats, Floats]:
        observed, offsets_m = self._observed, state.offsets_m
        rays, viewers = observed.world_rays(state)[observed.feature], observed.view
        attitudes = state.poses.world_from_camera[viewers]
        return rays, offsets_m[self._hosts], offsets_m[viewers], attitudes


def dot(a: Floats, b: Floats) -> Floats:
    """Of rows of two."""
    return a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1]
