"""The chance that a track is a real object of its group.

The evidence is taken as independent, so it adds up in log-odds (naive Bayes):

    logit(confidence) = a logit(mean score) + b log(1 + seconds seen / T) + c
                        + log p(size | real) / p(size | false)
                        + log p(moved | real) / p(moved | false)

It ranks tracks and never removes one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from aerial_track_range.common.arrays import Bools, Floats, Ints, Rows
from aerial_track_range.common.classes import Catalogue, ObjectClass
from aerial_track_range.common.clock import NS
from aerial_track_range.ranging.known_size import BoxObservations
from aerial_track_range.tracking.tracks import Tracks

# a, b and c, from the logistic regression in benchmarks/confidence.py.
WEIGHTS = np.array([1.11, 0.26, 0.43])
# A false box stays on its bush, so a sighting adds little after a few seconds. One sighting counts
# for the time since the last, up to the gap between searches at `realtime`.
_SIGHTING_S, _ENOUGH_S = 0.2, 4.0
# Of the log of a box's side, about its object's.
_BOX_SIGMA = 0.12
# The range itself may be wrong, so even an impossible size only divides the odds by 30.
_WORST_SIZE = -3.4
# Parallax makes the top of a post drift, so motion only multiplies the odds by 5. Standing still
# counts for nothing, since an injured person does not move.
_MOVED = 1.6
_MOVING_MPS, _MOVED_S = 0.8, 1.0


@dataclass(frozen=True)
class _Histories(Rows):
    """`score_s` and `size_s` are integrals over the time seen, and over the time measured."""

    ids: Ints
    last_ns: Ints
    seen_s: Floats
    score_s: Floats
    measured_s: Floats
    size_s: Floats
    moving_s: Floats

    @classmethod
    def new(cls, ids: Ints) -> "_Histories":
        return cls(ids, np.full(len(ids), -NS, np.int64), *np.zeros((5, len(ids))))


class Confidence:
    """A track's history is kept for `memory_s` after it was last reported."""

    def __init__(self, memory_s: float) -> None:
        self._memory_ns, self._kept = memory_s * NS, _Histories.new(np.zeros(0, int))

    def update(self, stamp_ns: int, tracks: Tracks, size: Floats, speed_mps: Floats) -> Floats:
        """`size` is from `size_evidence`. A speed is NaN unless the object is surely moving."""
        now = _Histories.new(tracks.ids)
        _, rows, known = np.intersect1d(tracks.ids, self._kept.ids, return_indices=True)
        now[rows] = self._kept[known]
        step_s = ((stamp_ns - now.last_ns) / NS).clip(1e-3, _SIGHTING_S)
        step_s *= ~tracks.coasting | (now.seen_s == 0)
        now.last_ns[:] = stamp_ns
        now.seen_s[:] += step_s
        now.score_s[:] += step_s * tracks.scores
        now.measured_s[:] += step_s * np.isfinite(size)
        now.size_s[:] += step_s * np.nan_to_num(size)
        now.moving_s[:] += step_s * (np.nan_to_num(speed_mps) > _MOVING_MPS)
        away = stamp_ns - self._kept.last_ns <= self._memory_ns
        away[known] = False
        self._kept = now.joined(self._kept[away])
        return expit(
            history_terms(now.score_s / now.seen_s, now.seen_s) @ WEIGHTS
            + now.size_s / now.measured_s.clip(1e-9)
            + _MOVED * (now.moving_s / _MOVED_S).clip(0, 1)
        )


def history_terms(mean_scores: Floats, seen_s: Floats) -> Floats:
    """What `WEIGHTS` multiply, a row for each track."""
    lasting = np.log1p(np.minimum(seen_s, _ENOUGH_S) / _SIGHTING_S)
    return np.column_stack([logit(mean_scores.clip(0.01, 0.99)), lasting, np.ones(len(seen_s))])


def size_evidence(
    seen: BoxObservations, depth_m: Floats, sigma: Floats, sine: Floats, catalogue: Catalogue
) -> Floats:
    """The log-likelihood ratio of each box's longer side in metres, or NaN without a depth.

    `sigma` is the depth's relative error, and `sine` that of the ray's angle below the horizon.
    The ratio is 1 for any size that the class can show, and falls off as a Gaussian beyond.
    """
    least_m, most_m = np.full((2, len(seen)), np.nan)
    for name in set(seen.classes.tolist()) & set(catalogue.classes):
        rows: Bools = seen.classes == name
        least_m[rows], most_m[rows] = _possible_m(catalogue.classes[name], sine[rows].clip(0, 1))
    side_m = seen.extent.max(axis=1) * depth_m
    # Off the axis, perspective stretches a box by up to the ray's length.
    too_large = np.log(side_m / np.linalg.norm(seen.rays, axis=1) / most_m).clip(0)
    too_small = np.log(least_m / side_m).clip(0) * ~seen.cut_off
    return (-0.5 * (too_large + too_small) ** 2 / (_BOX_SIGMA**2 + sigma**2)).clip(_WORST_SIZE)


def _possible_m(kind: ObjectClass, sine: Floats) -> tuple[Floats, float]:
    """The least and the most that a box's longer side can span, from that angle above.

    Three standard deviations of size cover a child, and someone who sits or lies stretched out.
    """
    length, width, height = np.array([(b.length_m, b.width_m, b.height_m) for b in kind.bodies]).T
    slack = np.exp(0.1 + 3 * kind.spread)
    # Turned by 45 degrees, a body shows the least of its length along the image's axes.
    shown = np.maximum(np.outer(sine, length) * 0.7, np.outer(np.sqrt(1 - sine**2), height))
    least_m = np.maximum(shown, width).min(axis=1) / slack
    return least_m, float(np.sqrt(length**2 + width**2 + height**2).max() * slack)
