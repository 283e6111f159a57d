"""Decodes the three maps of our own network, each channels by rows by columns.

`centres` holds a logit for each group of classes that a cell is an object's centre. `shapes` holds
the centre's offset and the log of the size, in cells. `kinds` holds a logit for each class.
"""

import cv2
import numpy as np
from scipy.special import expit, logit

from aerial_track_range.arrays import Floats, Names
from aerial_track_range.classes import group_of
from aerial_track_range.detection.detections import Detections
from aerial_track_range.geometry import boxes as box_math

STRIDE_PX = 4
OUTPUTS = ["centres", "shapes", "kinds"]
MOST_BOXES = 2000
# The maps are trained toward a bell, so peaks fall short of 1. This line through the logits makes
# a score about the chance that its box is right.
_SCORE_GAIN, _SCORE_BIAS = 2.4, -0.5
_SAME_OBJECT_OVERLAP = 0.5


def decode(
    centres: Floats, shapes: Floats, kinds: Floats, names: Names, min_score: float
) -> Detections:
    """Boxes in pixels of the network's input, best first."""
    groups = [group_of(name) for name in names]
    members = np.array(list(dict.fromkeys(groups)))[:, None] == np.array(groups)
    highest = np.stack([cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in centres])
    floor = (logit(max(min_score, 1e-4)) - _SCORE_BIAS) / _SCORE_GAIN
    peaks = np.flatnonzero((centres >= highest) & (centres > floor))
    peaks = peaks[np.argsort(-centres.ravel()[peaks], kind="stable")[:MOST_BOXES]]
    group, row, column = np.unravel_index(peaks, centres.shape)

    shape = shapes[:, row, column].T.astype(float)
    size = np.exp(shape[:, 2:])
    middle = np.column_stack([column, row]) + 0.5 + shape[:, :2] * np.sqrt(size / 2)
    boxes = box_math.from_centres(middle, size) * STRIDE_PX
    scores = expit(_SCORE_GAIN * centres[group, row, column].astype(float) + _SCORE_BIAS)
    classes = names[np.where(members[group], kinds[:, row, column].T, -np.inf).argmax(axis=1)]
    rectangles = np.hstack([boxes[:, :2], box_math.sizes(boxes)])
    kept = cv2.dnn.NMSBoxesBatched(
        rectangles.tolist(), scores.tolist(), group.tolist(), 0.0, _SAME_OBJECT_OVERLAP
    )
    return Detections(boxes, scores, classes)[np.array(kept, int)]
