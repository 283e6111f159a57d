"""A line on the console for each object in a frame."""

import numpy as np

from aerial_track_range.ranging.ranges import Ranges
from aerial_track_range.tracking.tracks import Tracks
from aerial_track_range.writers.overlay import range_label


def print_lines(number: int, time_s: float, tracks: Tracks, ranges: Ranges | None = None) -> None:
    for row, (x1, y1, x2, y2) in enumerate(tracks.boxes.tolist()):
        distance = "unknown"
        if ranges is not None and np.isfinite(ranges.range_m[row]):
            distance = range_label(ranges.range_m[row], ranges.low_m[row], ranges.high_m[row])
            distance = distance.replace("±", "+-") + " (unreliable)" * bool(ranges.flags[row])
        name = repr(str(tracks.classes[row]))[1:-1]  # a user's name may hold control characters
        print(
            f"frame {number}  {time_s:.2f} s  id {tracks.ids[row]}  {name}  "
            f"score {tracks.scores[row]:.2f}  box {x1:.0f},{y1:.0f},{x2:.0f},{y2:.0f}  "
            f"size {x2 - x1:.0f}x{y2 - y1:.0f}  range {distance}"
        )
