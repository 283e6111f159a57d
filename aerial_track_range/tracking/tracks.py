"""What the tracker says about one frame."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Names, Rows
from aerial_track_range.detection.detections import Detections


@dataclass(frozen=True)
class Tracks(Rows):
    """A coasting track was not detected in this frame: its box is predicted, its score the last.

    `edge_angle` is that of `orientation.edge_angles`, for the larger vehicles; else NaN.
    """

    ids: Ints
    boxes: Floats
    scores: Floats
    classes: Names
    coasting: Bools
    edge_angle: Floats

    @property
    def detected(self) -> Detections:
        measured = ~self.coasting
        return Detections(self.boxes[measured], self.scores[measured], self.classes[measured])

    @classmethod
    def none(cls) -> "Tracks":
        return cls(
            np.zeros(0, int),
            np.zeros((0, 4)),
            np.zeros(0),
            np.zeros(0, str),
            np.zeros(0, bool),
            np.zeros(0),
        )
