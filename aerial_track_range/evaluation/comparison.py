"""Lines up a run's tables with the truth, one row for each true value."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from aerial_track_range.common.arrays import Bools, Floats, Ints, Names, Rows
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.readers.formats.tables import Table, read_table, rows_by_key
from aerial_track_range.writers.tables import EVIDENCE

BOX = ("x1", "y1", "x2", "y2")
_LEAST_OVERLAP = 0.3


@dataclass(frozen=True)
class Comparison(Rows):
    """What the run did not answer is NaN. `found` is false where it had no row at all."""

    frame: Ints
    time_s: Floats
    true_m: Floats
    found: Bools
    range_m: Floats
    low_m: Floats
    high_m: Floats
    reliable: Bools
    source: Names
    evidence: Floats
    speed_mps: Floats
    true_speed_mps: Floats
    slope_deg: Floats

    @property
    def error(self) -> Floats:
        """Relative; infinite for no answer, which so counts as a miss."""
        return np.nan_to_num(np.abs(self.range_m / self.true_m - 1), nan=np.inf)


def read_frames(run: Path) -> Table:
    return read_table(run / "frames.csv", ("frame", "time_s"))


def per_frame(table: Table, frames: Ints, *names: str) -> Floats:
    """The table's values at these frames; NaN at a frame that it lacks."""
    row_of = {frame: row for row, frame in enumerate(table.frames().tolist())}
    values = np.vstack([table.numbers(*names, blanks=True), np.full(len(names), np.nan)])
    return values[np.array([row_of.get(frame, -1) for frame in frames.tolist()], int)]


def compare_points(run: Path, truth: Table, true_m: Floats) -> Comparison:
    ours = read_table(run / "points.csv", ("frame", "u", "v", "range_m"))
    keys = [
        list(map(tuple, table.numbers("frame", "u", "v").round(2).tolist()))
        for table in (ours, truth)
    ]
    row_of = {key: row for row, key in enumerate(keys[0])}
    return lined_up(
        run, ours, np.array([row_of.get(key, -1) for key in keys[1]], int), truth.frames(), true_m
    )


def compare_objects(run: Path, truth: Table) -> Comparison:
    """In each frame, true boxes and tracks are paired by overlap."""
    ours = read_table(run / "tracks.csv", ("frame", *BOX, "range_m"))
    our_boxes, true_boxes, rows = ours.numbers(*BOX), truth.numbers(*BOX), np.full(len(truth), -1)
    our_rows = rows_by_key(ours.frames())
    for frame, real in rows_by_key(truth.frames()).items():
        if frame in our_rows:
            overlap = box_math.iou(true_boxes[real, None], our_boxes[our_rows[frame]])
            i, j = linear_sum_assignment(overlap, maximize=True)
            good = overlap[i, j] >= _LEAST_OVERLAP
            rows[real[i[good]]] = our_rows[frame][j[good]]
    extras = (
        truth.numbers(name, blanks=True)[:, 0] if name in truth.columns else np.nan
        for name in ("speed_mps", "slope_deg")
    )
    return lined_up(run, ours, rows, truth.frames(), truth.numbers("range_m")[:, 0], *extras)


def lined_up(
    run: Path,
    ours: Table,
    rows: Ints,
    frames: Ints,
    true_m: Floats,
    true_speed: Floats | float = np.nan,
    slope: Floats | float = np.nan,
) -> Comparison:
    """`rows` gives our row for each true value, or -1."""
    names = ["range_m", "range_low_m", "range_high_m", *EVIDENCE]
    speeds = (
        ours.numbers("speed_mps", blanks=True)
        if "speed_mps" in ours.columns
        else np.full((len(ours), 1), np.nan)
    )
    values = np.vstack(
        [np.hstack([ours.numbers(*names, blanks=True), speeds]), np.full(7, np.nan)]
    )[rows]
    return Comparison(
        frames,
        per_frame(read_frames(run), frames, "time_s")[:, 0],
        true_m,
        rows >= 0,
        values[:, 0],
        values[:, 1],
        values[:, 2],
        np.append(ours.text("reliable") == "true", False)[rows],
        np.append(ours.text("source"), "")[rows],
        values[:, 3:6],
        values[:, 6],
        np.zeros(len(rows)) + true_speed,
        np.zeros(len(rows)) + slope,
    )
