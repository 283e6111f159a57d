"""Precision and recall of a detector on labelled images, by group of classes."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from itertools import pairwise

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Names
from aerial_track_range.common.classes import IGNORED, group_of, groups_of
from aerial_track_range.detection.detections import Detections
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.readers.labels.sets import LabelledImage, LabelledSet

HEIGHTS_PX = (0, 16, 32, 64, math.inf)
_OVERLAPS = np.linspace(0.5, 0.95, 10)


@dataclass(frozen=True)
class Ranking:
    """Every detection of one group, best first, and the height of every object to find.

    A right detection has the height of its object, and a wrong one its own.
    """

    scores: Floats
    right: Bools
    heights_px: Floats
    true_heights_px: Floats

    @property
    def average_precision(self) -> float:
        precision = self.right.cumsum() / np.arange(1, len(self.right) + 1)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return _share(envelope[self.right].sum(), len(self.true_heights_px))

    def at(self, score: float, low_px: float = 0, high_px: float = math.inf) -> dict[str, float]:
        """For detections of at least this score, and heights from low up to high."""
        counted = (self.scores >= score) & (self.heights_px >= low_px) & (self.heights_px < high_px)
        objects = int(((self.true_heights_px >= low_px) & (self.true_heights_px < high_px)).sum())
        hits = self.right[counted].sum()
        return {
            "objects": objects,
            "precision": _share(hits, counted.sum()),
            "recall": _share(hits, objects),
        }


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def _of_group(names: Names, group: str) -> Bools:
    return np.array([group_of(name) == group for name in names.tolist()], bool)


def rank(
    items: Iterable[LabelledImage],
    found: Iterable[Detections],
    group: str,
    overlap: float = 0.5,
    by_centre: bool = False,
) -> Ranking:
    """A wrong box that lies mostly in an ignored region is left out.

    `by_centre` is for loose labels: a box of any size is right if its centre is in the label.
    """
    rows, true_heights = [], []
    for item, detections in zip(items, found, strict=True):
        truth = item.boxes[_of_group(item.classes, group)]
        ignored = item.boxes[np.isin(item.classes, IGNORED)]
        ours = detections[_of_group(detections.classes, group)]
        ours = ours[np.argsort(-ours.scores)]
        overlaps = box_math.iou(ours.boxes[:, None], truth)
        if by_centre:  # of several labels that hold it, the best overlapped is taken
            held = box_math.holds(truth, box_math.centres(ours.boxes)[:, None])
            overlaps = held * (1 + overlaps)
        covered = box_math.shared_area(ours.boxes[:, None], ignored).max(axis=1, initial=0)
        heights, right = box_math.sizes(ours.boxes)[:, 1], np.zeros(len(ours), bool)
        true_heights.append(box_math.sizes(truth)[:, 1])
        for row in np.flatnonzero((overlaps >= overlap).any(axis=1)):
            best = overlaps[row].argmax()
            if overlaps[row, best] >= overlap:
                overlaps[:, best], right[row], heights[row] = 0, True, true_heights[-1][best]
        counted = right | (covered <= box_math.areas(ours.boxes) / 2)
        rows.append(np.column_stack([ours.scores, right, heights])[counted])
    table = np.vstack(rows)
    scores, hits, heights = table[np.argsort(-table[:, 0], kind="stable")].T
    return Ranking(scores, hits > 0, heights, np.concatenate(true_heights))


def score_set(
    labelled: LabelledSet, found: list[Detections], score: float
) -> dict[str, dict[str, float]]:
    """For each group that the set labels, and then for each band of its objects' heights."""
    scores, every, centred = {}, [], []
    for group in groups_of(labelled.names):
        rankings = [rank(labelled.images, found, group, overlap) for overlap in _OVERLAPS]
        if not len(rankings[0].true_heights_px):
            continue
        every.append(rankings[0])
        precisions = [each.average_precision for each in rankings]
        averages = {"ap50": precisions[0], "ap50_95": float(np.mean(precisions))}
        scores[group] = rankings[0].at(score) | averages
        centred.append(rank(labelled.images, found, group, by_centre=True))
        scores[f"{group} by centre"] = centred[-1].at(score)
        for low, high in pairwise(HEIGHTS_PX):
            band = f"{low}-{high}" if high < math.inf else f"over {low}"
            if (within := rankings[0].at(score, low, high))["objects"]:
                scores[f"{group} {band} px"] = within
    if len(every) > 1:
        groups = [each for each in scores.values() if "ap50" in each]
        means = {key: float(np.mean([each[key] for each in groups])) for key in ("ap50", "ap50_95")}
        scores["all classes"] = _pooled(every).at(score) | means
        scores["all classes by centre"] = _pooled(centred).at(score)
    return scores


def _pooled(rankings: list[Ranking]) -> Ranking:
    return Ranking(*map(np.concatenate, zip(*map(astuple, rankings), strict=True)))
