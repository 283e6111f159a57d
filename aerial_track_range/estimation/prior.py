"""Navigation as a prior on the poses of a window.

Its errors are correlated in time, so many keyframes cannot average them away. Position error is
the integral of a slowly varying velocity error, and is zero at the keyframe that sets the frame.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.calibration import (
    CLOCK,
    MOUNT,
    SIZE,
    TILT,
    YAW,
    corrected_attitude,
)
from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.buffer import NavPoses
from aerial_track_range.navigation.grades import Grade

_VELOCITY_MEMORY_S = 10.0
_ATTITUDE_MEMORY_S = 5.0
_ATTITUDE_WANDER = 0.15
_FREE_M, _FREE_ANGLE = 30.0, 0.5


@dataclass(frozen=True)
class ReducedChi2:
    """Mean squared whitened residuals: about 1 where navigation is as good as its grade."""

    position: float
    attitude: float


class NavigationPrior:
    """`poses` were sampled at `clock_s`. Keyframe `anchor` sets the frame, and keyframes of any
    other epoch give only lengths and tilt. `yaw_sigma` frees single keyframes' headings.
    An `attitude_covariance` replaces the grade's."""

    def __init__(
        self,
        poses: NavPoses,
        clock_s: float,
        grade: Grade,
        calibration: tuple[Floats, Floats],
        anchor: int = -1,
        hold_s: float = 0.0,
        yaw_sigma: Floats | float = 0.0,
        attitude_covariance: Floats | None = None,
    ) -> None:
        self.poses, self.calibration, self._clock_s = poses, calibration, clock_s
        self._other_epochs = [poses.epoch == e for e in set(poses.epoch) - {poses.epoch[anchor]}]
        time_s = (poses.stamp_ns - poses.stamp_ns[anchor]) / NS
        apart_s = np.abs(time_s[:, None] - time_s)
        spread = drift_variance(grade, np.abs(time_s))
        position = (spread[:, None] + spread - drift_variance(grade, apart_s)) / 2
        shared = 0.8 * np.exp(-apart_s / max(hold_s, 0.15)) + 0.2 * np.eye(len(poses))
        position += shared * np.outer(poses.position_sigma_m, poses.position_sigma_m)
        about_up = np.diag(rotations.UP)
        if (attitude := attitude_covariance) is None:
            wander = _ATTITUDE_WANDER * np.radians([grade.tilt_bias_deg] * 2 + [grade.yaw_bias_deg])
            attitude = np.kron(np.exp(-apart_s / _ATTITUDE_MEMORY_S), np.diag(wander**2))
            attitude += np.kron(np.diag(poses.attitude_sigma**2), np.eye(3))
            attitude += np.kron(np.eye(len(poses)) * np.square(yaw_sigma), about_up)
        self._position = np.kron(position, np.eye(3))
        for members in self._other_epochs:
            self._position += np.kron(np.outer(members, members), _FREE_M**2 * np.eye(3))
            attitude += np.kron(np.outer(members, members), _FREE_ANGLE**2 * about_up)
        self._attitude_weight = np.linalg.inv(attitude)

    def equations(
        self, origin_m: Floats, position_m: Floats, world_from_camera: Floats, calibration: Floats
    ) -> tuple[Floats, Floats, ReducedChi2]:
        """Gauss-Newton matrix and gradient over twists about `origin_m`, then the calibration."""
        count = len(position_m)
        nav_poses = self.poses.moved_to(
            self.poses.stamp_ns - round((calibration[CLOCK] - self._clock_s) * NS)
        )
        told_m, velocity = nav_poses.position_m - origin_m, nav_poses.velocity_mps.copy()
        attitude = corrected_attitude(nav_poses.world_from_camera, calibration)
        turn_rate = rotations.rotate(
            attitude @ nav_poses.world_from_camera.transpose(0, 2, 1), nav_poses.turn_rate
        )
        covariance = self._position.copy()
        for members in self._other_epochs:
            # Their frame is arbitrary, so lay it over the estimate before linearising.
            ours, theirs = (p[members] - p[members].mean(axis=0) for p in (position_m, told_m))
            turn = _yaw(np.cross(theirs, ours)[:, 2].sum(), (theirs * ours)[:, :2].sum())
            told_m[members] = theirs @ turn.T + position_m[members].mean(axis=0)
            velocity[members] = velocity[members] @ turn.T
            swing = np.zeros((count, 3))
            swing[members] = _FREE_ANGLE * np.cross(rotations.UP, ours)
            covariance += np.outer(swing, swing)
            off = Rotation.from_matrix(
                world_from_camera[members] @ attitude[members].transpose(0, 2, 1)
            )
            attitude[members] = (
                rotations.exp(off.mean().as_rotvec() * rotations.UP) @ attitude[members]
            )

        own = np.arange(count)
        jacobian_pose = np.zeros((2, count, 3, count, 6))
        jacobian_pose[0, own, :, own, :3] = jacobian_pose[1, own, :, own, 3:] = np.eye(3)
        jacobian_pose[0, own, :, own, 3:] = -rotations.skew(position_m)
        by_calibration = np.zeros((2, count, 3, SIZE))
        by_calibration[..., CLOCK] = velocity, turn_rate
        by_calibration[1, ..., MOUNT] = -attitude
        by_calibration[1, ..., TILT.start : YAW + 1] = -np.eye(3)
        jacobians = np.concatenate(
            [jacobian_pose.reshape(2, 3 * count, -1), by_calibration.reshape(2, 3 * count, -1)], 2
        )
        errors = position_m - told_m, rotations.log(world_from_camera @ attitude.transpose(0, 2, 1))
        weights = np.linalg.inv(covariance), self._attitude_weight

        matrix, gradient, misfit = np.zeros((6 * count + SIZE,) * 2), np.zeros(6 * count + SIZE), []
        matrix[-SIZE:, -SIZE:] = self.calibration[0]
        gradient[-SIZE:] = self.calibration[0] @ calibration - self.calibration[1]
        for jacobian, error, weight in zip(jacobians, errors, weights, strict=True):
            pull = weight @ error.ravel()
            matrix += jacobian.T @ weight @ jacobian
            gradient += jacobian.T @ pull
            misfit.append(float(error.ravel() @ pull) / (3 * count))
        return matrix, gradient, ReducedChi2(*misfit)


def drift_variance(grade: Grade, seconds: Floats) -> Floats:
    """Of position on one axis: the integral of a first-order Gauss-Markov velocity error."""
    x = seconds / _VELOCITY_MEMORY_S
    return 2 * (grade.velocity_mps * _VELOCITY_MEMORY_S) ** 2 * (x + np.expm1(-x))


def _yaw(sine: float, cosine: float) -> Floats:
    return rotations.exp(np.arctan2(sine, cosine) * rotations.UP)
