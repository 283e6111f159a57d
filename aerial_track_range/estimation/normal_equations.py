"""The linear system of one Gauss-Newton step, and the elimination of the inverse depths.

With x the poses and calibration, and d the inverse depths, the step solves

    [ H   C' ] [x]     [ g ]
    [ C   D  ] [d] = - [ e ].

Each reprojection involves one depth, so D is diagonal, and the Schur complement H - C' D^-1 C
leaves a small system in x (Triggs et al., Bundle Adjustment: A Modern Synthesis, 2000, 6.1).

A few residuals r + J x + A d that involve many depths would fill D in. They are added after the
elimination instead, which by the Woodbury identity is exact: with d = d0 + G x from the rest, they
become residuals (r + A d0) + (J + A G) x, with the covariance I + A D^-1 A'.
"""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation.state import COLUMNS, State


@dataclass(frozen=True)
class ReducedSystem:
    """`hessian` x = -`gradient`, and then d = `depth_offset` + `depth_gain` x."""

    hessian: Floats
    gradient: Floats
    depth_offset: Floats
    depth_gain: Floats


class NormalEquations:
    """H, g, C, the diagonal of D, and e."""

    def __init__(self, state: State) -> None:
        size, depths = state.size, len(state.inverse_depths)
        self.hessian, self.gradient = np.zeros((size, size)), np.zeros(size)
        self.coupling = np.zeros((depths, size))
        self.depth_hessian, self.depth_gradient = np.zeros((2, depths))
        self._on_depths: list[tuple[Floats, Floats, Floats]] = []

    def add(self, residual: Floats, jacobians: dict[str, Floats]) -> None:
        """Whitened residuals, and their Jacobians by the name of the block."""
        jacobian = np.zeros((len(residual), len(self.gradient)))
        for name in jacobians.keys() - {"inverse_depths"}:
            jacobian[:, COLUMNS[name]] = jacobians[name]
        if "inverse_depths" in jacobians:
            self._on_depths.append((residual, jacobian, jacobians["inverse_depths"]))
        else:
            self.hessian += jacobian.T @ jacobian
            self.gradient += jacobian.T @ residual

    def eliminate_depths(self) -> ReducedSystem:
        """It can be called only once, as the large `coupling` becomes the gain in place."""
        root = np.sqrt(self.depth_hessian)[:, None]
        offset = -self.depth_gradient / self.depth_hessian
        gradient, gain = self.gradient + offset @ self.coupling, self.coupling
        gain /= root
        hessian = self.hessian - gain.T @ gain
        gain /= -root
        if self._on_depths:
            residual, jacobian, by_depths = map(np.concatenate, zip(*self._on_depths, strict=True))
            residual, jacobian = residual + by_depths @ offset, jacobian + by_depths @ gain
            share = (by_depths / self.depth_hessian).T
            weight = np.linalg.inv(np.eye(len(residual)) + by_depths @ share)
            hessian += jacobian.T @ weight @ jacobian
            gradient += jacobian.T @ weight @ residual
            offset, gain = offset - share @ weight @ residual, gain - share @ weight @ jacobian
        return ReducedSystem(hessian, gradient, offset, gain)
