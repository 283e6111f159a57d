"""What is known of the calibration c beforehand: r = L' (c - mean), where L L' is its information.

It holds the grade's prior and the evidence of keyframes that were marginalised; see `calibration`.
"""

import numpy as np

from aerial_track_range.estimation.factors.factor import Dense
from aerial_track_range.estimation.gaussian import Gaussian
from aerial_track_range.estimation.state import CALIBRATION_BLOCKS, COLUMNS, State


class CalibrationPriorFactor:
    def __init__(self, prior: Gaussian) -> None:
        self._root, self._mean = np.linalg.cholesky(prior.information).T, prior.mean

    def linearise(self, state: State) -> Dense:
        jacobians = {name: self._root[:, COLUMNS[name]] for name in CALIBRATION_BLOCKS}
        return Dense(self._root @ (state.calibration - self._mean), jacobians)
