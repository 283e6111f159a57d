"""Navigation's positions, which give the window its scale and place.

    r_i = p_i - p_nav(t_i - clock)

The velocity error is a first-order Gauss-Markov process (Brown and Hwang, Introduction to Random
Signals and Applied Kalman Filtering), and the position error is its integral, taken as zero at the
anchor keyframe. With V(t) the variance of that integral over a time t, two errors then have the
covariance (V(t_i) + V(t_j) - V(t_i - t_j)) / 2, so many keyframes cannot average them away.

When the autopilot's estimator is reset, its frame steps and a new epoch begins. Keyframes of other
epochs than the anchor's are free to shift and turn together, and so give only lengths.
"""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.config import Noise
from aerial_track_range.estimation.factors.factor import Dense, on_own_pose, whitener
from aerial_track_range.estimation.state import CLOCK, State
from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.buffer import NavPoses
from aerial_track_range.navigation.grades import Grade


class NavigationPositionFactor:
    """Jitter is shared over `correlated_s`, the time for which positions are held or smoothed."""

    def __init__(self, nav_poses: NavPoses, grade: Grade, anchor: int, correlated_s: float) -> None:
        self._nav, self._other_epochs = nav_poses, nav_poses.other_epochs(anchor)
        time_s = (nav_poses.stamp_ns - nav_poses.stamp_ns[anchor]) / NS
        apart_s, drift = np.abs(time_s[:, None] - time_s), drift_variance(grade, np.abs(time_s))
        covariance = (drift[:, None] + drift - drift_variance(grade, apart_s)) / 2
        correlation = Noise.shared_jitter * np.exp(-apart_s / correlated_s)
        np.fill_diagonal(correlation, 1)
        covariance += correlation * np.outer(nav_poses.position_sigma_m, nav_poses.position_sigma_m)
        for members in self._other_epochs:
            covariance += Noise.free_m**2 * np.outer(members, members)
        self._covariance = np.kron(covariance, np.eye(3))

    def linearise(self, state: State) -> Dense:
        nav, position_m, covariance = self._nav, state.poses.position_m, self._covariance
        ahead_s = (state.poses.stamp_ns - nav.stamp_ns) / NS - state.calibration[CLOCK]
        nav_m = nav.position_m + nav.velocity_mps * ahead_s[:, None]
        velocity = nav.velocity_mps.copy()
        for members in self._other_epochs:  # their frame is first laid over the estimate
            ours, theirs = (p[members] - p[members].mean(axis=0) for p in (position_m, nav_m))
            yaw = np.arctan2(np.cross(theirs, ours)[:, 2].sum(), (theirs * ours)[:, :2].sum())
            turn, swing = rotations.exp(yaw * rotations.UP), np.zeros_like(nav_m)
            nav_m[members] = theirs @ turn.T + position_m[members].mean(axis=0)
            velocity[members] = velocity[members] @ turn.T
            swing[members] = Noise.free_angle * np.cross(rotations.UP, ours)
            covariance = covariance + np.outer(swing, swing)
        by_pose = np.dstack(
            [np.tile(np.eye(3), (len(nav), 1, 1)), -rotations.skew(state.offsets_m)]
        )
        jacobians = {"poses": on_own_pose(by_pose), "clock": velocity}
        return Dense(position_m - nav_m, jacobians).whitened(whitener(covariance))


def drift_variance(grade: Grade, seconds: Floats | float) -> Floats:
    """V(t) on one axis: 2 (sigma tau)^2 (t / tau - 1 + exp(-t / tau))."""
    x = np.divide(seconds, Noise.velocity_memory_s)
    return 2 * (grade.velocity_mps * Noise.velocity_memory_s) ** 2 * (x + np.expm1(-x))
