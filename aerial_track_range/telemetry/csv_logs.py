"""Airdata's and Litchi's CSV, and our own plain one."""

from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from aerial_track_range.arrays import Floats
from aerial_track_range.errors import InputError
from aerial_track_range.recordings.tables import Table, read_table
from aerial_track_range.telemetry.log import AS_LOGGED, Log, Places, Timed, usual

_FOOT_M = 0.3048
_Names = dict[str, float]


def _lengths(name: str) -> _Names:
    return {f"{name}(feet)": _FOOT_M} | {
        f"{name}({unit})": 1.0 for unit in ("m", "meters", "metres")
    }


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
    "heading": {"heading_deg": 1, "compass_heading(degrees)": 1, "yawraw": 0.1, "yaw(deg)": 1},
    "pitch": {"pitch_deg": 1, "pitch(degrees)": 1, "pitchraw": 0.1, "pitch(deg)": 1},
    "roll": {"roll_deg": 1, "roll(degrees)": 1, "rollraw": 0.1, "roll(deg)": 1},
    "gimbal_heading": {"gimbal_heading_deg": 1, "gimbal_heading(degrees)": 1, "gimbalyawraw": 0.1},
    "gimbal_pitch": {"gimbal_pitch_deg": 1, "gimbal_pitch(degrees)": 1, "gimbalpitchraw": 0.1},
    "gimbal_roll": {"gimbal_roll_deg": 1, "gimbal_roll(degrees)": 1, "gimbalrollraw": 0.1},
    "focal": {"focal_35mm": 1},
    "filming": {"isvideo": 1, "istakingvideo": 1},
    "satellites": {"satellites": 1},
}
_UTC = "datetime(utc)"
_PLAIN, _APP = (
    ("time_s", "latitude_deg", "longitude_deg"),
    ("time(millisecond)", "latitude", "longitude"),
)


def read_csv_log(path: Path) -> Log:
    wanted = {_UTC}.union(*_COLUMNS.values())
    table = read_table(path, _PLAIN, _APP, only=wanted, may_be_cut=True)
    told, plain = _reader(table), "time_s" in table.columns
    time_s, heading = told("time"), told("gimbal_heading")
    table.require(np.isfinite(time_s), "the time is empty")
    if not len(table):
        raise InputError(f"{path} has a header but no rows.")
    follows = not np.isfinite(heading).any()
    filming = np.flatnonzero(np.diff(told("filming") > 0, prepend=False, append=False))
    filming_s = time_s[filming.clip(max=len(table) - 1)].reshape(-1, 2)
    if plain and time_s.min() < 1:
        filming_s = np.array([[0, time_s.max()]])
    return Log(
        path,
        "plain CSV"
        if plain
        else "Litchi CSV"
        if "istakingvideo" in table.columns
        else "Airdata CSV",
        Places.on_earth(
            time_s, told("latitude"), told("longitude"), told("height"), told("altitude"), AS_LOGGED
        ),
        Timed.of(time_s, told("heading"), *np.nan_to_num([told("pitch"), told("roll")])),
        Timed.of(
            time_s,
            0 if follows else heading,
            told("gimbal_pitch"),
            np.nan_to_num(told("gimbal_roll")),
        ),
        "heading" if follows else "north",
        Timed.of(time_s, told("focal")),
        filming_s=filming_s,
        utc_s=_utc_s(table, time_s),
        satellites=usual(told("satellites")),
        dji=not plain,
    )


def _reader(table: Table) -> Callable[[str], Floats]:
    def told(quantity: str) -> Floats:
        for name, unit in _COLUMNS[quantity].items():
            if name in table.columns:
                return table.numbers(name, blanks=True)[:, 0] * unit
        return np.full(len(table), np.nan)

    return told


def _utc_s(table: Table, time_s: Floats) -> float | None:
    try:
        first = datetime.fromisoformat(table.columns[_UTC][0][:19])
    except (KeyError, ValueError):  # a spreadsheet has rewritten the dates, which are only a hint
        return None
    return first.replace(tzinfo=timezone.utc).timestamp() + 0.5 - float(time_s[0])
