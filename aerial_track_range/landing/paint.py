"""What the window should look like, given its markings, so that only the rest need be judged.

A marking excuses its own colour in its own place, and nothing else: a person lying on an H differs
from the painted model as much as from bare ground.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.contrast import wide_ground
from aerial_track_range.landing.markings import Marking
from aerial_track_range.landing.window import Window, grown
from aerial_track_range.motion.features import warp

# Paint that differs less than this from what it is on, in grey levels, is covered or washed out.
_LEAST_CONTRAST = 35.0
# An encoder rings beside an edge, and smears its colour, by this share of its height.
_RINGING = 0.12
_NEXT, _NEAR = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)
_SUBCELL_BITS = 4


@dataclass(frozen=True)
class Paint:
    """`ground` is the colour of the bare ground at each cell. Within `part` of the window, colours
    from `low` to `high` are expected of the cells that are `marked`; the two differ at edges."""

    ground: Floats
    marked: Bools
    part: tuple[slice, slice]
    low: Floats
    high: Floats

    @classmethod
    def of(cls, window: Window, markings: Sequence[Marking]) -> "Paint":
        """Colours are read from the window itself, so they follow the exposure."""
        labels = np.zeros(window.size[::-1], np.uint8)
        ordered = sorted(markings, key=lambda each: -float(box_math.areas(each.box)))[:255]
        for label, marking in enumerate(ordered, start=1):
            for outline in marking.outlines:
                _fill(labels, warp(window.from_image, outline), label)
        if labels.any():
            painted = cls._modelled(window, labels, len(ordered))
            if painted:
                return painted
        nothing = np.s_[:0, :0]
        empty = window.cells[nothing]
        return cls(wide_ground(window.cells), window.none(), nothing, empty, empty)

    @classmethod
    def _modelled(cls, window: Window, labels: Floats, count: int) -> "Paint | None":
        marked = grown(labels > 0, 2)
        x, y, width, height = cv2.boundingRect(grown(marked, 3).view(np.uint8))
        part = np.s_[y : y + height, x : x + width]
        cells, labels = window.cells[part], labels[part]
        pure = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _NEXT) == 0
        colours = np.zeros((count + 1, 3), np.float32)
        for label in range(len(colours)):
            area = labels == label
            sample = cells[area & pure] if (area & pure).sum() > 0.1 * area.sum() else cells[area]
            if len(sample):
                colours[label] = np.median(sample[:: len(sample) // 300 + 1], axis=0)
        present = colours[np.flatnonzero(np.bincount(labels[::2, ::2].ravel()))]
        if np.linalg.norm(np.ptp(present, axis=0)) < _LEAST_CONTRAST:
            return None
        bare = window.cells.copy()
        np.copyto(
            bare[part],
            present[0],
            where=marked[part][..., None],
        )
        ground = wide_ground(bare)
        model = colours.take(labels, axis=0)
        np.copyto(model, ground[part], where=(labels == 0)[..., None])
        slack = _RINGING * cv2.morphologyEx(model, cv2.MORPH_GRADIENT, _NEAR)
        low, high = cv2.erode(model, _NEXT) - slack, cv2.dilate(model, _NEXT) + slack
        return cls(ground, marked, part, low, high)

    @property
    def edges(self) -> Bools:
        """Where so wide a range is expected that a shadow would not show."""
        edges = np.zeros_like(self.marked)
        edges[self.part] = self.high[..., 0] - self.low[..., 0] > _LEAST_CONTRAST
        return edges

    def expected(self, cells: Floats) -> Floats:
        """The colours nearest to the cells' own that the ground and its markings account for."""
        expected = self.ground.copy()
        nearest = np.minimum(np.maximum(cells[self.part], self.low), self.high)
        np.copyto(expected[self.part], nearest, where=self.marked[self.part][..., None])
        return expected

    def removed(self, cells: Floats) -> Floats:
        """The cells as they would be with bare ground in place of the markings."""
        return cells + (self.ground - self.expected(cells)) if self.low.size else cells


def _fill(labels: Floats, outline: Floats, label: int) -> None:
    """Sets the cells whose centres are inside. OpenCV's fill alone would add the outline's too."""
    fine = 3
    low = np.floor(outline.min(axis=0)).clip(0, labels.shape[::-1]).astype(int)
    high = (np.ceil(outline.max(axis=0)) + 1).clip(0, labels.shape[::-1]).astype(int)
    if (high > low).all():
        canvas = np.zeros((high - low)[::-1] * fine, np.uint8)
        corners = ((outline - low) * fine + fine // 2) * 2**_SUBCELL_BITS
        cv2.fillPoly(canvas, [corners.round().astype(np.int32)], (1,), shift=_SUBCELL_BITS)
        inside = canvas[fine // 2 :: fine, fine // 2 :: fine].view(bool)
        labels[low[1] : high[1], low[0] : high[0]][inside] = label
