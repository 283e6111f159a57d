"""Turns propagated uncertainty into a 90% interval, and into the chance of an error over 10%."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit, logit, ndtr

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.documents import read_json

BUNDLED_ERROR_MODEL = Path(__file__).with_name("error_model.json")
FORMAT = 1
PROMISE = 0.1
NORMAL_90 = 1.645
FEATURES = ("constant", "gaussian_tail", "log_local_sigma", "edge")
# Fitted gains, quantiles and weights are of the order of 1 to 10.
_LARGEST_NUMBER = 1e6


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


def read_error_models(path: Path) -> dict[str, ErrorModel]:
    """The models for `objects` and for `points`."""
    try:
        content = read_json(path)
        if content["format"] != FORMAT:
            raise InputError(
                f"{path} has format {content['format']!r}; this release reads {FORMAT}."
            )
        return {
            kind: ErrorModel(
                _number(content[kind]["local_gain"], 0),
                {source: _number(value, 0) for source, value in content[kind]["quantiles"].items()},
                tuple(_number(content[kind]["weights"][name]) for name in FEATURES),
            )
            for kind in ("objects", "points")
        }
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is not an error model made by `calibrate`: {error!r}") from error


def _number(value: float, above: float = -_LARGEST_NUMBER) -> float:
    """A gain or quantile of 0 or NaN would call every range reliable, or none."""
    if not above < float(value) < _LARGEST_NUMBER:
        raise ValueError(f"{value} is not between {above:g} and {_LARGEST_NUMBER:g}")
    return float(value)


def write_error_models(models: dict[str, ErrorModel], path: Path, replace: bool = True) -> None:
    content = {
        kind: asdict(m) | {"weights": dict(zip(FEATURES, m.weights, strict=True))}
        for kind, m in models.items()
    }
    with path.open("w" if replace else "x", encoding="utf-8") as file:
        file.write(json.dumps({"format": FORMAT, **content}, indent=2) + "\n")
