"""A Gaussian in information form, in which independent evidence adds up."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats


@dataclass(frozen=True)
class Gaussian:
    """`information` is the inverse of the covariance, and `vector` is that times the mean.

    Evidence that leaves some direction open has a singular `information`, and no mean.
    """

    information: Floats
    vector: Floats

    @property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.information)

    @property
    def mean(self) -> Floats:
        return np.linalg.solve(self.information, self.vector)

    def plus(self, other: "Gaussian", weight: float = 1.0) -> "Gaussian":
        information = self.information + weight * other.information
        return Gaussian(information, self.vector + weight * other.vector)

    def marginalise(self, index: int) -> "Gaussian":
        """What is left when one variable may be anything: the Schur complement on that one."""
        row = self.information[index]
        gain = row / max(row[index], 1e-9)
        return Gaussian(
            self.information - np.outer(gain, row), self.vector - gain * self.vector[index]
        )
