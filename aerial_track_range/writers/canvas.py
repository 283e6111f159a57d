"""A copy of an image to draw boxes and labels on, in the image's own pixels."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.images import shrunk
from aerial_track_range.geometry.boxes import holds

GREEN, AMBER, GREY = (90, 220, 70), (0, 185, 255), (225, 225, 225)
RED, CYAN = (70, 70, 255), (255, 220, 60)
Colour = tuple[int, int, int]
_INK = (20, 20, 20)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LONGEST_PX, _CELL_PX, _CROWD = 1920, 4, 60


@lru_cache(4096)
def _extent(words: str, size: float) -> Sequence[int]:
    return cv2.getTextSize(words, _FONT, size, 1)[0]


class Canvas:
    def __init__(self, image: Image) -> None:
        self.image = shrunk(image, _LONGEST_PX).copy()
        self._scale = self.image.shape[1] / image.shape[1]
        self._size = max(0.42, self.image.shape[1] / 2600)
        self._line = max(1, round(2.5 * self._size))
        self._taken = np.zeros([length // _CELL_PX + 1 for length in self.image.shape[:2]], bool)

    def box(self, boxes: Floats, colour: Colour, bold: bool = False) -> None:
        """One box, or a row for each."""
        corners = self._whole(boxes).reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        cv2.polylines(
            self.image, list(np.ascontiguousarray(corners)), True, colour, self._line * (1 + bold)
        )

    def line(self, points: Floats, colour: Colour) -> None:
        """One line, or several of the same length."""
        lines = list(self._whole(points).reshape(-1, *points.shape[-2:]))
        smooth = cv2.LINE_AA if len(lines) < _CROWD else cv2.LINE_8
        cv2.polylines(self.image, lines, False, colour, self._line, smooth)

    def ring(self, points: Floats, words: str) -> None:
        """A thin line with gaps where `points` are NaN, named at its leftmost point in view."""
        known, scale = np.isfinite(points[:, 0]), self._scale
        pieces = np.split(self._whole(np.nan_to_num(points)), np.flatnonzero(np.diff(known)) + 1)
        cv2.polylines(self.image, pieces[int(not known[0]) :: 2], False, GREY, 1, cv2.LINE_AA)
        shown = points[known][
            holds(np.array([0, 20, *self.image.shape[1::-1]]), points[known] * scale)
        ]
        if len(shown):
            x, y = self._whole(shown[shown[:, 0].argmin()]).tolist()
            for colour, offset in ((_INK, 1), (GREY, 0)):
                cv2.putText(
                    self.image,
                    words,
                    (x + offset, y - 5 + offset),
                    _FONT,
                    self._size,
                    colour,
                    1,
                    cv2.LINE_AA,
                )

    def label(self, box: Floats, colour: Colour, wordings: Sequence[str]) -> None:
        """Writes above the box the first wording that hides no other label."""
        x, y = (round(min(max(each * self._scale, -1e4), 1e4)) for each in box[:2].tolist())
        any(self._tag(words.strip(), x, y, colour) for words in wordings)

    def caption(self, words: str, colour: Colour = GREY) -> None:
        self._taken[:] = False
        self._tag(words.strip(), 0, self.image.shape[0], colour)

    def _whole(self, pixels: Floats) -> Floats:
        return (pixels * self._scale).clip(-1e4, 1e4).round().astype(np.int32)

    def _tag(self, words: str, x: int, y: int, colour: Colour) -> bool:
        # OpenCV 4's fonts lack the plus-minus sign, so it is drawn as an underlined plus.
        image, size, plain = self.image, self._size, words.replace("±", "+")
        width, height = _extent(plain, size)
        width, height = width + 4, height + 6
        x, y = max(0, min(x, image.shape[1] - width)), max(height, y)
        rows, columns = (
            slice(a // _CELL_PX, b // _CELL_PX) for a, b in ((y - height, y), (x, x + width))
        )
        if np.count_nonzero(self._taken[rows, columns]):
            return False
        self._taken[rows, columns] = True
        cv2.rectangle(image, (x, y - height), (x + width, y), colour, -1)
        cv2.putText(image, plain, (x + 2, y - 4), _FONT, size, _INK, 1, cv2.LINE_AA)
        if (sign := words.find("±")) >= 0:
            start, end = (x + 2 + _extent(plain[:count], size)[0] for count in (sign, sign + 1))
            cv2.line(image, (start, y - 3), (end - 2, y - 3), _INK)
        return True
