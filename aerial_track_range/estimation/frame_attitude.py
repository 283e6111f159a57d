"""Each frame's attitude where navigation does not give it, from the turn of the images.

With a slow gimbal's sample R(s) at time s, and the turn w_k seen over each step k since,

    R(t) = R(s) Exp(w_1) ... Exp(w_n),

where a step that holds s counts by its share after s. With positions only, R(s) is the last
attitude that the adjustment gave, or else the one that the user stated. Each w_k solves Wahba's
problem for the features' rays (Kabsch, 1976), once the parallax of the logged travel is taken out.
The errors of the steps share their cause, so they add up linearly.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.common.statistics import quadrature
from aerial_track_range.estimation.config import Noise, VisualAttitude
from aerial_track_range.estimation.observations import View
from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.buffer import Navigation, NavPoses
from aerial_track_range.navigation.readings import AttitudePrior

# Four seconds at 60 Hz, which is longer than a gimbal's sample is used for.
_STEPS_KEPT = 256
# A step's turn of less than this is the camera rocking to and fro, which leaves no lasting error.
_ROCKING = 0.003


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


class FrameAttitude:
    """`sigma` is the last frame's error about east, north and up, beyond navigation's own.

    With a slow gimbal, `turn` is its rotation against the frame before, and `waited_s` the time
    between the two frames' samples. With positions only, `world_from_camera` is its attitude.
    """

    def __init__(self, navigation: Navigation) -> None:
        self._navigation, self._used_ns, self.waited_s = navigation, -(2**62), 0.0
        self._steps: deque[_Step] = deque(maxlen=_STEPS_KEPT)
        self._view: View | None = None
        self.world_from_camera: Floats = rotations.world_from_camera(45, 0)
        self.turn, self.turn_rate, self.sigma = np.eye(3), np.zeros(3), np.full(3, np.inf)

    @property
    def known(self) -> bool:
        return bool(self.sigma.max() <= VisualAttitude.worst_sigma)

    def correct(self, world_from_camera: Floats, sigma: Floats) -> None:
        self.world_from_camera, self.sigma = world_from_camera, sigma

    def predict(
        self,
        view: View,
        nav: NavPoses,
        depth_m: float,
        clock_sigma_s: float,
        stated: AttitudePrior | None,
    ) -> NavPoses:
        """`view` has corrected rays. Gives `nav`, with a slow gimbal's attitude filled in."""
        before, self._view = self._view, view
        if self._navigation.position_only:
            if before and self.known:
                self._dead_reckon(before, view, nav, depth_m)
            if stated and self.sigma.max() > max(VisualAttitude.stated):
                self.correct(stated.world_from_camera, np.array(VisualAttitude.stated))
        elif self._navigation.slow_gimbal:
            if before:
                self._steps.append(_step(before, view, nav, depth_m))
            nav = self._from_sample(view.stamp_ns, nav, clock_sigma_s)
        else:
            self._steps.clear()
        self.turn_rate = nav.turn_rate[0]
        return nav

    def _dead_reckon(self, before: View, view: View, nav: NavPoses, depth_m: float) -> None:
        """Travel also moves the features, so in flight the error soon grows. So does a turn,
        which is scaled by a focal length that may be a guess."""
        if (matches := before.matches(view)) is None:
            self.sigma = np.full(3, np.inf)
            return
        turn, seconds = rotations.aligning(*matches), (view.stamp_ns - before.stamp_ns) / NS
        speed = max(float(np.linalg.norm(nav.velocity_mps)) - VisualAttitude.still_mps, 0)
        parallax = speed * seconds / min(depth_m, VisualAttitude.usual_depth_m)
        turned = max(float(np.linalg.norm(rotations.log(turn))) - _ROCKING, 0)
        self.correct(
            self.world_from_camera @ turn, self.sigma + parallax + Noise.free_focal / 2 * turned
        )

    def _from_sample(self, now_ns: int, nav: NavPoses, clock_sigma_s: float) -> NavPoses:
        last = self._steps[-1] if self._steps else _Step(now_ns - 1, now_ns, np.zeros(3), 0.0)
        late_ns, half_ns = now_ns - int(nav.stamp_ns[0]), (last.end_ns - last.start_ns) // 2
        sample = self._navigation.gimbal_sample(now_ns - late_ns + half_ns)
        turn, turn_sigma = self._since(sample.stamp_ns + late_ns, now_ns)
        rate = max((np.linalg.norm(each.rate) for each in list(self._steps)[-2:]), default=0.0)
        jitter = np.radians(self._navigation.grade.attitude_jitter_deg)
        sigma = quadrature(jitter, turn_sigma, rate * np.hypot(sample.stamp_sigma_s, clock_sigma_s))
        self.waited_s, self._used_ns = abs(sample.stamp_ns - self._used_ns) / NS, sample.stamp_ns
        self.turn, attitude = rotations.exp(last.turn), sample.world_from_camera @ turn
        self.sigma = np.full(3, sigma)
        # An attitude that was carried by the images must not count as evidence against them.
        sigmas = np.array([sigma if self.waited_s else max(sigma, Noise.free_angle)])
        rates = (attitude @ last.rate)[None]
        return replace(
            nav, world_from_camera=attitude[None], turn_rate=rates, attitude_sigma=sigmas
        )

    def _since(self, sample_ns: int, now_ns: int) -> tuple[Floats, float]:
        """The turn since the sample, which may lie a little ahead, and its error."""
        turn, sigma, unseen_ns = np.eye(3), 0.0, abs(now_ns - sample_ns)
        for step in self._steps:
            if step.end_ns > sample_ns or step is self._steps[-1]:
                seen_ns = step.end_ns - max(sample_ns, step.start_ns)
                share = seen_ns / (step.end_ns - step.start_ns)
                turn = turn @ rotations.exp(share * step.turn)
                # The rate is taken as steady, but a turn may start or stop within the step.
                uneven = min(abs(share), 1 - share) * np.linalg.norm(step.turn) / 2
                sigma += abs(share) * step.sigma + float(uneven)
                unseen_ns -= abs(seen_ns)
        return turn, sigma + VisualAttitude.unseen_rate * max(unseen_ns, 0) / NS


def _step(before: View, view: View, nav: NavPoses, depth_m: float) -> _Step:
    seconds = (view.stamp_ns - before.stamp_ns) / NS
    if (matches := before.matches(view)) is None:
        return _Step(
            before.stamp_ns, view.stamp_ns, np.zeros(3), VisualAttitude.unseen_rate * seconds
        )
    # Before any depth is known, the guess and its error cover all depths out to the horizon.
    depth_m, depth_sigma = (
        (depth_m, VisualAttitude.depth_sigma)
        if depth_m < np.inf
        else (VisualAttitude.usual_depth_m, 1)
    )
    parallax = nav.velocity_mps[0] @ nav.world_from_camera[0] * seconds / depth_m
    turn = rotations.log(rotations.aligning(matches[0] - parallax, matches[1]))
    sigma = depth_sigma * np.linalg.norm(parallax) + VisualAttitude.turn_sigma * np.linalg.norm(
        turn
    )
    return _Step(before.stamp_ns, view.stamp_ns, turn, float(sigma))
