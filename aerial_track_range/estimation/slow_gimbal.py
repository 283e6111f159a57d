"""The camera's attitude between the samples of a slow gimbal, from the turn of the images.

With the sample R(s) at time s, and the turn w_k seen in the camera's axes over each step k since,

    R(t) = R(s) exp(w_1) ... exp(w_n),

where a step that holds s counts by its share after s. Each w_k solves Wahba's problem for the
features' rays (Kabsch, 1976), once the parallax of the logged travel is taken out. The errors of
the steps share their cause, so they add up linearly.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.bundle_adjustment import LEAST_GOOD
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.estimation.visual_attitude import aligning, matched
from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.buffer import Navigation, NavPoses

# An attitude that was carried by the images must not count as evidence against those images.
LOOSE_SIGMA = 0.2
# The rate, in radians a second, at which a gimbal is taken to turn while nothing shows it.
_UNSEEN_RATE = 0.5
# Before any depth is known, this guess and its error cover depths from 15 m to the horizon.
_USUAL_NEARNESS, _NEARNESS_SIGMA = 1 / 40, 1 / 25
# One depth stands for the whole view, and the focal length scales every turn.
_DEPTH_SIGMA, _TURN_SIGMA = 0.3, 0.03
# Within a step the rate is taken as steady. A turn that starts or stops in it errs by about this.
_UNEVEN = 0.5
_STEPS_KEPT = 256


@dataclass(frozen=True)
class _Step:
    """`turn` is a rotation vector in the camera's axes, and `sigma` its error."""

    start_ns: int
    end_ns: int
    turn: Floats
    sigma: float

    @property
    def rate(self) -> Floats:
        return self.turn * NS / (self.end_ns - self.start_ns)


class SlowGimbal:
    """After `point`, `sigma` is the error of the frame's attitude, `turn` its rotation against the
    frame before, and `waited_s` the time between the two frames' samples."""

    def __init__(self, navigation: Navigation) -> None:
        self._navigation = navigation
        self._steps: deque[_Step] = deque(maxlen=_STEPS_KEPT)
        self._view: View | None = None
        self._used_ns = -(2**62)
        self.waited_s, self.sigma, self.turn = 0.0, 0.0, np.eye(3)

    @property
    def fresh(self) -> bool:
        """Whether the frame is the first to use its sample."""
        return self.waited_s > 0

    def remember(self, view: View) -> None:
        """For a frame whose attitude navigation knows by itself."""
        self._view, self.sigma = view, 0.0
        self._steps.clear()

    def point(self, view: View, nav_poses: NavPoses, depth_m: float, clock_s: float) -> NavPoses:
        """`view` has corrected rays, and `clock_s` is the standard deviation of its stamp."""
        before, self._view, now_ns = self._view, view, view.stamp_ns
        if before and before.stamp_ns < now_ns:
            self._steps.append(_step(before, view, nav_poses, depth_m))
        last = self._steps[-1] if self._steps else _Step(now_ns - 1, now_ns, np.zeros(3), 0.0)
        late_ns, half_ns = now_ns - int(nav_poses.stamp_ns[0]), (last.end_ns - last.start_ns) // 2
        sample = self._navigation.gimbal_sample(now_ns - late_ns + half_ns)
        turn, sigma = self._since(sample.stamp_ns + late_ns, now_ns)
        rate = max((np.linalg.norm(each.rate) for each in list(self._steps)[-2:]), default=0.0)
        jitter = np.radians(self._navigation.grade.attitude_jitter_deg)
        untimely = rate * np.hypot(sample.stamp_sigma_s, clock_s)
        self.sigma = float(np.linalg.norm([jitter, sigma, untimely]))
        self.waited_s, self._used_ns = abs(sample.stamp_ns - self._used_ns) / NS, sample.stamp_ns
        self.turn, attitude = rotations.exp(last.turn), sample.world_from_camera @ turn
        return replace(
            nav_poses,
            world_from_camera=attitude[None],
            turn_rate=(attitude @ last.rate)[None],
            attitude_sigma=np.array([max(self.sigma, 0 if self.fresh else LOOSE_SIGMA)]),
        )

    def _since(self, sample_ns: int, now_ns: int) -> tuple[Floats, float]:
        """The turn since the sample, which may lie a little ahead, and its error."""
        turn, sigma, unseen_ns = np.eye(3), 0.0, abs(now_ns - sample_ns)
        for step in self._steps:
            if step.end_ns > sample_ns or step is self._steps[-1]:
                seen_ns = step.end_ns - max(sample_ns, step.start_ns)
                share = seen_ns / (step.end_ns - step.start_ns)
                turn = turn @ rotations.exp(share * step.turn)
                uneven = _UNEVEN * min(abs(share), 1 - share) * np.linalg.norm(step.turn)
                sigma += abs(share) * step.sigma + float(uneven)
                unseen_ns -= abs(seen_ns)
        return turn, sigma + _UNSEEN_RATE * max(unseen_ns, 0) / NS


def _step(before: View, view: View, nav_poses: NavPoses, depth_m: float) -> _Step:
    seconds, (old, new) = (view.stamp_ns - before.stamp_ns) / NS, matched(before, view)
    if len(old) < LEAST_GOOD:
        return _Step(before.stamp_ns, view.stamp_ns, np.zeros(3), _UNSEEN_RATE * seconds)
    nearness, nearness_sigma = _USUAL_NEARNESS, _NEARNESS_SIGMA
    if np.isfinite(depth_m):
        nearness, nearness_sigma = 1 / depth_m, _DEPTH_SIGMA / depth_m
    travel_m = nav_poses.velocity_mps[0] @ nav_poses.world_from_camera[0] * seconds
    turn = rotations.log(aligning(old - travel_m * nearness, new))
    sigma = np.linalg.norm(travel_m) * nearness_sigma + _TURN_SIGMA * np.linalg.norm(turn)
    return _Step(before.stamp_ns, view.stamp_ns, turn, float(sigma))
