"""Which detection belongs to which track."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.tracking.box_filter import BoxFilters, measurement_noise
from aerial_track_range.tracking.pairing import best_pairs, near_pairs, shape_iou
from aerial_track_range.tracking.track_table import TrackTable

# A pair's gain is a log likelihood ratio against leaving both unpaired. These are its weights.
_BASE, _OVERLAP, _SCORE = 4.5, 3.0, 7.0
_CROWD, _VAGUENESS, _UNCONFIRMED, _UNSEEN = 1.5, 0.4, 2.0, 1.0
_SCORE_CHANGE, _HEIGHT_CHANGE = 2.3, 2.0
_TAILS = 8.0
_REACH_SIGMAS = 4.5


@dataclass(frozen=True)
class Measurements:
    """A frame's detections: `shapes` as in `box_filter`, and a number for each group of classes."""

    shapes: Floats
    scores: Floats
    groups: Ints


@dataclass(frozen=True)
class Matches:
    """`crowding` is each detection's greatest overlap with any track of its group."""

    tracks: Ints
    detections: Ints
    crowding: Floats


def associate(
    filters: BoxFilters, table: TrackTable, measured: Measurements, noise_scale: float
) -> Matches:
    """`noise_scale` scales the variance of the detector's errors.

    The gate widens with the prediction's uncertainty, so small boxes that no longer overlap can
    still pair. Errors are taken as Student's t, since boxes jump when objects are half hidden.
    """
    predicted, noise = filters.shapes, measurement_noise(filters.shapes, noise_scale)
    innovation_variance = filters.variances + noise
    reach = np.maximum(_REACH_SIGMAS * np.sqrt(innovation_variance[:2]), 0.6 * predicted[2:])
    i, j = near_pairs(predicted, reach, measured.shapes)
    alike = table.groups.take(i) == measured.groups.take(j)
    i, j = i[alike], j[alike]
    ours, theirs = predicted.take(i, axis=1), measured.shapes.take(j, axis=1)
    distance = ((ours - theirs) ** 2 / innovation_variance.take(i, axis=1)).sum(axis=0)
    overlap, score = shape_iou(ours, theirs), measured.scores.take(j)

    # In a crowd, a detection near a track is more often another object's.
    crowd = min(max(np.count_nonzero(overlap) / (len(measured.scores) + 2) - 1, 0), 2)
    widening = innovation_variance[:2] / noise[:2]
    doubt = _VAGUENESS * np.log(widening[0] * widening[1]) + _UNCONFIRMED * (table.ids == 0)
    doubt += _UNSEEN * np.sqrt(table.unseen_s)
    gains = (_BASE - _CROWD * crowd) - doubt.take(i) + _SCORE * score + _OVERLAP * overlap
    gains -= _SCORE_CHANGE * abs(score - table.scores.take(i))
    gains -= _HEIGHT_CHANGE * abs(np.log(ours[3] / theirs[3]))
    gains -= (_TAILS + 4) / 2 * np.log1p(distance / _TAILS)
    crowding = np.zeros(len(measured.scores))
    np.maximum.at(crowding, j, overlap)
    return Matches(*best_pairs(i, j, gains, (len(table.ids), len(crowding))), crowding)
