"""A noisy vector over time, as a sensor really sends it: with wrong stamps, holds and steps."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints
from aerial_track_range.common.clock import NS
from aerial_track_range.navigation.config import Dynamics, Sampling

_CAPACITY = 4096


@dataclass(frozen=True)
class Smoothed:
    """`gain` is the share of one sample's noise that is left, `drift` the error from having no
    sample nearby, and `epoch` changes at each step."""

    value: Floats
    rate: Floats
    gain: Floats
    drift: Floats
    epoch: Ints
    known: Bools


class Series:
    """Holds the last half minute or more. Nothing after `until_ns` affects an answer."""

    def __init__(self, width: int, dynamics: Dynamics) -> None:
        self._dynamics = dynamics
        self._stamps, self._epochs = np.zeros((2, _CAPACITY), np.int64)
        self._values = np.zeros((_CAPACITY, width))
        self._jitters, self._holds, self._grains = np.zeros((3, _CAPACITY))
        self._outlier: tuple[int, Floats] | None = None
        self._epoch = 0
        self._clear()

    def _clear(self) -> None:
        self._count = self._measured = self._repeats = self.latest_ns = 0
        self._variance = self._hold_s = self._grain = 0.0
        self._epoch += 1

    @property
    def last(self) -> Floats | None:
        return self._values[self._count - 1] if self._count else None

    def add(self, stamp_ns: int, value: Floats) -> None:
        if self._count and not -NS // 2 < stamp_ns - self.latest_ns < Sampling.longest_gap_s * NS:
            # One wild stamp is dropped; a second that follows on from it starts the series again.
            outlier, self._outlier = self._outlier, (stamp_ns, value)
            if outlier is None or not 0 < stamp_ns - outlier[0] < Sampling.longest_gap_s * NS:
                return
            self._clear()
            self.add(*outlier)
        self._outlier = None
        if self._count and stamp_ns - self.latest_ns < Sampling.closest_s * NS:
            return
        self.latest_ns = stamp_ns
        if self._count and self._dynamics.longest_hold_s and self._is_held(stamp_ns, value):
            return
        if self._count >= 2:
            self._watch(stamp_ns, value)
        if self._count == _CAPACITY:
            self._count //= 2
            quality = self._jitters, self._holds, self._grains
            for column in (self._stamps, self._epochs, self._values, *quality):
                column[: self._count] = column[self._count :]
        row = self._count
        self._stamps[row], self._values[row], self._epochs[row] = stamp_ns, value, self._epoch
        self._jitters[row] = max(self._variance**0.5, self._grain / 12**0.5)
        self._holds[row], self._grains[row] = self._hold_s, self._grain
        self._count += 1

    def _is_held(self, stamp_ns: int, value: Floats) -> bool:
        """A repeat is standing still, until a leap shows that the source only updates slowly."""
        leaps = np.abs(value - self._values[self._count - 1])
        if (leap := float(leaps.max())) == 0:
            if (
                not self._repeats
                and stamp_ns - self._stamps[self._count - 1] < 2 * self._hold_s * NS
            ):
                return True
            self._repeats = min(self._repeats + 1, _CAPACITY // 4)
            return False
        held_s = (stamp_ns - self._stamps[self._count - 1 - self._repeats]) / NS
        brief = held_s < self._dynamics.longest_hold_s
        if self._repeats and brief and leap > max(0.5 * held_s, Sampling.least_leap):
            self._count -= self._repeats
            if not self._hold_s:  # until more is seen, the leap may be a rounding step
                self._variance, self._measured = leap**2 / 12, 1
            self._hold_s = held_s
        elif self._hold_s:
            self._hold_s = (
                max(held_s, Sampling.hold_decay * self._hold_s)
                if self._hold_s > Sampling.least_hold_s
                else 0.0
            )
        # Rounded coordinates change one at a time.
        rounded = leap if leaps.min() < 1e-3 * leap else 0.0
        self._grain = max(self._grain, rounded) if self._hold_s else 0.0
        self._repeats = 0
        return False

    def _watch(self, stamp_ns: int, value: Floats) -> None:
        """Measures the jitter, and starts a new epoch at a step that no motion explains."""
        stamps, values, last = self._stamps, self._values, self._count - 1
        first = max(
            last - Sampling.trend, int(np.searchsorted(self._epochs[: self._count], self._epoch))
        )
        if first >= last:
            return
        gap_s, base_s = (stamp_ns - stamps[last]) / NS, (stamps[last] - stamps[first]) / NS
        innovation = value - values[last] - (values[last] - values[first]) * gap_s / base_s
        allowed = max(self._dynamics.least_step, Sampling.step_sigmas * self._variance**0.5)
        allowed += 2 * self._dynamics.acceleration * gap_s * (gap_s + base_s)
        if (
            self._measured >= Sampling.trend
            and not self._hold_s
            and innovation @ innovation > allowed**2
        ):
            self._epoch += 1
            return
        if self._hold_s or gap_s < 2 * base_s / (last - first):
            share = (stamps[last] - stamps[last - 1]) / (stamp_ns - stamps[last - 1])
            kink = values[last] - values[last - 1] - share * (value - values[last - 1])
            self._measured = min(self._measured + 1, Sampling.jitter_memory)
            self._variance += (
                kink @ kink / (1.5 * min(len(kink), 3)) - self._variance
            ) / self._measured

    def _usable(self, until_ns: int) -> int:
        return int(np.searchsorted(self._stamps[: self._count], until_ns, "right"))

    def quality(self, until_ns: int) -> tuple[float, float]:
        """The measured noise of one sample on one axis, and the seconds a value is held for."""
        last = self._usable(until_ns) - 1
        return (float(self._jitters[last]), float(self._holds[last])) if last >= 0 else (0.0, 0.0)

    def at(self, stamps_ns: Ints, until_ns: int) -> Smoothed | None:
        """Local quadratic regression (Cleveland, 1979) on the nearest samples of the same epoch."""
        count = self._usable(until_ns)
        if not count:
            return None
        after = np.searchsorted(self._stamps[:count], stamps_ns)
        rows = (after - Sampling.nearest // 2).clip(0, max(count - Sampling.nearest, 0))[:, None]
        rows = rows + np.arange(min(Sampling.nearest, count))
        apart_s = (self._stamps[rows] - stamps_ns[:, None]) / NS
        nearest = rows[np.arange(len(rows)), np.abs(apart_s).argmin(axis=1)]
        epoch = self._epochs[nearest]
        distance_s = np.where(self._epochs[rows] == epoch[:, None], np.abs(apart_s), 1e3)
        ranked_s = np.sort(distance_s, axis=1)
        rounded = bool(self._grains[count - 1])
        least_s = Sampling.rounded_smoothing_s if rounded else self._dynamics.smoothing_s
        reach_s = (ranked_s[:, min(2, count - 1), None] / 1.5).clip(least_s, 10)
        weights = np.exp(-0.5 * (distance_s / reach_s) ** 2) + 1e-12 * (distance_s < 1e3)
        basis = (apart_s / reach_s)[..., None] ** np.arange(3)
        weighted = basis.transpose(0, 2, 1) * weights[:, None]
        ridge = Sampling.rounded_ridge if rounded else Sampling.ridge
        kernel = np.linalg.solve(weighted @ basis + np.diag([0, 1e-4, ridge]), weighted)
        fitted = kernel @ (self._values[rows] - self._values[nearest, None])
        bend_s2 = np.abs((kernel[:, 0] * apart_s**2).sum(axis=1)) + ranked_s[:, 0] ** 2
        return Smoothed(
            fitted[:, 0] + self._values[nearest],
            fitted[:, 1] / reach_s,
            np.maximum(np.linalg.norm(kernel[:, 0], axis=1), Sampling.rounded_gain * rounded),
            self._dynamics.acceleration * bend_s2 / 2,
            epoch,
            ranked_s[:, 0] < Sampling.stale_s + 2 * self._holds[count - 1],
        )
