"""Turns propagated uncertainty into a 90% interval, and into the chance of an error over 10%."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.statistics import NORMAL_90

PROMISE = 0.1
FEATURES = ("constant", "gaussian_tail", "log_local_sigma", "edge")


@dataclass(frozen=True)
class ErrorModel:
    """For one kind of query, objects or points.

    sigma = hypot(shared, local_gain * local), and the interval is range * exp(+-quantile * sigma)
    with the quantile of the leading source. `weights` are a logistic model's, on FEATURES.
    """

    local_gain: float
    quantiles: dict[str, float]
    weights: tuple[float, ...]

    def sigma(self, shared: Floats, local: Floats) -> Floats:
        return np.hypot(shared, self.local_gain * local)

    def features(self, shared: Floats, local: Floats, edge: Floats) -> Floats:
        tail = 2 * ndtr(-PROMISE / self.sigma(shared, local).clip(1e-6))
        columns = (
            np.ones_like(edge),
            logit(tail.clip(2e-3, 0.9)),
            np.log(local.clip(2e-3, 0.3)),
            np.sqrt(edge),
        )
        return np.column_stack(columns)

    def risk(self, shared: Floats, local: Floats, edge: Floats) -> Floats:
        """Never below a normal tail, since flights sample their shared error only thinly."""
        learned = expit(self.features(shared, local, edge) @ self.weights)
        sigma = self.sigma(shared, local) * self.quantiles.get("terrain", NORMAL_90) / NORMAL_90
        return np.maximum(learned, 2 * ndtr(-PROMISE / sigma.clip(1e-6)))
