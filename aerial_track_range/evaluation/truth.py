"""The kinds of truth that a run can be compared with."""

from datetime import timezone
from pathlib import Path

import numpy as np
import pymap3d

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.limits import MOST_TEXT_BYTES
from aerial_track_range.common.optional import require
from aerial_track_range.evaluation.comparison import (
    BOX,
    Comparison,
    compare_objects,
    compare_points,
    lined_up,
    per_frame,
    read_frames,
)
from aerial_track_range.navigation.readings import plausible
from aerial_track_range.readers.formats.documents import read_document
from aerial_track_range.readers.formats.tables import read_table, rows_by_key

_GEODETIC = ("latitude_deg", "longitude_deg", "altitude_m")
_SAME_OBJECT_M, _SAME_OBJECT_SHARE = 10.0, 0.2
_LONGEST_GPX_GAP_S = 3.0


def compare(run: Path, truth: Path) -> dict[str, Comparison]:
    """Comparisons for `points`, `objects` or both, according to what the truth holds."""
    if truth.is_dir():
        asked = compare(run, truth / "true_points.csv") if (run / "points.csv").exists() else {}
        return asked | compare(run, truth / "true_objects.csv")
    if truth.suffix.lower() == ".gpx":
        return {"objects": _compare_gpx(run, truth)}
    table = read_table(truth, ("frame",))
    columns = set(table.columns)
    if "range_m" in columns:
        table.require(table.numbers("range_m")[:, 0] > 0, "range_m must be above 0")
    if {*BOX, "range_m"} <= columns:
        return {"objects": compare_objects(run, table)}
    if {"u", "v", "range_m"} <= columns:
        return {"points": compare_points(run, table, table.numbers("range_m")[:, 0])}
    if {"u", "v", *_GEODETIC} <= columns:
        camera = per_frame(read_frames(run), table.frames(), *_GEODETIC)
        true_m = np.linalg.norm(_offset_m(table.numbers(*_GEODETIC), camera), axis=1)
        return {"points": compare_points(run, table, true_m)[np.isfinite(true_m)]}
    raise InputError(
        f"{truth} needs the columns u, v, range_m; or u, v, {', '.join(_GEODETIC)}; or "
        f"{', '.join(BOX)}, range_m."
    )


def _offset_m(places: Floats, origins: Floats) -> Floats:
    return np.column_stack(pymap3d.geodetic2enu(*places.T, *origins.T))


def _compare_gpx(run: Path, path: Path) -> Comparison:
    """Only level distances are used, since a logger's height is poor and in another datum."""
    ours = read_table(run / "tracks.csv", ("frame", "track_id", *_GEODETIC))
    frames, placed = ours.frames(), ours.numbers(*_GEODETIC, blanks=True)
    at_frame = per_frame(read_frames(run), frames, "stamp_s", *_GEODETIC)
    log = _read_gpx(path)
    after = np.searchsorted(log[:, 0], at_frame[:, 0]).clip(1, len(log) - 1)
    logged = [np.interp(at_frame[:, 0], log[:, 0], log[:, axis], np.nan, np.nan) for axis in (1, 2)]
    true_m, our_m = (
        _offset_m(p, at_frame[:, 1:]) for p in (np.column_stack([*logged, placed[:, 2]]), placed)
    )
    apart_m, range_m = np.linalg.norm(true_m - our_m, axis=1), np.linalg.norm(our_m, axis=1)
    # Straight down, level distance says nothing about range.
    usable = np.isfinite(apart_m) & (np.hypot(*our_m[:, :2].T) > range_m / 2)
    usable &= log[after, 0] - log[after - 1, 0] <= _LONGEST_GPX_GAP_S
    rows, miss_m = np.flatnonzero(usable), np.full(len(ours), np.inf)
    for own in rows_by_key(ours.text("track_id")[rows]).values():
        miss_m[rows[own]] = np.median(apart_m[rows[own]])
    rows = np.flatnonzero(miss_m < _SAME_OBJECT_M + _SAME_OBJECT_SHARE * np.nan_to_num(range_m))
    if not len(rows):
        raise InputError(f"No track of {run} follows {path} at the same times, seen obliquely.")
    rows = np.array(
        [rows[own[miss_m[rows[own]].argmin()]] for own in rows_by_key(frames[rows]).values()]
    )
    stretch = np.hypot(*true_m[rows, :2].T) / np.hypot(*our_m[rows, :2].T)
    return lined_up(run, ours, rows, frames[rows], range_m[rows] * stretch)


def _read_gpx(path: Path) -> Floats:
    """Time, latitude and longitude, in order of time."""
    gpxpy = require("gpxpy", "A GPX log")
    try:
        points = gpxpy.parse(read_document(path, MOST_TEXT_BYTES).decode("utf-8-sig")).walk(
            only_points=True
        )
        log = sorted(
            # GPX times are UTC, even where they do not say so.
            (
                p.time.replace(tzinfo=p.time.tzinfo or timezone.utc).timestamp(),
                p.latitude,
                p.longitude,
            )
            for p in points
            if p.time and plausible(p.latitude, p.longitude, 0.0)
        )
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise InputError(f"{path} cannot be read as GPX: {error}") from error
    if len(log) < 2:
        raise InputError(f"{path} holds no track points with times.")
    return np.array(log)
