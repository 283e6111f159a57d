"""Average precision of a detector on labelled images, by group of classes."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.arrays import Bools, Floats
from aerial_track_range.classes import CLASSES, group_of
from aerial_track_range.detection.detections import Detections
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.labelled_images import LabelledImage


@dataclass(frozen=True)
class Ranking:
    """Every detection of one group, best first, and how many objects there were to find."""

    scores: Floats
    right: Bools
    objects: int

    @property
    def average_precision(self) -> float:
        precision = self.right.cumsum() / np.arange(1, len(self.right) + 1)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(envelope[self.right].sum() / self.objects)


def rank(items: list[LabelledImage], found: list[Detections], group: str) -> Ranking:
    """A box is right at half overlap. A wrong one lying mostly in an ignored region is left out."""
    scores, right, objects = [], [], 0
    for item, detections in zip(items, found, strict=True):
        truth = item.boxes[np.array([group_of(name) == group for name in item.classes], bool)]
        ignored = item.boxes[~np.isin(item.classes, list(CLASSES))]
        ours = detections[np.array([group_of(name) == group for name in detections.classes], bool)]
        ours = ours[np.argsort(-ours.scores)]
        overlaps = box_math.overlap(ours.boxes[:, None], truth)
        covered = box_math.shared_area(ours.boxes[:, None], ignored).max(axis=1, initial=0)
        objects += len(truth)
        for score, row, excused in zip(
            ours.scores, overlaps, covered > box_math.areas(ours.boxes) / 2, strict=True
        ):
            hit = row.max(initial=0) >= 0.5
            if hit:
                overlaps[:, row.argmax()] = 0
            if hit or not excused:
                scores.append(score)
                right.append(hit)
    order = np.argsort(scores)[::-1]
    return Ranking(np.array(scores)[order], np.array(right, bool)[order], objects)
