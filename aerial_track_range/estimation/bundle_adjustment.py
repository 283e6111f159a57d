"""Refines the poses, calibration and feature depths of a window of views together.

The images fix the shape, and navigation gives it scale and place. Gauss-Newton with Cauchy
weights; the inverse depths are eliminated by Schur complement.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg

from aerial_track_range.common.arrays import Floats, Ints, Rows
from aerial_track_range.estimation import reprojection
from aerial_track_range.estimation.calibration import FOCAL, SIZE, lens_of
from aerial_track_range.estimation.prior import NavigationPrior, ReducedChi2
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.geometry.rotations import rotate
from aerial_track_range.terrain.state import Poses

# Features err by far less, but lens and shutter faults move them all together. Weighed at face
# value, thousands of them overrule navigation and bend the flight path, which skews every depth.
_WEIGHED_AS_PX = 2.0
_LEAST_NOISE_PX = 0.15
_DAMPING_M = 0.5
_LONGEST_STEP = 0.1
_SETTLED = 1e-3
GOOD_SIGMA = 0.1
LEAST_GOOD = 20


@dataclass(frozen=True)
class Depths(Rows):
    """One row a feature, by ascending id. Its host is the last view that holds it.

    `noise` is the standard deviation of its inverse depth, and `error_px` how badly it fits.
    """

    ids: Ints
    host: Ints
    views: Ints
    inverse_depth: Floats
    noise: Floats
    error_px: Floats
    position_m: Floats

    @property
    def sigma(self) -> Floats:
        return self.noise / self.inverse_depth.clip(1e-9)


@dataclass(frozen=True)
class Solution:
    """`scale_sigma` is the relative error that all depths share, and infinite without depths.

    `attitude_sigma` is the last pose's about east, north and up. `scale_by_radial` is how the log
    of the depths moves with the radial term.
    """

    poses: Poses
    calibration: Floats
    covariance: Floats
    depths: Depths
    scale_sigma: float
    misfit: ReducedChi2
    error_px: float
    attitude_sigma: Floats
    scale_by_radial: float


class Observations:
    """Every sighting of a feature outside its host, sorted by the pair of views."""

    def __init__(self, views: list[View]) -> None:
        view = np.repeat(np.arange(len(views)), [len(each.ids) for each in views])[::-1]
        rays = np.concatenate([each.rays for each in views])[::-1]
        every_id = np.concatenate([each.ids for each in views])[::-1]
        ids, last, feature, count = np.unique(every_id, True, True, True)
        shared = count > 1
        self.ids, self.views = ids[shared], count[shared]
        self.host, self.host_rays = view[last[shared]], rays[last[shared]]
        others = np.flatnonzero(last[feature] != np.arange(len(view)))
        feature = (np.cumsum(shared) - 1)[feature[others]]
        pair = self.host[feature] * len(views) + view[others]
        order = np.argsort(pair, kind="stable")
        self.feature, self.view, self.rays = (
            feature[order],
            view[others][order],
            rays[others][order],
        )
        self.pair_bounds = np.flatnonzero(np.diff(pair[order], prepend=-1, append=-1))
        self.pixel = np.array([each.pixel for each in views])[self.view, None]

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.feature, values, len(self.ids)), float)


def bundle_adjust(
    views: list[View],
    start: Poses,
    calibration: Floats,
    prior: NavigationPrior,
    most_steps: int,
    held_focal: tuple[float, float] = (0.0, 0.0),
) -> Solution | None:
    """None where the views share too few features to say anything.

    `held_focal` is a weight and a value that hold the focal length without making it any surer.
    """
    seen = Observations(views)
    if len(seen.ids) < LEAST_GOOD:
        return None
    origin_m = start.position_m[-1]
    position_m, attitude = start.position_m - origin_m, start.world_from_camera
    count, hosts = len(views), seen.host[seen.feature]
    lens_columns = slice(6 * count, 6 * count + 2)
    rho, focal = np.zeros(len(seen.ids)), lens_columns.start
    squares = [_dot(rays, rays)[:, None] for rays in (seen.host_rays[seen.feature], seen.rays)]
    for step in range(most_steps):
        lens = lens_of(calibration)
        world_rays = rotate(attitude[seen.host], lens.corrected(seen.host_rays))[seen.feature]
        measured = lens.corrected(seen.rays)[:, :2]
        poses = position_m[hosts], position_m[seen.view], attitude[seen.view]
        if step == 0:
            rho = _triangulate(seen, world_rays, measured, *poses)
        predicted = reprojection.predict(world_rays, rho[seen.feature], *poses)
        residual = (predicted.xy - measured) / seen.pixel
        squared = _dot(residual, residual)
        weight = predicted.in_front * reprojection.cauchy_weights(squared)
        root = np.sqrt(weight)[:, None] / (_WEIGHED_AS_PX * seen.pixel)

        rows = np.empty((len(root), 2, 9))
        rows[..., :6] = predicted.jacobian_pose
        outward = rotate(predicted.by_world, world_rays - attitude[hosts, :, 2])
        host_bend, bend = (square / (1 + lens.radial * square) for square in squares)
        rows[..., 6] = predicted.xy - outward
        rows[..., 7] = outward * host_bend - predicted.xy * bend
        rows[..., 8] = residual * seen.pixel
        rows *= root[..., None]
        by_rho = predicted.by_inverse_depth * root

        full = _pose_equations(seen, rows, count)
        coupling = _coupling(seen, np.einsum("mi,mij->mj", by_rho, rows), count)
        stiffness = seen.total(_dot(by_rho, by_rho)) + (_DAMPING_M / _WEIGHED_AS_PX) ** 2
        scaled = coupling / np.sqrt(stiffness)[:, None]
        reduced = full - scaled.T @ scaled
        matrix, gradient, misfit = prior.equations(origin_m, position_m, attitude, calibration)
        visual = slice(0, lens_columns.stop)
        matrix[visual, visual] += reduced[:-1, :-1]
        gradient[visual] += reduced[:-1, -1]
        matrix[focal, focal] += held_focal[0]
        gradient[focal] += held_focal[0] * (calibration[FOCAL] - held_focal[1])
        try:
            factor = linalg.cho_factor(matrix)
        except (linalg.LinAlgError, ValueError):
            return None
        change = -linalg.cho_solve(factor, gradient)
        share = min(
            1.0,
            _LONGEST_STEP
            / max(
                np.abs(change[lens_columns]).max(),
                np.abs(change[:-SIZE].reshape(-1, 6)[:, 3:]).max(),
                1e-9,
            ),
        )
        rho = rho - share * coupling @ np.append(change[visual], 1) / stiffness
        change *= share
        position_m, attitude = reprojection.moved(
            position_m, attitude, change[:-SIZE].reshape(-1, 6)
        )
        calibration = calibration + change[-SIZE:]
        if -change @ gradient < _SETTLED * len(residual) / _WEIGHED_AS_PX**2:
            break

    # The next step's residuals, to first order, without the cost of taking it.
    misfit = prior.equations(origin_m, position_m, attitude, calibration)[2]
    error_px = np.sqrt(seen.total(squared + 100 * (1 - predicted.in_front)) / (seen.views - 1))
    usual_px = float(np.median(error_px))
    # A feature's errors drift together, so only its longest baseline counts in full.
    leverage = np.zeros(len(rho))
    np.maximum.at(
        leverage,
        seen.feature,
        _dot(predicted.by_inverse_depth, predicted.by_inverse_depth) / seen.pixel[:, 0] ** 2,
    )
    noise = np.hypot(max(usual_px, _LEAST_NOISE_PX), error_px) / np.sqrt(leverage).clip(1e-6)
    rays = rotate(attitude[seen.host], lens_of(calibration).corrected(seen.host_rays))
    points_m = origin_m + position_m[seen.host] + rays / rho.clip(1e-5)[:, None]
    depths = Depths(seen.ids, seen.host, seen.views, rho, noise, error_px, points_m)

    covariance = linalg.cho_solve(factor, np.eye(len(matrix)))
    freed = held_focal[0] / max(1 - held_focal[0] * covariance[focal, focal], 1e-9)
    covariance += freed * np.outer(covariance[focal], covariance[focal])
    good = (depths.sigma < GOOD_SIGMA) & (error_px < 3 * max(usual_px, 0.3))
    scale_sigma, by_radial = np.inf, 0.0
    if good.sum() >= LEAST_GOOD:
        by_state = (coupling[good, :-1] / (stiffness * rho)[good, None]).mean(axis=0)
        scale_sigma = float(np.sqrt(by_state @ covariance[visual, visual] @ by_state))
        by_radial = float(
            by_state @ covariance[visual, focal + 1] / covariance[focal + 1, focal + 1]
        )
    refined = Poses(start.stamp_ns, position_m + origin_m, attitude)
    turn_sigma = np.sqrt(np.diag(covariance)[-SIZE - 3 : -SIZE])
    lasting = covariance[-SIZE:, -SIZE:]
    return Solution(
        refined, calibration, lasting, depths, scale_sigma, misfit, usual_px, turn_sigma, by_radial
    )


def _dot(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1]


def _triangulate(
    seen: Observations,
    world_rays: Floats,
    measured: Floats,
    host_m: Floats,
    viewer_m: Floats,
    viewer: Floats,
) -> Floats:
    """Each inverse depth by linear least squares, with the poses held."""
    axes = viewer.transpose(0, 2, 1)
    far, slope = (
        (v[:, :2] - measured * v[:, 2:]) / seen.pixel
        for v in (rotate(axes, world_rays), rotate(axes, host_m - viewer_m))
    )
    return (-seen.total(_dot(far, slope)) / (seen.total(_dot(slope, slope)) + _DAMPING_M**2)).clip(
        0, 2
    )


def _pose_equations(seen: Observations, rows: Floats, count: int) -> Floats:
    """The product J'J over twists, the lens and, last, the residual."""
    blocks = np.zeros((count, count, 9, 9))
    for first, end in pairwise(seen.pair_bounds):
        flat = rows[first:end].reshape(-1, 9)
        blocks[seen.host[seen.feature[first]], seen.view[first]] = flat.T @ flat
    links = blocks[..., :6, :6] + blocks[..., :6, :6].swapaxes(0, 1)
    links[np.arange(count), np.arange(count)] = -links.sum(axis=1)
    edge = (blocks.sum(axis=0) - blocks.sum(axis=1))[:, :6, 6:].reshape(-1, 3)
    twists = -links.swapaxes(1, 2).reshape(6 * count, -1)
    return np.block([[twists, edge], [edge.T, blocks.sum(axis=(0, 1))[6:, 6:]]])


def _coupling(seen: Observations, products: Floats, count: int) -> Floats:
    """Each inverse depth's row of J'J, against the same columns."""
    totals = np.column_stack([seen.total(column) for column in products.T])
    twists = np.zeros((len(seen.ids), count, 6))
    twists[seen.feature, seen.view] = products[:, :6]
    twists[np.arange(len(twists)), seen.host] = -totals[:, :6]
    return np.hstack([twists.reshape(len(twists), -1), totals[:, 6:]])
