"""A gimbal's latest attitudes, and whether they come often enough to be interpolated."""

from bisect import bisect_right

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.navigation.config import Sampling
from aerial_track_range.navigation.readings import GimbalAttitude

_KEPT, _JUDGED = 1024, 3


class GimbalSamples:
    """Nothing after `until_ns` affects an answer."""

    def __init__(self) -> None:
        self._samples: list[GimbalAttitude] = []

    def __bool__(self) -> bool:
        return bool(self._samples)

    def add(self, sample: GimbalAttitude) -> None:
        step_ns = sample.stamp_ns - self._samples[-1].stamp_ns if self._samples else NS
        if step_ns < -NS // 2:  # time has started again, or the last stamp was wild
            del self._samples[self._count(sample.stamp_ns - 1) :]
        elif step_ns < Sampling.closest_s * NS:
            return
        self._samples.append(sample)
        del self._samples[:-_KEPT]

    def latest(self, stamp_ns: int, until_ns: int) -> GimbalAttitude | None:
        """The last one up to this stamp, or else the very first."""
        count = self._count(min(stamp_ns, until_ns)) or min(self._count(until_ns), 1)
        return self._samples[count - 1] if count else None

    def sparse(self, now_ns: int, until_ns: int) -> bool:
        """Whether the last few are too far apart, or too loosely timed, to give the attitude."""
        count = self._count(until_ns)
        last = self._samples[max(count - _JUDGED, 0) : count]
        if len(last) < _JUDGED:
            return bool(last)
        steps_ns = np.diff([*(each.stamp_ns for each in last), now_ns])
        return bool(last[-1].stamp_sigma_s or steps_ns.max() > Sampling.slow_gimbal_s * NS)

    def _count(self, until_ns: int) -> int:
        return bisect_right(self._samples, until_ns, key=lambda each: each.stamp_ns)
