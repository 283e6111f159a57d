"""Draws ranged tracks on their image: green is reliable, amber uncertain, grey not ranged."""

import math
from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Image, Ints
from aerial_track_range.common.flags import flag_names
from aerial_track_range.detection.detections import Detections
from aerial_track_range.motion.features import warp
from aerial_track_range.tracking.lock.status import LockStatus
from aerial_track_range.tracking.tracks import Tracks
from aerial_track_range.writers.canvas import AMBER, CYAN, GREEN, GREY, RED, Canvas

_COLOURS = GREEN, AMBER, GREY
_TRAIL_POINTS = 12


def range_label(range_m: float, low_m: float, high_m: float) -> str:
    """The bar is rounded up, so that it never claims more than the interval does."""
    if not math.isfinite(range_m):
        return ""
    bar_m = max(high_m - range_m, range_m - low_m)
    return (
        f"{range_m:.1f} ± {math.ceil(bar_m * 10) / 10:.1f} m"
        if bar_m < 1
        else f"{range_m:.0f} ± {math.ceil(bar_m):.0f} m"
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
        self._ids, self._times_s = np.zeros(0, int), np.zeros(0)
        self._feet = np.zeros((0, 0, 2))

    def draw(self, canvas: Canvas, notes: Annotations, time_s: float, title: str = "") -> Image:
        tracks, lock, trails = notes.tracks, notes.lock, self._trails(notes, time_s)
        ranges_m = notes.ranges_m.reshape(-1, 3)
        shades = np.where(notes.flags == 0, 0, np.where(np.isfinite(ranges_m[:, 0]), 1, 2))
        for shade, colour in enumerate(_COLOURS):
            canvas.line(trails[shades == shade], colour)
            canvas.box(tracks.boxes[shades == shade], colour)
        if lock.box is not None:
            canvas.box(
                lock.box + np.array([-4, -4, 4, 4]), CYAN if lock.state == "locked" else RED, True
            )
        ids, classes, ranges = tracks.ids.tolist(), tracks.classes.tolist(), ranges_m.tolist()
        for row in np.lexsort((tracks.classes != "person", tracks.ids != lock.track_id)).tolist():
            # In a crowd a full label would hide its neighbours, so it gives way to the id.
            name, label = f"#{ids[row]}", range_label(*ranges[row])
            wordings = [f"{name} {classes[row]} {label}", f"{name} {label}", name]
            canvas.label(tracks.boxes[row], _COLOURS[shades[row]], wordings)
        flags = flag_names(notes.frame_flags).replace("_", " ").replace("|", ", ")
        words = [
            title,
            flags,
            f"#{lock.track_id} {lock.state} ({lock.picked_by})" * bool(lock.track_id),
        ]
        words.append("point to the object again" * lock.needs_redesignation)
        canvas.caption("   ".join(filter(None, words)))
        return canvas.image

    def _trails(self, notes: Annotations, time_s: float) -> Floats:
        """Tracks by times by 2. A young track's first point stands in for the times before it."""
        motion, boxes, ages_s = notes.now_from_before, notes.tracks.boxes, time_s - self._times_s
        now = np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])
        recent = (ages_s > 0) & (ages_s <= self.trail_s) & (motion is not None)
        trails = np.repeat(now[:, None], np.count_nonzero(recent) + 1, axis=1)
        if motion is not None:
            _, rows, old = np.intersect1d(notes.tracks.ids, self._ids, return_indices=True)
            trails[rows, :-1] = warp(motion, self._feet[old][:, recent])
        times_s = np.append(self._times_s[recent], time_s)
        too_soon = len(times_s) > 1 and time_s - times_s[-2] < self.trail_s / _TRAIL_POINTS
        kept = slice(len(times_s) - too_soon)
        self._ids, self._times_s, self._feet = notes.tracks.ids, times_s[kept], trails[:, kept]
        return trails


def draw_detections(image: Image, found: Detections) -> Image:
    canvas = Canvas(image)
    colours = [CYAN if name == "person" else GREY for name in found.classes]
    for box, colour in zip(found.boxes, colours, strict=True):
        canvas.box(box, colour)
    for row, colour in enumerate(colours):
        canvas.label(found.boxes[row], colour, [f"{found.classes[row]} {found.scores[row]:.2f}"])
    return canvas.image
