"""What the solver asks of a term of its cost."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import linalg

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation.normal_equations import NormalEquations
from aerial_track_range.estimation.state import State


class Linearisation(Protocol):
    @property
    def residual(self) -> Floats:
        """Whitened: of unit covariance where the factor's noise model holds."""

    def add_to(self, equations: NormalEquations) -> None: ...


class Factor(Protocol):
    def linearise(self, state: State) -> Linearisation: ...


@dataclass(frozen=True)
class Dense:
    """The linearisation of a factor with few residuals. `jacobians` are by the block's name."""

    residual: Floats
    jacobians: dict[str, Floats]

    def whitened(self, whitener: Floats) -> "Dense":
        """The arrays may have an axis for the keyframe, and another for their own rows."""
        rows = len(whitener)
        jacobians = {name: whitener @ j.reshape(rows, -1) for name, j in self.jacobians.items()}
        return Dense(whitener @ self.residual.ravel(), jacobians)

    def add_to(self, equations: NormalEquations) -> None:
        equations.add(self.residual, self.jacobians)


def whitener(covariance: Floats) -> Floats:
    """The inverse of its Cholesky factor."""
    return linalg.lapack.dtrtri(np.linalg.cholesky(covariance), lower=True)[0]


def on_own_pose(jacobians: Floats) -> Floats:
    """For residuals that each involve only their own keyframe: the Jacobian over all poses."""
    return jacobians[:, :, None] * np.eye(len(jacobians))[:, None, :, None]
