"""Decodes the three maps of our own network, each channels by rows by columns.

A map's cell speaks for 2 by 2 places that are 4 px apart, so each quantity takes four channels.
`centres` holds a logit for each group of classes that a place is an object's centre. `shapes` holds
the centre's offset and the log of the size, in places. `kinds` holds a logit for each class.
"""

import numpy as np
from scipy.special import expit, logit

from aerial_track_range.common.arrays import Floats, Names
from aerial_track_range.common.classes import CLASSES, group_of, groups_of
from aerial_track_range.detection.detections import MOST_BOXES, Detections, nms
from aerial_track_range.geometry import boxes as box_math

STRIDE_PX = 4
PLACES = 2
OUTPUTS = ["centres", "shapes", "kinds"]
# The maps are trained toward a bell, so peaks fall short of 1. This line through the logits makes
# a score about the chance that its box is right.
_SCORE_GAIN, _SCORE_BIAS = 2.4, -0.5
_SAME_OBJECT_OVERLAP = 0.5
_AROUND = np.mgrid[-1:2, -1:2].reshape(2, 9)
_VOTE = 2.0


class CentreHead:
    def __init__(self, names: Names) -> None:
        self._names = names
        groups = np.array(groups_of(names))
        self._members = groups[:, None] == np.array([group_of(name) for name in names])
        # Classes that users add have a map each, and one object may peak in several of them.
        self._rivals = np.where(np.isin(groups, groups_of(CLASSES)), np.arange(len(groups)) + 1, 0)

    def decode(
        self, centres: Floats, shapes: Floats, kinds: Floats, min_score: float
    ) -> Detections:
        """Boxes in pixels of the network's input, best first."""
        _, rows, columns = centres.shape
        centres, shapes, kinds = (
            maps.reshape(-1, PLACES, PLACES, rows, columns) for maps in (centres, shapes, kinds)
        )
        floor = (logit(max(min_score, 1e-4)) - _SCORE_BIAS) / _SCORE_GAIN
        warm = np.flatnonzero(centres > np.float32(floor))
        group, y, x, row, column = np.unravel_index(warm, centres.shape)
        # From here on, the last axis runs over a place and its eight neighbours.
        row = ((PLACES * row + y)[:, None] + _AROUND[0]).clip(0, rows * PLACES - 1)
        column = ((PLACES * column + x)[:, None] + _AROUND[1]).clip(0, columns * PLACES - 1)
        around = centres[
            group[:, None], row % PLACES, column % PLACES, row // PLACES, column // PLACES
        ]
        peaks = np.flatnonzero(around[:, 4] >= around.max(axis=1))
        peaks = peaks[np.argsort(-around[peaks, 4], kind="stable")[:MOST_BOXES]]
        group, row, column, around = group[peaks], row[peaks], column[peaks], around[peaks]

        place = (slice(None), row % PLACES, column % PLACES, row // PLACES, column // PLACES)
        shape = np.moveaxis(shapes[place], 0, -1).astype(float)
        size = np.exp(shape[..., 2:])
        middle = np.stack([column, row], axis=-1) + 0.5 + shape[..., :2] * np.sqrt(size / 2)
        votes = box_math.from_centres(middle, size) * STRIDE_PX
        weight = np.exp(_VOTE * (around - around[:, 4:5]))
        weight *= box_math.iou(votes, votes[:, 4:5]) >= 0.5
        boxes = (votes * weight[..., None]).sum(axis=1) / weight.sum(axis=1)[:, None].clip(1e-9)
        scores = expit(_SCORE_GAIN * around[:, 4].astype(float) + _SCORE_BIAS)
        named = np.where(self._members[group], kinds[place][..., 4].T, -np.inf).argmax(axis=1)
        kept = nms(boxes, scores, self._rivals[group], _SAME_OBJECT_OVERLAP)
        return Detections(boxes, scores, self._names[named])[kept]
