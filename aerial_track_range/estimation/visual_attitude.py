"""The camera's attitude from the images, for telemetry that holds only positions.

The direction of travel, seen in the images and logged by GNSS, fixes two of the three angles. The
turn about that direction rests on two weak beliefs: the camera is not rolled, and the ground is
not far from level. Ranges do not depend on those beliefs; places on the map do.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.linalg import block_diag

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation.config import Integrity, Keyframes, VisualAttitude
from aerial_track_range.estimation.observations import View
from aerial_track_range.estimation.solution import Solution
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.rotations import UP, aligning, unit
from aerial_track_range.navigation.buffer import NavPoses

_TURNS = np.linspace(0, 2 * np.pi, 180, endpoint=False)
# A start that is five standard deviations from the beliefs is not tried.
_WORST_CHI2 = 25.0


def first_guesses(views: list[View], nav_poses: NavPoses) -> list[Floats]:
    """Each view's `world_from_camera`: if the ground is a plane, and if it is anything else."""
    travel_m = nav_poses.position_m[-1] - nav_poses.position_m[0]
    least_m = max(VisualAttitude.least_travel_m, 2 * nav_poses.position_sigma_m[[0, -1]].sum())
    pairs = list(filter(None, map(views[0].matches, views[1:])))
    if len(pairs) < max(len(views) - 1, 2) or np.hypot(*travel_m[:2]) < least_m:
        return []
    guesses = []
    for explain in (_by_plane, _by_epipole):
        tries = [(*_upright(each, travel_m), each) for each in explain(*pairs[-1], views[0].pixel)]
        cost, first, last = min(tries, key=lambda each: each[0], default=(np.inf, UP, None))
        if last and cost < _WORST_CHI2:
            shares = (nav_poses.stamp_ns - nav_poses.stamp_ns[0]) / (
                nav_poses.stamp_ns[-1] - nav_poses.stamp_ns[0]
            )
            turns = [
                _turn(*pair, last, share) for pair, share in zip(pairs, shares[1:], strict=True)
            ]
            guesses.append(first @ np.array([np.eye(3), *turns]))
    return guesses


class _Motion(NamedTuple):
    """In the first view's axes: the last one's turn and travel, and the ground as down / height."""

    turn: Floats
    travel: Floats
    ground: Floats


def _by_plane(a: Floats, b: Floats, pixel: float) -> list[_Motion]:
    """A plane's motion has a twin explanation, in which the camera is on its side or back."""
    motion, _ = cv2.findHomography(a[:, :2], b[:, :2], cv2.RANSAC, 2 * pixel)
    if motion is None:
        return []
    _, *parts = cv2.decomposeHomographyMat(motion, np.eye(3))
    return [
        _Motion(turn.T, -turn.T @ shift.ravel(), down.ravel())
        for turn, shift, down in zip(*parts, strict=True)
        if np.linalg.norm(shift) > Keyframes.parallax / 2 and np.mean(a @ down >= 0) > 0.5
    ]


def _by_epipole(a: Floats, b: Floats, pixel: float) -> list[_Motion]:
    points = np.ascontiguousarray(a[:, :2]), np.ascontiguousarray(b[:, :2])
    essential, _ = cv2.findEssentialMat(*points, np.eye(3), cv2.LMEDS, threshold=pixel)
    if essential is None or essential.shape != (3, 3):
        return []
    turn, other, shift = cv2.decomposeEssentialMat(essential)
    turn = max(turn, other, key=np.trace)
    travel = -turn.T @ shift.ravel()
    # The turned ray is along a - travel / depth, and on a plane 1 / depth is linear in a.
    across = np.cross(travel, b @ turn)
    nearness = (np.cross(a, b @ turn) * across).sum(axis=1)
    ground = np.linalg.lstsq(a * (across**2).sum(axis=1)[:, None], nearness, rcond=None)[0]
    sign = np.sign(np.median(nearness))
    return [_Motion(turn.T, sign * travel, sign * ground)] if sign else []


def _upright(motion: _Motion, travel_m: Floats) -> tuple[float, Floats]:
    """The likeliest first attitude that travels as GNSS says, and how unlikely it is."""
    way = unit(travel_m)
    tries = rotations.exp(np.outer(_TURNS, way)) @ rotations.between(unit(motion.travel), way)
    right_up, down_up, ahead_up = tries[:, 2].T
    slope = np.arccos((-tries[:, 2] @ unit(motion.ground)).clip(-1, 1))
    cost = (right_up / VisualAttitude.roll / 2) ** 2 + (slope / VisualAttitude.ground_slope) ** 2
    cost += _WORST_CHI2 * (np.maximum(down_up, ahead_up) > VisualAttitude.skyward)
    return float(cost.min()), tries[cost.argmin()]


def _turn(a: Floats, b: Floats, motion: _Motion, share: float) -> Floats:
    """Of a view that lies this share of the way."""
    return aligning(a - share * np.outer((a @ motion.ground).clip(0), motion.travel), b)


def upright_prior(attitudes: Floats, time_s: Floats, ground: Floats) -> tuple[Floats, Floats]:
    """The attitudes without roll and tilted to level the `ground`, whose normal is given; and
    their covariance, which leaves headings free."""
    ahead = unit(np.cross(UP, attitudes[..., 0]))
    right, count = np.cross(ahead, UP), len(attitudes)
    unrolled = rotations.exp(ahead * np.arcsin(attitudes[:, 2:, 0])) @ attitudes
    raise_by = np.arctan2(ahead @ ground, ground[2])
    sway = VisualAttitude.roll, VisualAttitude.ground_slope * count**0.5
    shared = np.outer(ahead, ahead) * VisualAttitude.roll**2
    if _held_steeply(attitudes, time_s):
        tilts = np.arctan2(unrolled[:, 2, 2], -unrolled[:, 2, 1])
        raise_by = np.mean(raise_by + tilts) - tilts
        sway = (VisualAttitude.gimbal_sway,) * 2
        shared = shared + np.outer(right, right) * VisualAttitude.ground_slope**2
    axes = np.stack([ahead * sway[0], right * sway[1], np.tile(UP * count, (count, 1))], axis=2)
    own = block_diag(*axes @ axes.transpose(0, 2, 1))
    return rotations.exp(right * raise_by[:, None]) @ unrolled, own + shared


def _held_steeply(attitudes: Floats, time_s: Floats) -> bool:
    """Looking down on flat ground, a slow tilt and the lens's distortion mimic another height.
    A camera that does not rock is on a gimbal, and is then taken not to tilt slowly either."""
    ups = attitudes[:, 2]
    if len(ups) < Integrity.keyframes_to_trust or ups[:, 2].max() > -np.sin(VisualAttitude.steep):
        return False
    rate, start = np.polyfit(time_s, ups, 1)
    rocking = np.linalg.norm(ups - start - np.outer(time_s, rate), axis=1).max()
    return bool(
        rocking < 1.5 * VisualAttitude.gimbal_sway
        and np.linalg.norm(rate) < VisualAttitude.slow_tilt
    )


def ground_normal(solution: Solution) -> Floats:
    """Of the plane through the landmarks, the nearer of which count more."""
    offsets_m = solution.depths.position_m[solution.depths.usable] - solution.poses.position_m[-1]
    if len(offsets_m) < Keyframes.least_features:
        return UP
    reach_m = np.linalg.norm(offsets_m, axis=1)
    normal = -unit(np.linalg.lstsq(offsets_m / reach_m[:, None], 1 / reach_m, rcond=None)[0])
    return normal if normal[2] > 0.5 else UP
