"""Draws ranged tracks on their image: green is reliable, amber uncertain, grey not ranged."""

from collections import deque

import numpy as np

from aerial_track_range.arrays import Floats, Image
from aerial_track_range.detection.detections import Detections
from aerial_track_range.flags import flag_names
from aerial_track_range.motion.features import warp
from aerial_track_range.outputs.canvas import AMBER, CYAN, GREEN, GREY, Canvas
from aerial_track_range.pipeline import Result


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
        canvas, trails = Canvas(result.frame.image), self._trails(result, time_s)
        tracks, ranges = result.objects.tracks, result.objects.ranges
        labels = []
        for row in np.argsort(tracks.classes != "person", kind="stable"):
            label = range_label(ranges.range_m[row], ranges.low_m[row], ranges.high_m[row])
            colour = GREEN if ranges.flags[row] == 0 else AMBER if label else GREY
            canvas.line(np.array(trails[tracks.ids[row]]), colour)
            canvas.box(tracks.boxes[row], colour)
            # In a crowd a full label would hide its neighbours, so it gives way to the id.
            name = f"#{tracks.ids[row]}"
            wordings = [f"{name} {tracks.classes[row]} {label}", f"{name} {label}", name]
            labels.append((tracks.boxes[row], colour, wordings))
        for each in labels:
            canvas.label(*each)
        flags = flag_names(int(result.terrain.flags)).replace("_", " ").replace("|", ", ")
        canvas.caption(f"{result.frame.name or f'{time_s:.1f} s'}  {flags}")
        return canvas.image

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


def draw_detections(image: Image, found: Detections) -> Image:
    canvas = Canvas(image)
    colours = [CYAN if name == "person" else GREY for name in found.classes]
    for box, colour in zip(found.boxes, colours, strict=True):
        canvas.box(box, colour)
    for box, colour, name, score in zip(
        found.boxes, colours, found.classes, found.scores, strict=True
    ):
        canvas.label(box, colour, [f"{name} {score:.2f}"])
    return canvas.image
