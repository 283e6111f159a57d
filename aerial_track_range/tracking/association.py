"""Which detection belongs to which track."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.tracking.box_filter import BoxFilters, measurement_noise
from aerial_track_range.tracking.config import Association
from aerial_track_range.tracking.pairing import best_pairs, near_pairs, shape_iou
from aerial_track_range.tracking.track_table import TrackTable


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
    still pair.
    """
    predicted, noise = filters.shapes, measurement_noise(filters.shapes, noise_scale)
    innovation_variance = filters.variances + noise
    reach = np.maximum(
        Association.gate_sigmas * np.sqrt(innovation_variance[:2]),
        Association.least_gate * predicted[2:],
    )
    i, j = near_pairs(predicted, reach, measured.shapes)
    alike = table.groups.take(i) == measured.groups.take(j)
    i, j = i[alike], j[alike]
    ours, theirs = predicted.take(i, axis=1), measured.shapes.take(j, axis=1)
    mahalanobis2 = ((ours - theirs) ** 2 / innovation_variance.take(i, axis=1)).sum(axis=0)
    iou, score = shape_iou(ours, theirs), measured.scores.take(j)

    weights, widening = Association, innovation_variance[:2] / noise[:2]
    crowd = min(max(np.count_nonzero(iou) / (len(measured.scores) + 2) - 1, 0), 2)
    doubt = weights.vagueness * np.log(widening[0] * widening[1]) + np.sqrt(table.unseen_s)
    doubt += weights.unconfirmed * (table.ids == 0)
    gains = (weights.base - weights.crowd * crowd) - doubt.take(i) + weights.iou * iou
    gains += weights.score * score - weights.score_change * abs(score - table.scores.take(i))
    gains -= 2 * abs(np.log(ours[3] / theirs[3]))
    gains -= (weights.freedom + len(ours)) / 2 * np.log1p(mahalanobis2 / weights.freedom)
    crowding = np.zeros(len(measured.scores))
    np.maximum.at(crowding, j, iou)
    return Matches(*best_pairs(i, j, gains, (len(table.ids), len(crowding))), crowding)
