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
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.bundle_adjustment import LEAST_GOOD, Solution
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.rotations import UP, unit
from aerial_track_range.navigation.buffer import NavPoses
from aerial_track_range.navigation.readings import AttitudePrior
from aerial_track_range.terrain.landmark_map import trustworthy

WORST_SIGMA = 0.35
# What one radial term leaves unexplained of a real lens, as an error in that term.
LENS_SHAPE_SIGMA = 0.02
_TURNS = np.radians(np.arange(0, 360, 2))
_LEAST_VIEWS, _LEAST_TRAVEL_M, _LEAST_PARALLAX, _WORST_COST = 3, 1.5, 0.02, 25.0
_ROLL_BIAS, _ROLL_SWAY, _GROUND_SLOPE = np.radians([3.0, 3.0, 15.0])
_STEEP, _GIMBAL_SWAY, _SLOW_TILT = np.radians([62.0, 0.1, 2.0])
_LOOK_SIGMA = np.radians([3.0, 3.0, 10.0])
_USUAL_DEPTH_M, _STILL_MPS, _TURN_ERROR = 30.0, 0.4, 0.1


def first_guesses(views: list[View], nav_poses: NavPoses) -> list[Floats]:
    """Each view's `world_from_camera`: if the ground is a plane, and if it is anything else."""
    travel_m = nav_poses.position_m[-1] - nav_poses.position_m[0]
    least_m = max(_LEAST_TRAVEL_M, 2 * nav_poses.position_sigma_m[[0, -1]].sum())
    pairs = [matched(views[0], view) for view in views[1:]]
    if len(views) < _LEAST_VIEWS or np.hypot(*travel_m[:2]) < least_m:
        return []
    if min(len(a) for a, _ in pairs) < LEAST_GOOD:
        return []
    guesses = []
    for explain in (_by_plane, _by_epipole):
        tries = [(*_upright(each, travel_m), each) for each in explain(*pairs[-1], views[0].pixel)]
        cost, first, last = min(tries, key=lambda each: each[0], default=(np.inf, UP, None))
        if last and cost < _WORST_COST:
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


def matched(a: View, b: View) -> tuple[Floats, Floats]:
    _, in_a, in_b = np.intersect1d(a.ids, b.ids, True, True)
    return a.rays[in_a], b.rays[in_b]


def _by_plane(a: Floats, b: Floats, pixel: float) -> list[_Motion]:
    """A plane's motion has a twin explanation, in which the camera is on its side or back."""
    motion, _ = cv2.findHomography(a[:, :2], b[:, :2], cv2.RANSAC, 2 * pixel, maxIters=200)
    if motion is None:
        return []
    _, *parts = cv2.decomposeHomographyMat(motion, np.eye(3))
    return [
        _Motion(turn.T, -turn.T @ shift.ravel(), down.ravel())
        for turn, shift, down in zip(*parts, strict=True)
        if np.linalg.norm(shift) > _LEAST_PARALLAX and np.mean(a @ down >= 0) > 0.5
    ]


def _by_epipole(a: Floats, b: Floats, pixel: float) -> list[_Motion]:
    points = np.ascontiguousarray(a[:, :2]), np.ascontiguousarray(b[:, :2])
    essential, _ = cv2.findEssentialMat(*points, np.eye(3), cv2.LMEDS, 0.99, pixel)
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
    cost = (right_up / _ROLL_BIAS / 2) ** 2 + (slope / _GROUND_SLOPE) ** 2
    cost += 100 * (down_up > 0.35) + 100 * (ahead_up > 0.35)
    return float(cost.min()), tries[cost.argmin()]


def _turn(a: Floats, b: Floats, motion: _Motion, share: float) -> Floats:
    """Of a view that lies this share of the way."""
    return aligning(a - share * np.outer((a @ motion.ground).clip(0), motion.travel), b)


def aligning(a: Floats, b: Floats) -> Floats:
    """The rotation that best takes the rays `b` to `a`."""
    u, _, vt = np.linalg.svd(unit(a).T @ unit(b))
    return u * (1, 1, np.linalg.det(u @ vt)) @ vt


def belief(attitudes: Floats, time_s: Floats, ground: Floats) -> tuple[Floats, Floats]:
    """The attitudes without roll and tilted to level the `ground`, whose normal is given; and
    their covariance, which leaves headings free."""
    ahead = unit(np.cross(UP, attitudes[..., 0]))
    right, count = np.cross(ahead, UP), len(attitudes)
    unrolled = rotations.exp(ahead * np.arcsin(attitudes[:, 2:, 0])) @ attitudes
    raise_by = np.arctan2(ahead @ ground, ground[2])
    sway = _ROLL_SWAY, _GROUND_SLOPE * count**0.5
    shared = np.outer(ahead, ahead) * _ROLL_BIAS**2
    if _held_steeply(attitudes, time_s):
        tilts = np.arctan2(unrolled[:, 2, 2], -unrolled[:, 2, 1])
        raise_by = np.mean(raise_by + tilts) - tilts
        sway, shared = (_GIMBAL_SWAY,) * 2, shared + np.outer(right, right) * _GROUND_SLOPE**2
    axes = np.stack([ahead * sway[0], right * sway[1], np.tile(UP * count, (count, 1))], axis=2)
    own = block_diag(*axes @ axes.transpose(0, 2, 1))
    return rotations.exp(right * raise_by[:, None]) @ unrolled, own + shared


def _held_steeply(attitudes: Floats, time_s: Floats) -> bool:
    """Looking down on flat ground, a slow tilt and the lens's distortion mimic another height.
    A camera that does not rock is on a gimbal, and is then taken not to tilt slowly either."""
    ups = attitudes[:, 2]
    if len(ups) < 5 or ups[:, 2].max() > -np.sin(_STEEP):
        return False
    rate, start = np.polyfit(time_s, ups, 1)
    rocking = np.linalg.norm(ups - start - np.outer(time_s, rate), axis=1).max()
    return bool(rocking < 1.5 * _GIMBAL_SWAY and np.linalg.norm(rate) < _SLOW_TILT)


def ground_normal(solution: Solution) -> Floats:
    """Of the plane through the landmarks, the nearer of which count more."""
    offsets_m = solution.depths.position_m[trustworthy(solution)] - solution.poses.position_m[-1]
    if len(offsets_m) < LEAST_GOOD:
        return UP
    reach_m = np.linalg.norm(offsets_m, axis=1)
    normal = -unit(np.linalg.lstsq(offsets_m / reach_m[:, None], 1 / reach_m, rcond=None)[0])
    return normal if normal[2] > 0.3 else UP


class CarriedAttitude:
    """Keeps the attitude while the terrain gives none, as in a hover, by the turn of the features.

    Travel also moves the features, so `sigma`, about east, north and up, soon grows in flight.
    """

    def __init__(self) -> None:
        self.world_from_camera: Floats = rotations.world_from_camera(45, 0)
        self.sigma: Floats = np.full(3, np.inf)
        self._view: View | None = None

    @property
    def known(self) -> bool:
        return bool(self.sigma.max() <= WORST_SIGMA)

    def hold(self, world_from_camera: Floats, sigma: Floats) -> None:
        self.world_from_camera, self.sigma = world_from_camera, sigma

    def turn(
        self, view: View, nav_poses: NavPoses, depth_m: float, look: AttitudePrior | None
    ) -> None:
        before, self._view = self._view, view
        if before and self.known:
            old, new = matched(before, view)
            if len(old) < LEAST_GOOD:
                self.sigma = np.full(3, np.inf)
            else:
                turn = aligning(old, new)
                speed = max(float(np.linalg.norm(nav_poses.velocity_mps)) - _STILL_MPS, 0)
                travel = (
                    speed * (view.stamp_ns - before.stamp_ns) / NS / min(depth_m, _USUAL_DEPTH_M)
                )
                self.world_from_camera = self.world_from_camera @ turn
                # The focal length scales a turn, but rocking to and fro leaves no lasting error.
                turned = max(float(np.linalg.norm(rotations.log(turn))) - 0.003, 0)
                self.sigma = self.sigma + travel + _TURN_ERROR * turned
        if look and self.sigma.max() > _LOOK_SIGMA.max():
            self.hold(look.world_from_camera, _LOOK_SIGMA)
