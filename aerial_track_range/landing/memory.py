"""Remembers on the ground what stood out and what was detected, until it is seen to leave."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.window import (
    GroundMap,
    Part,
    Window,
    bounding_box,
    contours,
    correlation,
    dilate,
    reconstruct,
)
from aerial_track_range.motion.features import warp

# How long a place must be seen empty. It outlasts a few frames of motion blur.
_EMPTY_NS = 3 * NS // 10
# The correlation under which a detected object's patch no longer shows it.
_ALIKE = 0.6
_OUTLINE_CELLS = 2
_GOLDEN = np.array([0.618034, 0.381966])  # steps that spread most evenly over a cell


class OccupancyMap:
    """Hysteresis in time: a cell that has stood out stays until it is seen as plain ground.

    What a salient outline encloses is kept too, and is freed only once plain ground reaches it. So
    the roof of a van is not taken for ground when the descent has pushed its edges out of view.
    """

    def __init__(self) -> None:
        self._kept: GroundMap | None = None
        self._dither = np.zeros(2)

    def compensate_camera_motion(self, now_from_before: Floats) -> None:
        self._kept = self._kept and self._kept.warped(now_from_before)

    def cells(self, window: Window) -> Bools:
        return self._waits(window) > 0

    def update(
        self,
        window: Window,
        step_ns: int,
        strong: Bools,
        faint: Bools,
        hidden: Bools,
        harmless: Bools,
    ) -> Bools:
        """`faint` holds `strong`. Nothing is learned of what is `hidden`, and what is `harmless`
        is forgotten at once."""
        waits = self._waits(window)
        waits[harmless], self._dither = 0, (self._dither + _GOLDEN) % 1
        kept = waits > 0
        salient = strong | (faint & dilate(strong | kept, 1))
        if kept.any():
            plain = ~salient & ~hidden
            waits[reconstruct(~dilate(kept, 1), plain)] -= step_ns
        # The edge of a pad that is not yet recognised encloses it too, and frees it when it is.
        filled = salient.view(np.uint8).copy()
        cv2.drawContours(filled, contours(salient), -1, (1,), cv2.FILLED)
        waits[filled.view(bool)] = _EMPTY_NS
        self._kept = GroundMap(waits, window.to_image) if (kept := waits > 0).any() else None
        return kept

    def _waits(self, window: Window) -> Floats:
        """For each cell, the nanoseconds that it has yet to be seen empty."""
        if self._kept is None:
            return np.zeros(window.size[::-1], np.float32)
        matrix = window.from_image @ self._kept.image_from_map
        # Rounding alone would hold the map still under a motion of less than half a cell.
        matrix[:2] += np.outer(self._dither - 0.5, matrix[2])
        return cv2.warpPerspective(self._kept.values, matrix, window.size, flags=cv2.INTER_NEAREST)


@dataclass(frozen=True)
class Obstacle:
    """A tracked object where it was last detected. `corners` are those of its box, on the ground,
    and `view` is the luma of the window then."""

    track_id: int
    name: str
    corners: Floats
    view: GroundMap
    empty_ns: int = 0

    @property
    def box(self) -> Floats:
        return bounding_box(self.corners)

    def warped(self, now_from_before: Floats) -> "Obstacle":
        view = self.view.warped(now_from_before)
        return replace(self, corners=warp(now_from_before, self.corners), view=view)


class ObstacleMemory:
    """A lost track is no evidence that its object has gone. That needs its place to be in view, to
    look otherwise than when the object was there, and to hold nothing that stands out."""

    def __init__(self) -> None:
        self.all: list[Obstacle] = []

    def compensate_camera_motion(self, now_from_before: Floats) -> None:
        self.all = [each.warped(now_from_before) for each in self.all]

    def add(self, new: Obstacle) -> None:
        """It replaces its track's last one only if they touch, as an id may pass to another."""
        self.all = [
            old
            for old in self.all
            if old.track_id != new.track_id or not box_math.shared_area(old.box, new.box)
        ] + [new]

    def update(self, window: Window, step_ns: int, salient: Bools, hidden: Bools) -> None:
        """What has left the window is dropped. Should its ground come back, it is judged afresh."""
        kept = []
        for each in self.all:
            if not hidden[part := window.part(each.box)].size:
                continue
            if not hidden[part].any():
                gone = not salient[part].any() and not _alike(each.view, window, part)
                each = replace(each, empty_ns=(each.empty_ns + step_ns) * gone)
            kept += [each] * (each.empty_ns < _EMPTY_NS)
        self.all = kept


def _alike(view: GroundMap, window: Window, part: Part) -> bool:
    """By normalised cross-correlation, with a little of the ground around the box."""
    rows, columns = (slice(max(s.start - _OUTLINE_CELLS, 0), s.stop + _OUTLINE_CELLS) for s in part)
    then, now = view.resampled(window)[rows, columns], window.luma[rows, columns]
    if not (seen := np.isfinite(then)).any():
        return False
    a, b = (each[seen] - each[seen].mean() for each in (then, now))
    return correlation(a, b) >= _ALIKE
