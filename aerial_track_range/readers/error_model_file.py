"""The JSON file of error models, as `calibrate` writes it."""

import json
from dataclasses import asdict
from pathlib import Path

from aerial_track_range.common.errors import InputError
from aerial_track_range.ranging.error_model import FEATURES, ErrorModel
from aerial_track_range.readers.formats.documents import read_json

BUNDLED_ERROR_MODEL = Path(__file__).parents[1] / "ranging" / "error_model.json"
FORMAT = 1
# Fitted gains, quantiles and weights are of the order of 1 to 10.
_LARGEST_NUMBER = 1e6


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
