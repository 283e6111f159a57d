"""Navigation's attitudes, which make the window upright and show the mount and the clock offset.

    r_i = Log(R_i (Exp(tilt) Exp(yaw) R_nav(t_i - clock) Exp(mount))')

The Jacobians are to first order in the residual and the biases, which are a few degrees at most
(Sola, Deray and Atchuthan, A micro Lie theory for state estimation in robotics, 2018). Keyframes of
other epochs than the anchor's are free to turn together about the vertical, and so give only tilt.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.config import Noise
from aerial_track_range.estimation.factors.factor import Dense, on_own_pose, whitener
from aerial_track_range.estimation.state import CLOCK, State, corrected_attitude
from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.buffer import NavPoses
from aerial_track_range.navigation.grades import Grade


class NavigationAttitudeFactor:
    """`covariance` is that of the residuals, in world axes and keyframe by keyframe."""

    def __init__(self, nav_poses: NavPoses, covariance: Floats, anchor: int) -> None:
        self._nav, self._other_epochs = nav_poses, nav_poses.other_epochs(anchor)
        for members in self._other_epochs:
            turn = Noise.free_angle * np.outer(members, rotations.UP)
            covariance = covariance + np.outer(turn, turn)
        self._whitener = whitener(covariance)

    def linearise(self, state: State) -> Dense:
        nav = self._nav.moved_to(state.poses.stamp_ns - round(state.calibration[CLOCK] * NS))
        expected = corrected_attitude(nav.world_from_camera, state.calibration)
        turn_rate = rotations.rotate(expected @ nav.world_from_camera.swapaxes(1, 2), nav.turn_rate)
        error = state.poses.world_from_camera @ expected.swapaxes(1, 2)
        for members in self._other_epochs:  # their heading is first laid over the estimate
            yaw = Rotation.from_matrix(error[members]).mean().as_rotvec() * rotations.UP
            expected[members] = (turn := rotations.exp(yaw)) @ expected[members]
            error[members] = error[members] @ turn.T
        axes = np.tile(np.eye(3), (len(nav), 1, 1))
        jacobians = {"poses": on_own_pose(np.dstack([0 * axes, axes])), "clock": turn_rate}
        jacobians |= {"mount": -expected, "tilt": -axes[..., :2], "yaw": -axes[..., 2]}
        return Dense(rotations.log(error), jacobians).whitened(self._whitener)


def attitude_covariance(nav_poses: NavPoses, grade: Grade) -> Floats:
    """Each keyframe's own jitter, and a Gauss-Markov wander of the bias."""
    apart_s = np.abs(nav_poses.stamp_ns[:, None] - nav_poses.stamp_ns) / NS
    wander = Noise.attitude_wander * np.radians([grade.tilt_bias_deg] * 2 + [grade.yaw_bias_deg])
    covariance = np.kron(np.exp(-2 * apart_s / Noise.velocity_memory_s), np.diag(wander**2))
    return covariance + np.diag(np.repeat(nav_poses.attitude_sigma**2, 3))
