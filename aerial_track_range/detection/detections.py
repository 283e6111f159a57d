"""What a detector says about one image."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.arrays import Floats, Names, Rows


@dataclass(frozen=True)
class Detections(Rows):
    """Boxes are x1, y1, x2, y2 in pixels of the full image; scores run from 0 to 1."""

    boxes: Floats
    scores: Floats
    classes: Names

    @property
    def likely_boxes(self) -> Floats:
        """Where ground features are not to be trusted."""
        return self.boxes[self.scores > 0.3]

    @classmethod
    def none(cls) -> "Detections":
        return cls(np.zeros((0, 4)), np.zeros(0), np.zeros(0, str))
