"""What the window should look like, given its markings, so that only the rest need be judged.

A marking excuses its own colour in its own place, and nothing else: a person lying on an H differs
from the painted model as much as from bare ground.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.contrast import wide_ground
from aerial_track_range.landing.markings import Marking
from aerial_track_range.landing.window import Part, Window, dilate, extent
from aerial_track_range.motion.features import warp

# Paint that differs less than this from what it is on, in grey levels, is covered or washed out.
_LEAST_CONTRAST = 35.0
# An encoder rings beside an edge, and smears its colour, by this share of its height.
_RINGING = 0.12
# Of the widest marking. On a pad of 16 m, it is a quarter of the smallest obstacle.
_OUTLINE_ERROR = 0.006
_NEXT, _NEAR = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)
_SUBCELL_BITS = 4


@dataclass(frozen=True)
class MarkingModel:
    """`ground` is the colour of the bare ground at each cell. Within `part` of the window, colours
    from `low` to `high` are expected of the cells that are `marked`; the two differ at edges.
    `luma` is the model's own there. `coated` cells are marked ones that are not bare ground, as
    the inside of a ring may be."""

    ground: Floats
    marked: Bools
    part: Part
    low: Floats
    high: Floats
    luma: Floats
    coated: Bools

    @classmethod
    def of(cls, window: Window, markings: Sequence[Marking]) -> "MarkingModel":
        """Colours are read from the window itself, so they follow the exposure."""
        labels = np.zeros(window.size[::-1], np.uint8)
        ordered = sorted(markings, key=lambda each: -float(box_math.areas(each.box)))[:255]
        for label, marking in enumerate(ordered, start=1):
            for outline in marking.outlines:
                _fill(labels, warp(window.from_image, outline), label)
        widest_px = max((box_math.sizes(each.box).max() for each in markings), default=0)
        if labels.any() and (painted := cls._modelled(window, labels, widest_px)):
            return painted
        part, none = np.s_[:0, :0], window.none()
        empty = window.cells[part]
        return cls(wide_ground(window.cells), none, part, empty, empty, window.luma[part], none)

    @classmethod
    def _modelled(cls, window: Window, labels: Floats, widest_px: float) -> "MarkingModel | None":
        error = max(round(_OUTLINE_ERROR * widest_px / window.cell_px), 1)
        marked = dilate(labels > 0, error + 1)
        part = extent(marked, 3)
        labels, colours = labels[part], np.zeros((256, 3), np.float32)
        every = (slice(None, None, max(min(labels.shape) // 64, 1)),) * 2
        pure = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _NEXT)[every].ravel() == 0
        sample, owners = window.cells[part][every].reshape(-1, 3), labels[every].ravel()
        for label in (present := np.flatnonzero(np.bincount(owners))):
            area = owners == label
            own = sample[area & pure if (area & pure).sum() > 0.1 * area.sum() else area]
            colours[label] = np.median(own[:: len(own) // 300 + 1], axis=0)
        if np.linalg.norm(np.ptp(colours[present], axis=0)) < _LEAST_CONTRAST:
            return None
        beneath, bare = colours[present[0]], window.cells.copy()
        _copy(np.tile(beneath, (*labels.shape, 1)), marked[part], bare[part])
        ground = wide_ground(bare)
        model = cv2.LUT(cv2.merge([labels] * 3), colours[None])
        _copy(ground[part], labels == 0, model)
        band = np.ones((2 * error + 1,) * 2, np.uint8)
        slack = _RINGING * cv2.morphologyEx(model, cv2.MORPH_GRADIENT, _NEAR)
        low, high = cv2.erode(model, band) - slack, cv2.dilate(model, band) + slack
        coats = np.linalg.norm(colours - beneath, axis=1) > _LEAST_CONTRAST / 2
        coated = window.none()
        coated[part] = cv2.LUT(labels, coats.view(np.uint8)).view(bool) & (labels > 0)
        return cls(ground, marked, part, low, high, cv2.extractChannel(model, 0), coated)

    @cached_property
    def edges(self) -> Bools:
        """Where so wide a range is expected that a shadow would not show."""
        edges = np.zeros_like(self.marked)
        edges[self.part] = self.high[..., 0] - self.low[..., 0] > _LEAST_CONTRAST
        return edges

    def expected(self, cells: Floats) -> Floats:
        """The colours nearest to the cells' own that the ground and its markings account for."""
        expected = self.ground.copy()
        nearest = np.minimum(np.maximum(cells[self.part], self.low), self.high)
        _copy(nearest, self.marked[self.part], expected[self.part])
        return expected

    def light(self, window: Window) -> Floats:
        """The share of the expected light that each cell gets. At a painted edge the model is too
        unsure, so the share is interpolated from both sides by normalised convolution."""
        lit = cv2.extractChannel(self.ground, 0)
        lit[self.part] = self.luma
        lit = np.maximum(cv2.blur(lit, (3, 3)), 1)
        light = cv2.blur(window.luma, (3, 3)) / lit
        if self.luma.size:
            slope = cv2.morphologyEx(lit[self.part], cv2.MORPH_GRADIENT, _NEXT)
            weight = (lit[self.part] / (slope + _LEAST_CONTRAST)) ** 2
            total, weights = (
                cv2.GaussianBlur(each, (7, 7), 1.5) for each in (light[self.part] * weight, weight)
            )
            np.copyto(light[self.part], total / weights, where=slope > _LEAST_CONTRAST)
        return light

    def removed(self, cells: Floats) -> Floats:
        """The cells as they would be with bare ground in place of the markings."""
        return cells + (self.ground - self.expected(cells)) if self.low.size else cells


def _copy(source: Floats, mask: Bools, target: Floats) -> None:
    """Far faster than NumPy, for a mask that is shared by the channels."""
    if mask.size:
        cv2.copyTo(source, mask.view(np.uint8), target)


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
