"""Finds the locked object by its own pixels, in frames where the detector misses it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.clock import NS
from aerial_track_range.common.images import cut_out
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.motion.features import warp
from aerial_track_range.tracking.config import Locking

# The template's usual side, and how far it reaches beyond the box, so that it holds the outline.
_SIDE_PX, _MARGIN = 22, 1.2
_SCALES = (1.0, 0.96, 1.04)
# In correlation: of changing its scale, and of each squared sigma from the prediction.
_RESCALING_COST, _STRAYING_COST = 0.004, 0.02
# Colour differences are this much weaker than lightness in natural images.
_CHROMA = 3.0


@dataclass(frozen=True)
class _View:
    stamp_ns: int
    image: Image
    box: Floats
    now_from_then: Floats


class Patch:
    def __init__(self, image: Image, box: Floats) -> None:
        size = box_math.sizes(box)
        self._size = (_SIDE_PX * size / np.sqrt(size.prod())).round().astype(int).clip(8, 48)
        self._pixels = self._cut(image, box, 0)
        self._past: list[_View] = []

    def compensate_camera_motion(self, stamp_ns: int, now_from_before: Floats | None) -> None:
        """Brings the remembered views up to this frame."""
        self._past = [
            replace(view, now_from_then=now_from_before @ view.now_from_then)
            for view in self._past
            if now_from_before is not None and stamp_ns - view.stamp_ns < Locking.memory_s * NS
        ]

    def remember(self, stamp_ns: int, image: Image, box: Floats) -> None:
        """Keeps a few recent views, for the ground that they show."""
        if not self._past or stamp_ns - self._past[-1].stamp_ns > Locking.memory_s * NS / 4:
            self._past.append(_View(stamp_ns, image, box, np.eye(3)))

    def as_ground(self, image: Image, box: Floats) -> float:
        """How well the box correlates with the same ground when the object was elsewhere."""
        best, now = -1.0, self._cut(image, box, 0)
        for view in self._past:
            start, end = warp(np.linalg.inv(view.now_from_then), box.reshape(2, 2))
            size = np.linalg.norm(end - start) * unit(box_math.sizes(box))
            then = box_math.from_centres((start + end) / 2, size)
            if box_math.iou(then, view.box) < Locking.most_shared:
                fits = cv2.matchTemplate(self._cut(view.image, then, 3), now, cv2.TM_CCOEFF_NORMED)
                best = max(best, float(fits.max()))
        return best

    def learn(self, image: Image, box: Floats, share: float) -> None:
        self._pixels += share * (self._cut(image, box, 0) - self._pixels)

    def find(self, image: Image, expected: Floats, sigma_px: float) -> tuple[Floats, float]:
        """The best box near the expected one, and its normalised correlation."""
        middle, best = box_math.centres(expected), (expected, -1.0)
        for scale in _SCALES:
            size = box_math.sizes(expected) * scale
            step = size * _MARGIN / self._size
            border = int(np.clip(4 * sigma_px / step.min(), 4, _SIDE_PX))
            window = self._cut(image, box_math.from_centres(middle, size), border)
            fits = cv2.matchTemplate(window, self._pixels, cv2.TM_CCOEFF_NORMED)
            away = (np.arange(1 - border, border)[:, None] * step / sigma_px) ** 2
            favoured = fits[1:-1, 1:-1] - _STRAYING_COST * (away[:, 0] + away[:, 1:])
            x, y = cv2.minMaxLoc(favoured)[3]
            fit = float(fits[y + 1, x + 1]) - _RESCALING_COST * (scale != 1)
            if fit > best[1]:
                between = _vertex(fits[y + 1, x : x + 3]), _vertex(fits[y : y + 3, x + 1])
                offset = np.add((x + 1, y + 1), between) - border
                best = box_math.from_centres(middle + offset * step, size), fit
        return best

    def _cut(self, image: Image, box: Floats, border: int) -> Floats:
        """As lightness and two colour differences, which are raised to weigh as much."""
        cells = self._size + 2 * border
        extent = box_math.sizes(box) * _MARGIN * cells / self._size
        crop = cut_out(image, box_math.from_centres(box_math.centres(box), extent), tuple(cells))
        return cv2.cvtColor(crop, cv2.COLOR_BGR2YCrCb) * np.array([1, _CHROMA, _CHROMA], np.float32)


def _vertex(three: Floats) -> float:
    """Where the parabola through three values peaks, from the middle one."""
    before, at, after = three.tolist()
    return float(np.clip((after - before) / max(2 * (2 * at - before - after), 1e-6), -0.5, 0.5))
