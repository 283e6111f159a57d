"""The integrity monitor: says when a solution is not to be trusted, and widens its error.

`NAVIGATION_MISMATCH` is raised by a window that fails the chi-squared test, and `LENS_CHANGED` by a
zoom. Both stand until a long enough window passes, and the second until it also shows the lens.
"""

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.common.statistics import GATE_SIGMAS, quadrature
from aerial_track_range.estimation.config import Integrity, Keyframes, Noise
from aerial_track_range.estimation.solution import Solution
from aerial_track_range.estimation.state import FOCAL, RADIAL


class IntegrityMonitor:
    def __init__(self) -> None:
        self.flags, self.lens_replaced = NONE, False
        self._mismatch_ns: int | None = None
        self._unexplained = 0.0

    def mismatch(self, stamp_ns: int, flagged: bool) -> bool:
        """Notes a window that does not fit; true once that has gone on too long to wait out."""
        self.flags |= Flag.NAVIGATION_MISMATCH if flagged else NONE
        since_ns = self._mismatch_ns or stamp_ns
        lasting = stamp_ns - since_ns > Integrity.patience_s * NS
        self._mismatch_ns = None if lasting else since_ns
        return lasting

    def lens_changed(self) -> None:
        self.flags |= Flag.LENS_CHANGED
        self.lens_replaced, self._mismatch_ns = True, None

    def passed(self, solution: Solution) -> None:
        self._mismatch_ns = None
        if len(solution.poses) >= Integrity.keyframes_to_trust:
            self.flags &= Flag.LENS_CHANGED
        if len(solution.poses) >= Keyframes.window:
            self._unexplained = 0.0
        shown = solution.covariance[FOCAL, FOCAL] < Noise.nominal_focal**2
        if shown and len(solution.poses) >= 2 * Integrity.keyframes_to_trust:
            self.flags = NONE

    def zoomed(self, apart: float, sigma: float) -> bool:
        """Whether a new window's log depths lie clearly `apart` from the old map's.

        A lesser disagreement widens the scale's error until the window is full.
        """
        clearly = abs(apart) > max(2 * Integrity.changed_focal, GATE_SIGMAS * sigma)
        self._unexplained = 0.0 if clearly else max(apart**2 - 2 * sigma**2, 0) ** 0.5
        return clearly

    def focal_excess(self, solution: Solution, focal_sigma: float) -> float:
        """How far the images pull the focal length beyond what its calibration allows."""
        excess = abs(solution.calibration[FOCAL]) - GATE_SIGMAS * focal_sigma
        return 0.0 if self.lens_replaced else max(excess, 0.0)

    def scale_sigma(self, solution: Solution, focal_sigma: float, attitude_known: bool) -> float:
        """With the errors that the adjustment's covariance does not know of.

        A focal length that is far off may stand in for some other fault, and one that was found in
        flight is no better than a nominal one. Without navigation's attitudes, the scale also leans
        on a lens model whose one radial term does not quite fit a real lens.
        """
        lens = self.focal_excess(solution, focal_sigma) + Noise.nominal_focal * self.lens_replaced
        shape = solution.scale_gain[RADIAL] * Noise.measured_radial * (not attitude_known)
        sigma = quadrature(solution.scale_sigma, lens, shape, self._unexplained)
        return sigma * chi2_inflation(solution)


def consistent(solution: Solution) -> bool:
    """Whether the images fit each other, and navigation fits them about as its grade says."""
    return (
        solution.chi2.position < Integrity.worst_chi2_position
        and solution.chi2.attitude < Integrity.worst_chi2_attitude
        and solution.error_px < Integrity.worst_error_px
    )


def chi2_inflation(solution: Solution) -> float:
    """Navigation that fits worse than its grade is taken to be that much worse."""
    worst = max(solution.chi2.position, solution.chi2.attitude)
    return float(np.sqrt(max(1.0, worst / Integrity.usual_chi2)))
