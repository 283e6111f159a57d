"""Decodes the outputs of other people's detectors. docs/models.md has the table of layouts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints, Rows
from aerial_track_range.detection.detections import MOST_BOXES, nms
from aerial_track_range.geometry import boxes as box_math

# The limits that the Ultralytics package applies by default.
_SAME_OBJECT_OVERLAP, _MOST_CANDIDATES = 0.7, 30_000


@dataclass(frozen=True)
class Candidates(Rows):
    """`shapes` are centre and size in the network's pixels, turned by `angles` unless NaN."""

    shapes: Floats
    scores: Floats
    kinds: Ints
    angles: Floats

    @property
    def boxes(self) -> Floats:
        """Upright, around each shape."""
        return box_math.around_turned(self.shapes, self.angles)[0]


@dataclass(frozen=True)
class Layout:
    """`read` takes a row for each candidate. `columns` is their count, given that of classes."""

    read: Callable[[Floats], Candidates]
    columns: Callable[[int], int]
    raw: bool = False
    stretched: bool = False
    in_fractions: bool = False

    def decode(self, rows: Floats, input_px: Ints, min_score: float) -> Candidates:
        found = self.read(rows.astype(np.float32, copy=False))
        found = found[np.flatnonzero(found.scores > min_score)]
        found = found[np.flatnonzero(np.isfinite(found.shapes).all(axis=1))]
        found = found[np.argsort(-found.scores, kind="stable")[:_MOST_CANDIDATES]]
        if self.in_fractions:
            found.shapes[:] *= np.tile(input_px, 2)
        if not self.raw or not len(found):
            return found
        if np.isnan(found.angles[0]):
            return found[nms(found.boxes, found.scores, found.kinds, _SAME_OBJECT_OVERLAP)]
        return _unrepeated_turned(found[: 2 * MOST_BOXES])


def _best_class(shapes: Floats, scores: Floats, angles: Floats | None = None) -> Candidates:
    upright = np.full(len(shapes), np.nan)
    return Candidates(
        shapes, scores.max(axis=1), scores.argmax(axis=1), upright if angles is None else angles
    )


def _listed(rows: Floats, corners: bool = False) -> Candidates:
    """Rows of a box, score, class and perhaps an angle."""
    box = rows[:, :4]
    shapes = np.hstack([box_math.centres(box), box_math.sizes(box)]) if corners else box
    angles = rows[:, 6] if rows.shape[1] > 6 else np.full(len(rows), np.nan)
    return Candidates(shapes, rows[:, 4], np.nan_to_num(rows[:, 5]).round().astype(int), angles)


LAYOUTS: Mapping[str, Layout] = {
    "yolov5": Layout(
        lambda rows: _best_class(rows[:, :4], rows[:, 4:5] * rows[:, 5:]), lambda n: n + 5, raw=True
    ),
    "yolov8": Layout(lambda rows: _best_class(rows[:, :4], rows[:, 4:]), lambda n: n + 4, raw=True),
    "end_to_end": Layout(lambda rows: _listed(rows, corners=True), lambda _: 6),
    "oriented": Layout(
        lambda rows: _best_class(rows[:, :4], rows[:, 4:-1], rows[:, -1]), lambda n: n + 5, raw=True
    ),
    "oriented_end_to_end": Layout(_listed, lambda _: 7),
    "rtdetr": Layout(_listed, lambda _: 6, stretched=True, in_fractions=True),
    "dfine": Layout(lambda rows: _listed(rows, corners=True), lambda _: 6, stretched=True),
}


def _unrepeated_turned(found: Candidates) -> Candidates:
    """Drops each shape that is like a better one of its class; `found` is best first.

    Likeness is 1 less the Hellinger distance between Gaussians with the shapes' moments, which is
    the measure that these models are trained with.
    """
    length, width = found.shapes[:, 2:].T.astype(float) ** 2 / 12
    cosine, sine = np.cos(found.angles), np.sin(found.angles)
    xx, yy = length * cosine**2 + width * sine**2, length * sine**2 + width * cosine**2
    xy = (length - width) * cosine * sine
    boxes = found.boxes
    near = (box_math.shared_area(boxes[:, None], boxes) > 0) & (found.kinds[:, None] == found.kinds)
    i, j = np.nonzero(np.triu(near, 1))
    x, y = (found.shapes[i, :2] - found.shapes[j, :2]).T
    a, b, c = xx[i] + xx[j], yy[i] + yy[j], xy[i] + xy[j]
    spread, own = a * b - c**2 + 1e-9, np.sqrt(length * width)
    apart = (b * x**2 + a * y**2 - 2 * c * x * y) / (4 * spread)
    shared = np.exp(-apart) * np.sqrt(4 * own[i] * own[j] / spread)
    alike = 1 - np.sqrt((1 - shared).clip(0)) >= _SAME_OBJECT_OVERLAP
    return found[~np.isin(np.arange(len(found)), j[alike])]
