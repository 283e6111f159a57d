"""Draws ranged tracks on their image: green is reliable, amber uncertain, grey not ranged."""

from collections import deque

import cv2
import numpy as np

from aerial_track_range.arrays import Floats, Image
from aerial_track_range.flags import flag_names
from aerial_track_range.images import shrunk
from aerial_track_range.motion.features import warp
from aerial_track_range.pipeline import Result

RELIABLE, UNCERTAIN, UNRANGED = (90, 220, 70), (0, 185, 255), (225, 225, 225)
_INK = (20, 20, 20)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LONGEST_PX = 1920


def range_label(range_m: float, low_m: float, high_m: float) -> str:
    """The bar is rounded up, so that it never claims more than the interval does."""
    if not np.isfinite(range_m):
        return ""
    bar_m = max(high_m - range_m, range_m - low_m)
    return (
        f"{range_m:.1f} ± {np.ceil(bar_m * 10) / 10:.1f} m"
        if bar_m < 1
        else f"{range_m:.0f} ± {np.ceil(bar_m):.0f} m"
    )


class Overlay:
    """Trails are carried along with the ground, so they show the object's own motion."""

    def __init__(self, trail_s: float) -> None:
        self._trail_s = trail_s
        self._history: deque[tuple[float, list[int], Floats]] = deque()

    def draw(self, result: Result, time_s: float) -> Image:
        image = shrunk(result.frame.image, _LONGEST_PX).copy()
        scale, size = image.shape[1] / result.frame.size[0], max(0.42, image.shape[1] / 2600)
        tracks, ranges = result.objects.tracks, result.objects.ranges
        trails = self._trails(result, time_s)
        line = max(1, round(2.5 * size))
        tags = []
        taken: list[tuple[int, int, int, int]] = []
        for row in np.argsort(tracks.classes != "person", kind="stable"):
            label = range_label(ranges.range_m[row], ranges.low_m[row], ranges.high_m[row])
            colour = RELIABLE if ranges.flags[row] == 0 else UNCERTAIN if label else UNRANGED
            x1, y1, x2, y2 = (tracks.boxes[row] * scale).round().astype(int).tolist()
            trail = (
                (np.array(trails[tracks.ids[row]]) * scale).clip(-1e4, 1e4).round().astype(np.int32)
            )
            cv2.polylines(image, [trail], False, colour, line, cv2.LINE_AA)
            cv2.rectangle(image, (x1, y1), (x2, y2), colour, line)
            tags.append((row, label, (x1, y1), colour))
        for row, label, corner, colour in tags:
            name = f"#{tracks.ids[row]}"
            # In a crowd a full label would hide its neighbours, so it gives way to the id.
            for words in (
                f"{name} {tracks.classes[row]} {label}".strip(),
                f"{name} {label}".strip(),
                name,
            ):
                if _tag(image, words, corner, colour, size, taken):
                    break
        status = (
            f"{result.frame.name or f'{time_s:.1f} s'}  {flag_names(int(result.terrain.flags))}"
        )
        _tag(
            image,
            status.replace("_", " ").replace("|", ", ").strip(),
            (0, image.shape[0]),
            UNRANGED,
            size,
            [],
        )
        return image

    def _trails(self, result: Result, time_s: float) -> dict[int, list[Floats]]:
        motion, boxes = result.features.now_from_before, result.objects.tracks.boxes
        recent = [each for each in self._history if 0 < time_s - each[0] <= self._trail_s]
        self._history = (
            deque((t, ids, warp(motion, feet)) for t, ids, feet in recent)
            if motion is not None
            else deque()
        )
        feet = np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])
        self._history.append((time_s, result.objects.tracks.ids.tolist(), feet))
        trails: dict[int, list[Floats]] = {}
        for _, ids, points in self._history:
            for track_id, point in zip(ids, points, strict=True):
                trails.setdefault(track_id, []).append(point)
        return trails


def _tag(
    image: Image,
    words: str,
    corner: tuple[int, int],
    colour: tuple[int, ...],
    size: float,
    taken: list[tuple[int, int, int, int]],
) -> bool:
    """Writes above `corner` unless that place is taken."""
    # OpenCV 4's fonts lack the plus-minus sign, so it is drawn as an underlined plus.
    plain = words.replace("±", "+")
    (width, height), _ = cv2.getTextSize(plain, _FONT, size, 1)
    width, height = width + 4, height + 6
    x, y = max(0, min(corner[0], image.shape[1] - width)), max(height, corner[1])
    if any(x < x2 and x + width > x1 and y - height < y2 and y > y1 for x1, y1, x2, y2 in taken):
        return False
    taken.append((x, y - height, x + width, y))
    cv2.rectangle(image, (x, y - height), (x + width, y), colour, -1)
    cv2.putText(image, plain, (x + 2, y - 4), _FONT, size, _INK, 1, cv2.LINE_AA)
    if (sign := words.find("±")) >= 0:
        start, end = (
            x + 2 + cv2.getTextSize(plain[:count], _FONT, size, 1)[0][0]
            for count in (sign, sign + 1)
        )
        cv2.line(image, (start, y - 3), (end - 2, y - 3), _INK)
    return True
