"""Draws ranged tracks on their image: green is reliable, amber uncertain, grey not ranged."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from aerial_track_range.arrays import Floats, Image, Ints
from aerial_track_range.detection.detections import Detections
from aerial_track_range.flags import flag_names
from aerial_track_range.lock.status import LockStatus
from aerial_track_range.motion.features import warp
from aerial_track_range.outputs.canvas import AMBER, CYAN, GREEN, GREY, RED, Canvas
from aerial_track_range.tracking.tracks import Tracks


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


@dataclass(frozen=True)
class Annotations:
    """`ranges_m` has each track's range, low and high, and `flags` its flags."""

    tracks: Tracks
    ranges_m: Floats
    flags: Ints
    frame_flags: int
    lock: LockStatus
    now_from_before: Floats | None


class Overlay:
    """Trails are carried along with the ground, so they show the object's own motion."""

    def __init__(self, trail_s: float) -> None:
        self.trail_s = trail_s
        self._history: deque[tuple[float, list[int], Floats]] = deque()

    def draw(self, canvas: Canvas, notes: Annotations, time_s: float, title: str = "") -> Image:
        trails = self._trails(notes, time_s)
        tracks, lock, labels = notes.tracks, notes.lock, []
        for row in np.lexsort((tracks.classes != "person", tracks.ids != lock.track_id)):
            label = range_label(*notes.ranges_m[row])
            colour = GREEN if notes.flags[row] == 0 else AMBER if label else GREY
            canvas.line(np.array(trails[tracks.ids[row]]), colour)
            canvas.box(tracks.boxes[row], colour)
            # In a crowd a full label would hide its neighbours, so it gives way to the id.
            name = f"#{tracks.ids[row]}"
            wordings = [f"{name} {tracks.classes[row]} {label}", f"{name} {label}", name]
            labels.append((tracks.boxes[row], colour, wordings))
        if lock.box is not None:
            canvas.box(
                lock.box + np.array([-4, -4, 4, 4]), CYAN if lock.state == "locked" else RED, True
            )
        for each in labels:
            canvas.label(*each)
        flags = flag_names(notes.frame_flags).replace("_", " ").replace("|", ", ")
        words = [
            title,
            flags,
            f"#{lock.track_id} {lock.state} ({lock.picked_by})" * bool(lock.track_id),
        ]
        words.append("point to the object again" * lock.needs_redesignation)
        canvas.caption("   ".join(filter(None, words)))
        return canvas.image

    def _trails(self, notes: Annotations, time_s: float) -> dict[int, list[Floats]]:
        motion, boxes = notes.now_from_before, notes.tracks.boxes
        recent = [each for each in self._history if 0 < time_s - each[0] <= self.trail_s]
        self._history = (
            deque((t, ids, warp(motion, feet)) for t, ids, feet in recent)
            if motion is not None
            else deque()
        )
        feet = np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])
        self._history.append((time_s, notes.tracks.ids.tolist(), feet))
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
    for row, colour in enumerate(colours):
        canvas.label(found.boxes[row], colour, [f"{found.classes[row]} {found.scores[row]:.2f}"])
    return canvas.image
