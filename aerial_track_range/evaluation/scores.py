"""The figures by which ranging is judged. No answer counts as an infinite error."""

from functools import reduce

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.evaluation.comparison import Comparison
from aerial_track_range.ranging.error_model import PROMISE

WARM_UP_S = 2.0


def pooled(comparisons: list[Comparison]) -> Comparison:
    return reduce(Comparison.joined, comparisons)


def warmed_up(comparison: Comparison, from_s: float = WARM_UP_S) -> Comparison:
    return comparison[~(comparison.time_s < from_s)]


def error_scores(error: Floats) -> dict[str, float]:
    return {
        "count": len(error),
        "answered": _share(np.isfinite(error)),
        "median_error": quantile(error, 0.5),
        "p90_error": quantile(error, 0.9),
    }


def scores(compared: Comparison) -> dict[str, float]:
    """Coverage, width and the share of large errors caught are among the ranges given."""
    given = compared[np.isfinite(compared.range_m)]
    wrong = given.error > PROMISE
    speed_error = np.nan_to_num(np.abs(compared.speed_mps - compared.true_speed_mps), nan=np.inf)
    return error_scores(compared.error) | {
        "coverage": _share((given.low_m <= given.true_m) & (given.true_m <= given.high_m)),
        "half_width": quantile((given.high_m - given.low_m) / (2 * given.range_m), 0.5),
        "reliable": _share(compared.reliable),
        "large_errors_caught": _share(~given.reliable[wrong]),
        "wrong_among_reliable": _share(wrong[given.reliable]),
        "speed_error_moving_mps": quantile(speed_error[compared.true_speed_mps > 0], 0.5),
        "speed_error_parked_mps": quantile(speed_error[compared.true_speed_mps == 0], 0.5),
    }


def quantile(values: Floats, share: float) -> float:
    """NaN of nothing. It is one of the values, so infinities do no harm."""
    return float(np.sort(values)[int(np.ceil(share * len(values))) - 1]) if len(values) else np.nan


def _share(which: Bools) -> float:
    return float(which.mean()) if len(which) else np.nan
