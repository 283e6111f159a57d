"""Finds the pose of a frame between keyframes, from the last keyframe's features."""

from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation import reprojection
from aerial_track_range.estimation.bundle_adjustment import LEAST_GOOD, Solution
from aerial_track_range.estimation.calibration import lens_of
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.terrain.landmark_map import trustworthy
from aerial_track_range.terrain.state import Landmarks

_NOISE_PX = 0.4
_LOOSE_ANGLE = 0.05
_STEPS = 5


@dataclass(frozen=True)
class Reference:
    """A keyframe with corrected rays. A feature of unknown depth has a wide `noise`."""

    view: View
    position_m: Floats
    world_from_camera: Floats
    inverse_depth: Floats
    noise: Floats
    usual_depth_m: float

    @classmethod
    def newest(cls, solution: Solution, view: View) -> "Reference":
        """`view` is that of the solution's last keyframe."""
        depths, poses = solution.depths[trustworthy(solution)], solution.poses
        live = depths[depths.host == len(poses) - 1]
        usual = float(np.median((live if len(live) > 10 else depths).inverse_depth))
        inverse_depth, noise = np.full((2, len(view.ids)), usual)
        rows = np.searchsorted(view.ids, live.ids)
        inverse_depth[rows], noise[rows] = live.inverse_depth, live.noise
        view = replace(view, rays=lens_of(solution.calibration).corrected(view.rays))
        pose = poses.position_m[-1], poses.world_from_camera[-1]
        return cls(view, *pose, inverse_depth, noise, 1 / usual)


@dataclass(frozen=True)
class Location:
    """`fresh` are features whose first depth comes from this frame; `zoom` is a log factor."""

    position_m: Floats
    world_from_camera: Floats
    error_px: float
    zoom: float
    fresh: Landmarks


def locate(
    reference: Reference,
    view: View,
    guess: tuple[Floats, Floats],
    position_sigma_m: float,
    zoom_sigma: float = 1e-6,
) -> Location | None:
    """Each feature counts little along its epipolar line where its depth is unsure."""
    _, old, new = np.intersect1d(reference.view.ids, view.ids, True, True)
    if len(old) < LEAST_GOOD:
        return None
    world_rays = reference.view.rays[old] @ reference.world_from_camera.T
    rho, noise = reference.inverse_depth[old], reference.noise[old]
    start_m = guess[0] - reference.position_m
    position_m, attitude, zoom = start_m, guess[1], 0.0
    weight = np.array([position_sigma_m] * 3 + [_LOOSE_ANGLE] * 3 + [zoom_sigma]) ** -2
    for _ in range(_STEPS):
        predicted = reprojection.predict(world_rays, rho, np.zeros(3), position_m, attitude)
        residual = predicted.xy - view.rays[new, :2] * np.exp(-zoom)
        rows = np.dstack([predicted.jacobian_pose, predicted.xy, residual]) / view.pixel
        along = predicted.by_inverse_depth / view.pixel
        leverage = np.hypot(along[:, 0], along[:, 1]).clip(1e-9)
        along /= leverage[:, None]
        parts = np.einsum("mi,mij->mj", along, rows)
        loosen = 1 - _NOISE_PX / np.hypot(_NOISE_PX, leverage * noise)
        rows -= (along * loosen[:, None])[..., None] * parts[:, None]
        squared = rows[:, 0, -1] ** 2 + rows[:, 1, -1] ** 2
        root = np.sqrt(reprojection.cauchy_weights(squared) * predicted.in_front) / _NOISE_PX
        flat = (rows * root[:, None, None]).reshape(-1, 8)
        product = flat.T @ flat
        gradient = product[:7, 7] + weight * np.r_[position_m - start_m, 0, 0, 0, zoom]
        change = -np.linalg.solve(product[:7, :7] + np.diag(weight), gradient)
        position_m, attitude = reprojection.moved(position_m, attitude, change[:6])
        zoom += change[6]
        if -change @ gradient < 0.5 * len(old):
            break

    found = rho - (parts[:, -1] + parts[:, :7] @ change) / leverage
    sigma = 2 * _NOISE_PX / (leverage * found.clip(1e-9))
    fresh = (noise > rho / 2) & (sigma < 0.08) & (squared < 0.5)
    points_m = reference.position_m + world_rays[fresh] / found[fresh, None]
    error_px = float(np.sqrt(np.median(squared)))
    return Location(
        position_m + reference.position_m,
        attitude,
        error_px,
        zoom,
        Landmarks(points_m, sigma[fresh], fresh[fresh]),
    )
