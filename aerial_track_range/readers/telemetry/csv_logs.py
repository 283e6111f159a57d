"""Airdata's and Litchi's CSV, and our own plain one."""

import difflib
import logging
import reprlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.tables import Table, read_table, squashed
from aerial_track_range.readers.telemetry.dates import utc_seconds
from aerial_track_range.readers.telemetry.log import AS_LOGGED, DAMAGED, Log, Places, Timed, usual

_FOOT_M = 0.3048
_Names = dict[str, float]

_log = logging.getLogger(__name__)


def _lengths(name: str) -> _Names:
    units = dict.fromkeys(("feet", "ft"), _FOOT_M) | dict.fromkeys(("m", "meters", "metres"), 1.0)
    return {f"{name}({unit})": metres for unit, metres in units.items()}


def _angles(name: str) -> _Names:
    return {f"{name}_deg": 1, f"{name}(degrees)": 1}


# For each quantity, its column names, best first, and what turns each into our unit.
_COLUMNS: dict[str, _Names] = {
    "time": {"time_s": 1, "time(millisecond)": 1e-3},
    "latitude": {"latitude_deg": 1, "latitude": 1},
    "longitude": {"longitude_deg": 1, "longitude": 1},
    "height": {
        "height_m": 1,
        **_lengths("height_above_takeoff"),
        "altituderaw": 0.1,
        **_lengths("ascent"),
    },
    "altitude": {"altitude_m": 1, **_lengths("altitude_above_sealevel")},
    "heading": {"heading_deg": 1, **_angles("compass_heading"), "yawraw": 0.1, "yaw(deg)": 1},
    "pitch": {"pitchraw": 0.1, **_angles("pitch")},
    "roll": {"rollraw": 0.1, **_angles("roll")},
    "gimbal_heading": {**_angles("gimbal_heading"), "gimbalyawraw": 0.1},
    "gimbal_pitch": {**_angles("gimbal_pitch"), "gimbalpitchraw": 0.1},
    "gimbal_roll": {**_angles("gimbal_roll"), "gimbalrollraw": 0.1},
    "focal": {"focal_35mm": 1},
    "filming": {"isvideo": 1, "istakingvideo": 1},
    "satellites": {"satellites": 1},
}
_UTC = "datetime(utc)"
_PLAIN = ("time_s", "latitude_deg", "longitude_deg")
_APP = ("time(millisecond)", "latitude", "longitude")
_ALWAYS_IN_AIRDATA = (_UTC, "altitude_above_sealevel(feet)")
# How alike a name must be to one of ours to be taken for a rewording. It catches a changed or
# missing unit, and no column of a real Airdata or Litchi export.
_REWORDED = 0.8


def read_csv_log(path: Path) -> Log:
    wanted = {_UTC}.union(*_COLUMNS.values())
    table = read_table(path, _PLAIN, _APP, only=wanted, may_be_cut=True)
    logged, plain = _reader(table), "time_s" in table.columns
    time_s, heading = logged("time"), logged("gimbal_heading")
    table.require(np.isfinite(time_s), "the time is empty")
    if not len(table):
        raise InputError(f"{path} has a header but no rows.")
    litchi = "istakingvideo" in table.columns
    _warn_of_lost_columns(table, () if plain or litchi else _ALWAYS_IN_AIRDATA)
    follows = not np.isfinite(heading).any()
    filming = np.flatnonzero(np.diff(logged("filming") > 0, prepend=False, append=False))
    filming_s = time_s[filming.clip(max=len(table) - 1)].reshape(-1, 2)
    if plain and time_s.min() < 1:
        filming_s = np.array([[0, time_s.max()]])
    return Log(
        path,
        "plain CSV" if plain else "Litchi CSV" if litchi else "Airdata CSV",
        Places.on_earth(
            time_s,
            logged("latitude"),
            logged("longitude"),
            logged("height"),
            logged("altitude"),
            AS_LOGGED,
        ),
        Timed.of(time_s, logged("heading"), *np.nan_to_num([logged("pitch"), logged("roll")])),
        Timed.of(
            time_s,
            0 if follows else heading,
            logged("gimbal_pitch"),
            np.nan_to_num(logged("gimbal_roll")),
        ),
        "heading" if follows else "north",
        Timed.of(time_s, logged("focal")),
        filming_s=filming_s,
        utc_s=_utc_s(table, time_s),
        satellites=usual(logged("satellites")),
        dji=not plain,
        skipped=+Counter({DAMAGED: len(table.cut)}),
    )


def _reader(table: Table) -> Callable[[str], Floats]:
    def logged(quantity: str) -> Floats:
        for name, unit in _COLUMNS[quantity].items():
            if name in table.columns:
                return table.numbers(name, blanks=True)[:, 0] * unit
        return np.full(len(table), np.nan)

    return logged


def _warn_of_lost_columns(table: Table, expected: tuple[str, ...]) -> None:
    """Of each that the log lacks, if it is `expected` or another column is named nearly so."""
    unread = {squashed(name): name for name in table.header if name not in table.columns}
    for names in ([_UTC], *_COLUMNS.values()):
        if table.columns.keys() & set(names):
            continue
        alike = [
            (unread[near], name)
            for name in names
            for near in difflib.get_close_matches(squashed(name), unread, 1, _REWORDED)
        ]
        if alike:
            theirs, ours = alike[0][0], [name for _, name in alike]
            _log.warning(
                "%s: the column %s is not read. If it is %s, name it so.",
                *(table.path, theirs, " or ".join(ours)),
            )
        elif lacking := set(expected).intersection(names):
            _log.warning("%s has no column %s, and is read without it.", table.path, *lacking)


def _utc_s(table: Table, time_s: Floats) -> float | None:
    """The dates are only a hint to line up a video by, so a log is of use without them."""
    dated = ((row, cell) for row, cell in enumerate(table.columns.get(_UTC, ())) if cell)
    row, date = next(dated, (0, ""))
    if len(meanings := utc_seconds(date)) == 1:
        return meanings.pop() + 0.5 - float(time_s[row])  # the middle of that second
    if date:
        _log.warning(
            "%s, line %d: %s %s, so the video's date cannot line the log up. Write it as in "
            "2026-04-28 12:15:22, or give --time-offset.",
            *(table.path, table.lines[row], reprlib.repr(date)),
            "may have the day or the month first" if meanings else "is not a date to the second",
        )
    return None
