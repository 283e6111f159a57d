"""Refits an error model to runs with known truth, by split conformal prediction.

A third of the ranges fit the model's shape, and the rest set the intervals' width. Ranges within
one run share their scale error, so it is the number of runs that says how sure that width is.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.statistics import NORMAL_90
from aerial_track_range.evaluation.comparison import Comparison
from aerial_track_range.evaluation.scores import pooled, quantile
from aerial_track_range.ranging.error_model import PROMISE, ErrorModel

LEAST_RANGES = 20
RUNS_TO_NARROW = 10
_GAINS = np.geomspace(0.6, 2, 15)
_LEAST_FOR_GAIN = 500
_PULL_TO_START = 5.0


def refit(start: ErrorModel, runs: list[Comparison]) -> ErrorModel:
    """With fewer than RUNS_TO_NARROW runs behind it, the model can only become more careful."""
    runs = [run[np.isfinite(run.range_m)] for run in runs]
    every = pooled(runs)
    if len(every) < LEAST_RANGES:
        raise InputError(
            f"Only {len(every)} ranges have a true value; calibration needs {LEAST_RANGES}."
        )
    run_of = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    shaping = np.random.default_rng(0).permutation(len(every)) < len(every) // 3
    model = start
    if len(runs) >= RUNS_TO_NARROW and shaping.sum() >= _LEAST_FOR_GAIN:
        tries = [replace(start, local_gain=round(float(gain), 3)) for gain in _GAINS]
        model = min(tries, key=lambda each: _unevenness(each, every[shaping]))

    quantiles = dict(start.quantiles)
    for source in sorted(set(every.source.tolist())):
        rows = ~shaping & (every.source == source)
        count = len(np.unique(run_of[rows]))
        if rows.sum() >= LEAST_RANGES // 2:
            level = min(0.9 + max(0.9 / count, 0.2 / count**0.5), 0.95)
            found = round(quantile(_score(model, every[rows]), level), 3)
            enough = count >= RUNS_TO_NARROW and rows.sum() >= _LEAST_FOR_GAIN
            quantiles[source] = found if enough else max(found, quantiles.get(source, NORMAL_90))
    weights = _logistic(model, every)
    if len(runs) < RUNS_TO_NARROW:
        features = model.features(*every.evidence.T)
        rise = float(np.mean(features @ weights - features @ start.weights))
        weights = np.add(start.weights, (max(rise, 0), 0, 0, 0))
    return replace(model, quantiles=quantiles, weights=tuple(np.round(weights, 3).tolist()))


def _score(model: ErrorModel, compared: Comparison) -> Floats:
    return np.abs(np.log(compared.range_m / compared.true_m)) / model.sigma(
        *compared.evidence.T[:2]
    )


def _unevenness(model: ErrorModel, compared: Comparison) -> float:
    """How much the coverage differs between good, middling and poor navigation."""
    score = _score(model, compared)
    held = (score <= quantile(score, 0.9))[compared.evidence[:, 0].argsort()]
    return float(np.std([third.mean() for third in np.array_split(held, 3)]))


def _logistic(model: ErrorModel, compared: Comparison) -> Floats:
    """Large shared errors have a floor of their own, and would drown out the local ones here."""
    compared = compared[compared.evidence[:, 0] <= quantile(compared.evidence[:, 0], 2 / 3)]
    features, wrong = model.features(*compared.evidence.T), compared.error > PROMISE

    # More uncertainty must never mean more trust.
    bounds = [(None, None)] + [(0, None)] * (features.shape[1] - 1)

    def cost(weights: Floats) -> tuple[float, Floats]:
        logits, moved = features @ weights, weights - model.weights
        value = (
            np.logaddexp(0, logits) - wrong * logits
        ).sum() + _PULL_TO_START * moved @ moved / 2
        return value, features.T @ (expit(logits) - wrong) + _PULL_TO_START * moved

    return minimize(cost, model.weights, jac=True, bounds=bounds).x
