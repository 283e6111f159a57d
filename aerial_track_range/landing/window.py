"""The zone and a margin of the ground around it, cut from the image as a grid of colour cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Image, Ints
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.motion.features import warp

# The smallest obstacle, of 8 px, then spans four cells. Video has colour no finer than this.
CELL_PX = 2
# Where the scale is known, a cell may be this coarse: the smallest obstacle, of 0.4 m, spans six.
_COARSEST_CELL_M = 0.06
# Well under the smallest obstacle, since an outline is uncertain by a cell and the scale may err.
_SPECK_PX, _SPECK_M = 6, 0.25
_MARGIN_SHARE, _LEAST_MARGIN_CELLS = 0.15, 20
# Luma, and the blue and red differences from it (ITU-R BT.601), from blue, green and red.
OPPONENT = np.array(
    [[0.114, 0.587, 0.299], [0.5, -0.331, -0.169], [-0.081, -0.419, 0.5]], np.float32
)
Part = tuple[slice, slice]


@dataclass(frozen=True)
class Window:
    """`cells` are in the colours of `OPPONENT`. `origin` and `zone_px` are in the image's pixels.
    `metres_per_px` is an upper bound, or NaN.

    Places in a window are OpenCV's: the first cell's centre is 0, 0.
    """

    cells: Floats
    origin: Floats
    cell_px: int
    zone_px: Floats
    metres_per_px: float = np.nan

    @classmethod
    def cut(cls, image: Image, zone: Floats, metres_per_px: float) -> "Window | None":
        """None where next to nothing of the zone is in the image. The scale may be NaN."""
        size, cell_px = np.array(image.shape[1::-1]), CELL_PX
        while 2 * cell_px * metres_per_px <= _COARSEST_CELL_M and cell_px < size.min() / 200:
            cell_px *= 2
        shown = box_math.clipped(zone, *size)
        margin = max(_MARGIN_SHARE * box_math.sizes(shown).min(), _LEAST_MARGIN_CELLS * cell_px)
        first = ((shown[:2] - margin).clip(0) // cell_px).astype(int)
        count = (np.minimum(shown[2:] + margin, size) // cell_px).astype(int) - first
        count -= count % 4
        if box_math.sizes(shown).min() < cell_px or count.min() < _LEAST_MARGIN_CELLS:
            return None
        (x1, y1), (x2, y2) = first * cell_px, (first + count) * cell_px
        small = cv2.resize(image[y1:y2, x1:x2], count.tolist(), interpolation=cv2.INTER_AREA)
        return cls(
            cv2.transform(small.astype(np.float32), OPPONENT),
            first * cell_px,
            cell_px,
            zone,
            metres_per_px,
        )

    @property
    def size(self) -> tuple[int, int]:
        return self.cells.shape[1], self.cells.shape[0]

    @property
    def speck_cells(self) -> float:
        """Whatever is no longer than this is no obstacle."""
        return float(np.fmax(_SPECK_PX, _SPECK_M / self.metres_per_px)) / self.cell_px

    @cached_property
    def luma(self) -> Floats:
        return cv2.extractChannel(self.cells, 0)

    @cached_property
    def coarse(self) -> "Window":
        """The same in blocks of 2 by 2 cells."""
        return Window(halved(self.cells), self.origin, 2 * self.cell_px, self.zone_px)

    @cached_property
    def from_image(self) -> Floats:
        matrix = np.diag([1 / self.cell_px, 1 / self.cell_px, 1])
        matrix[:2, 2] = -self.origin / self.cell_px - 0.5
        return matrix

    @cached_property
    def to_image(self) -> Floats:
        return np.linalg.inv(self.from_image)

    @cached_property
    def zone(self) -> Part:
        return self.part(self.zone_px)

    def part(self, box: Floats) -> Part:
        """The rows and columns of the cells that a box of the image touches."""
        low, high = ((box.reshape(2, 2) - self.origin) / self.cell_px).clip(0, self.size)
        (x1, y1), (x2, y2) = low.astype(int), np.ceil(high).astype(int)
        return slice(y1, y2), slice(x1, x2)

    def layer(self) -> "GroundMap":
        return GroundMap(self.luma, self.to_image)

    def none(self) -> Bools:
        return np.zeros(self.cells.shape[:2], bool)

    def sampled(self, mask: Bools, image_size: tuple[int, int]) -> Bools:
        """The cells of a mask that covers the whole image at any resolution."""
        x, y = np.divide(image_size, mask.shape[::-1])
        matrix = self.from_image @ np.array([[x, 0, x / 2], [0, y, y / 2], [0, 0, 1]])
        seen = cv2.warpAffine(mask.view(np.uint8), matrix[:2], self.size, flags=cv2.INTER_NEAREST)
        return seen.view(bool)

    def boxes(self, mask: Bools) -> Floats:
        """Around each part of a mask, in the image's pixels."""
        boxes = np.reshape([cv2.boundingRect(each) for each in contours(mask)], (-1, 4))
        boxes[:, 2:] += boxes[:, :2]
        return boxes * self.cell_px + np.tile(self.origin, 2)

    def outlines(self, mask: Bools) -> list[Floats]:
        """Around each part of a mask, in the image's pixels."""
        return [warp(self.to_image, each[:, 0]) for each in contours(mask)]


@dataclass(frozen=True)
class GroundMap:
    """A map of an earlier window, which stays on its ground as the view moves."""

    values: Floats
    image_from_map: Floats

    def warped(self, now_from_before: Floats) -> "GroundMap":
        return GroundMap(self.values, now_from_before @ self.image_from_map)

    def resampled(self, window: Window) -> Floats:
        """NaN where the ground was out of view."""
        matrix, unseen = window.from_image @ self.image_from_map, (np.nan,) * 4
        return cv2.warpPerspective(self.values, matrix, window.size, borderValue=unseen)


def dilate(mask: Bools, cells: int) -> Bools:
    kernel = np.ones((2 * cells + 1,) * 2, np.uint8)
    return cv2.dilate(mask.view(np.uint8), kernel).view(bool)


def contours(mask: Bools) -> Sequence[Ints]:
    return cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def extent(mask: Bools, margin: int = 0) -> Part:
    """The rows and columns that hold the mask, or a contour. None, if it is empty."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8) if mask.dtype == bool else mask)
    margin *= bool(width)
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


def halved(cells: Floats) -> Floats:
    return cv2.resize(cells, [(length + 1) // 2 for length in cells.shape[1::-1]])


def correlation(a: Floats, b: Floats) -> float:
    """Normalised, of two vectors whose means are about zero."""
    return float(a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-9))


def bounding_box(points: Floats) -> Floats:
    return np.r_[points.min(axis=0), points.max(axis=0)]


def connected_components(mask: Bools) -> tuple[int, Ints]:
    return cv2.connectedComponents(mask.view(np.uint8))


def reconstruct(seeds: Bools, mask: Bools) -> Bools:
    """The connected parts of the mask that hold a seed."""
    if not (inside := seeds & mask).any():
        return inside
    count, labels = connected_components(mask)
    kept = np.zeros(count, bool)
    kept[labels[inside]] = True
    return kept.take(labels)


def zoom_of(motion: Floats) -> float:
    return float(np.sqrt(abs(np.linalg.det(motion[:2, :2] / motion[2, 2]))))
