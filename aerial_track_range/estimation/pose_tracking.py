"""Finds the pose of a frame between keyframes, from the last keyframe's features.

It is a motion-only bundle adjustment in which each inverse depth is marginalised: along its
epipolar line, a feature's error has the variance pixel^2 + (leverage * depth noise)^2.
"""

from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation.config import Integrity, Keyframes, Noise
from aerial_track_range.estimation.factors.reprojection import cauchy_weights, dot, project
from aerial_track_range.estimation.observations import View
from aerial_track_range.estimation.solution import Solution
from aerial_track_range.estimation.state import lens_of, twisted
from aerial_track_range.terrain.state import Landmarks, Pose


@dataclass(frozen=True)
class Reference:
    """A keyframe with corrected rays. A feature of unknown depth has a wide `noise`."""

    view: View
    pose: Pose
    inverse_depth: Floats
    noise: Floats
    usual_depth_m: float

    @classmethod
    def newest(cls, solution: Solution, view: View) -> "Reference":
        """`view` is that of the solution's last keyframe."""
        depths, poses = solution.depths[solution.depths.usable], solution.poses
        live = depths[depths.host == len(poses) - 1]
        usual = float(np.median((live if len(live) else depths).inverse_depth))
        inverse_depth, noise = np.full((2, len(view.ids)), usual)
        rows = np.searchsorted(view.ids, live.ids)
        inverse_depth[rows], noise[rows] = live.inverse_depth, live.noise
        view = replace(view, rays=lens_of(solution.calibration).corrected(view.rays))
        return cls(view, poses.at(-1), inverse_depth, noise, 1 / usual)


@dataclass(frozen=True)
class Location:
    """`fresh` are features whose first depth comes from this frame; `zoom` is a log factor."""

    pose: Pose
    error_px: float
    zoom: float
    fresh: Landmarks


def locate(
    reference: Reference, view: View, guess: Pose, position_sigma_m: float, zoom_sigma: float = 1e-6
) -> Location | None:
    """None where the two views share too few features."""
    _, old, new = np.intersect1d(reference.view.ids, view.ids, True, True)
    if len(old) < Keyframes.least_features:
        return None
    origin_m, world_rays = reference.pose[0], reference.view.rays[old] @ reference.pose[1].T
    rho, noise, start_m = reference.inverse_depth[old], reference.noise[old], guess[0] - origin_m
    offset_m, attitude, zoom = start_m, guess[1], 0.0
    prior = (
        np.array([*np.full(3, position_sigma_m), *np.full(3, Noise.free_angle), zoom_sigma]) ** -2
    )
    for _ in range(Keyframes.iterations // 2):
        projected = project(world_rays, rho, np.zeros(3), offset_m, attitude)
        residual = projected.xy - view.rays[new, :2] * np.exp(-zoom)
        rows = np.dstack([projected.jacobian_pose, projected.xy, residual]) / view.pixel
        line = projected.jacobian_depth / view.pixel
        leverage = np.sqrt(dot(line, line)).clip(1e-9)
        line /= leverage[:, None]
        along = np.einsum("mi,mij->mj", line, rows)
        loosen = 1 - Noise.tracked_px / np.hypot(Noise.tracked_px, leverage * noise)
        rows -= (line * loosen[:, None])[..., None] * along[:, None]
        squared = dot(rows[..., -1], rows[..., -1])
        root = np.sqrt(cauchy_weights(squared) * projected.in_front) / Noise.tracked_px
        flat = (rows * root[:, None, None]).reshape(-1, rows.shape[2])
        product = flat.T @ flat
        gradient = product[:-1, -1] + prior * np.r_[offset_m - start_m, 0, 0, 0, zoom]
        step = -np.linalg.solve(product[:-1, :-1] + np.diag(prior), gradient)
        (offset_m, attitude), zoom = twisted(offset_m, attitude, step[:-1]), zoom + step[-1]
        if -step @ gradient < len(old) / 2:  # it moved the features by less than their noise
            break

    measured = rho - (along[:, -1] + along[:, :-1] @ step) / leverage
    sigma = 2 * Noise.tracked_px / (leverage * measured.clip(1e-9))
    fresh = (noise > rho / 2) & (sigma < Keyframes.fresh_sigma) & (squared < 0.5)
    landmarks = Landmarks(
        origin_m + world_rays[fresh] / measured[fresh, None], sigma[fresh], fresh[fresh]
    )
    return Location(
        (origin_m + offset_m, attitude), float(np.median(squared)) ** 0.5, zoom, landmarks
    )


def detect_zoom(
    reference: Reference, view: View, guess: Pose, sigma_m: float, plain: Location, surprising: bool
) -> float:
    """The log of a zoom that explains the view better than the `plain` location does, or 0.

    A zoom looks like travel along the axis that navigation knows nothing of. So the position is
    pinned to navigation's, and the zoom is believed if it explains a `surprising` travel about as
    well, or else halves the squared error.
    """
    if not surprising and 2 * plain.error_px**2 < Integrity.worst_error_px**2:
        return 0.0
    good_px = plain.error_px * 2**0.5 + Noise.least_px if surprising else plain.error_px / 2**0.5
    zoomed = locate(reference, view, guess, sigma_m / 10, Noise.free_focal)
    believed = zoomed and abs(zoomed.zoom) > Integrity.least_zoom and zoomed.error_px < good_px
    return zoomed.zoom if zoomed and believed else 0.0
