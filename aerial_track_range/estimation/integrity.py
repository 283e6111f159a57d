"""Remembers why the terrain is not to be trusted, until a window has earned trust again."""

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.estimation.bundle_adjustment import Solution
from aerial_track_range.estimation.calibration import FOCAL

_PATIENCE_NS = 0.7 * NS
# A short window fits almost anything.
_KEYFRAMES_TO_TRUST, _KEYFRAMES_TO_TRUST_LENS = 5, 9
_KEYFRAMES_TO_EXPLAIN = 14
_CALM_MISFIT = 1.8
_REGAINED_FOCAL, _LOST_FOCAL = 0.025, 0.15


class IntegrityMonitor:
    def __init__(self) -> None:
        self.flags = NONE
        self.lens_replaced = False
        self.unexplained = 0.0
        """How far a rebuilt window disagreed with the old map beyond chance, in log depth."""
        self._mismatch_ns: int | None = None

    def mismatch(self, stamp_ns: int, flagged: bool) -> bool:
        """Notes a window that does not fit; true once that has gone on too long to wait out."""
        self.flags |= Flag.NAVIGATION_MISMATCH if flagged else NONE
        self._mismatch_ns = self._mismatch_ns or stamp_ns
        hopeless = stamp_ns - self._mismatch_ns > _PATIENCE_NS
        if hopeless:
            self._mismatch_ns = None
        return hopeless

    def lens_changed(self) -> None:
        self.flags, self.lens_replaced, self._mismatch_ns = (
            self.flags | Flag.LENS_CHANGED,
            True,
            None,
        )

    def agreed(self, solution: Solution) -> None:
        self._mismatch_ns = None
        if len(solution.poses) >= _KEYFRAMES_TO_TRUST:
            self.flags &= Flag.LENS_CHANGED
        if len(solution.poses) >= _KEYFRAMES_TO_EXPLAIN:
            self.unexplained = 0.0
        calm = max(solution.misfit.position, solution.misfit.attitude) < _CALM_MISFIT
        found = solution.covariance[FOCAL, FOCAL] < _REGAINED_FOCAL**2
        if len(solution.poses) >= _KEYFRAMES_TO_TRUST_LENS and calm and found:
            self.flags = NONE

    def scale_sigma(self, solution: Solution, focal_sigma: float) -> float:
        """A focal length far from its calibration may be standing in for some other fault."""
        if self.lens_replaced:
            doubt = _LOST_FOCAL if Flag.LENS_CHANGED in self.flags else _REGAINED_FOCAL
        else:
            doubt = max(0.0, abs(solution.calibration[FOCAL]) - 2.5 * focal_sigma) / 2
        return float(np.linalg.norm([solution.scale_sigma, doubt, self.unexplained]))
