"""Minimises the sum of the factors' squared residuals by Gauss-Newton.

A block that is held keeps its value, but its uncertainty still reaches the others. That is
consider analysis (Tapley, Schutz and Born, Statistical Orbit Determination, 2004, chapter 6): with
f the free and c the held variables, the optimum moves with them by K = -H_ff^-1 H_fc, and so

    P_ff = H_ff^-1 + K P_cc K',    P_fc = K P_cc.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation.config import Keyframes
from aerial_track_range.estimation.factors.factor import Factor, Linearisation
from aerial_track_range.estimation.gaussian import Gaussian
from aerial_track_range.estimation.normal_equations import NormalEquations
from aerial_track_range.estimation.state import CALIBRATION_SIZE, COLUMNS, FOCAL, RADIAL, State


@dataclass(frozen=True)
class Optimum:
    """All but the `state` are from before the last step, which is small.

    `depth_gain` is how the inverse depths follow the other blocks. `posterior` is the
    calibration's, as it would be had no block been held.
    """

    state: State
    linearisations: list[Linearisation]
    covariance: Floats
    depth_gain: Floats
    posterior: Gaussian


def bundle_adjust(
    state: State, factors: Sequence[Factor], held: Mapping[str, float], iterations: int
) -> Optimum | None:
    """`held` gives the standard deviation of each block that is not to move.

    None where the problem is singular.
    """
    free, held_sigma = np.ones(state.size, bool), np.zeros(state.size)
    for name, sigma in held.items():
        free[COLUMNS[name]], held_sigma[COLUMNS[name]] = False, sigma
    for _ in range(iterations):
        equations, start = NormalEquations(state), state
        for each in (linearisations := [factor.linearise(state) for factor in factors]):
            each.add_to(equations)
        system, step = equations.eliminate_depths(), np.zeros(state.size)
        try:
            cholesky = linalg.cho_factor(system.hessian[np.ix_(free, free)])
        except (linalg.LinAlgError, ValueError):
            return None
        step[free] = -linalg.cho_solve(cholesky, system.gradient[free])
        angles = np.append(step[COLUMNS["poses"]].reshape(-1, 6)[:, 3:], step[[FOCAL, RADIAL]])
        share = Keyframes.longest_step / max(np.abs(angles).max(), Keyframes.longest_step)
        state = state.moved(share * step, share * (system.depth_offset + system.depth_gain @ step))
        if -step @ system.gradient < 1:  # the step was within one standard deviation
            break

    covariance = np.zeros_like(system.hessian)
    covariance[np.ix_(free, free)] = linalg.cho_solve(cholesky, np.eye(free.sum()))
    considered = (np.eye(state.size) - covariance @ system.hessian)[:, ~free] * held_sigma[~free]
    covariance += considered @ considered.T

    # The poses are marginalised by a second Schur complement.
    own, poses = slice(CALIBRATION_SIZE), COLUMNS["poses"]
    gain = np.linalg.solve(system.hessian[poses, poses], system.hessian[poses, own]).T
    information = system.hessian[own, own] - gain @ system.hessian[poses, own]
    gradient = system.gradient[own] - gain @ system.gradient[poses]
    posterior = Gaussian(information, information @ start.calibration - gradient)
    return Optimum(state, linearisations, covariance, system.depth_gain, posterior)
