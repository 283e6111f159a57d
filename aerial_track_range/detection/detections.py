"""What a detector says about one image."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Ints, Names, Rows
from aerial_track_range.geometry import boxes as box_math

MOST_BOXES = 2000
USUAL_SCORE = 0.25
"""The least score of a box that is worth showing when no tracker will weigh it."""


@dataclass(frozen=True)
class Detections(Rows):
    """Boxes are x1, y1, x2, y2 in pixels of the full image; scores run from 0 to 1.

    An oriented box is held as the upright box around it and the angle of its long side, from 0 to
    pi, clockwise from the image's x axis. Other angles are NaN.
    """

    boxes: Floats
    scores: Floats
    classes: Names
    angles: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        if not len(self.angles):
            object.__setattr__(self, "angles", np.full(len(self.scores), np.nan))

    @property
    def likely_boxes(self) -> Floats:
        """Where ground features are not to be trusted."""
        return self.boxes[self.scores > 0.3]

    @classmethod
    def none(cls) -> "Detections":
        return cls(np.zeros((0, 4)), np.zeros(0), np.zeros(0, str))

    def placed(
        self, scale: Sequence[float] | Floats, shift: Sequence[float] | Floats = (0, 0)
    ) -> "Detections":
        """With x and y scaled, then shifted."""
        return replace(self, boxes=self.boxes * [*scale, *scale] + [*shift, *shift])


def nms(boxes: Floats, scores: Floats, kinds: Ints, overlap: float) -> Ints:
    """The rows that non-maximum suppression keeps within each kind, best first."""
    rectangles = np.hstack([boxes[:, :2], box_math.sizes(boxes)]).astype(float)
    rectangles[:, 0] += kinds * 1e6  # so that no two kinds overlap
    return np.array(
        cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0.0, overlap), int
    ).ravel()
