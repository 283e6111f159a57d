"""What every telemetry reader gives."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from aerial_track_range.common.arrays import Floats, Rows
from aerial_track_range.common.errors import InputError
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.geometry.rotations import UP
from aerial_track_range.navigation.readings import plausible

SEA_LEVEL, TAKE_OFF = "mean sea level", "take-off point"
# DJI does not say what its altitude is measured from, and it differs between aircraft.
AS_LOGGED = "logged altitude"
DAMAGED = "log messages"
_ROUNDED_DECIMALS = (3, 4, 5)


@dataclass(frozen=True)
class Timed(Rows):
    """Values over time, a row each."""

    time_s: Floats
    values: Floats

    @classmethod
    def of(cls, time_s: Floats, *columns: Floats | float) -> "Timed":
        """Without the rows that lack a value."""
        table = np.column_stack(np.broadcast_arrays(time_s, *columns)).astype(float)
        table = table[np.isfinite(table).all(axis=1)]
        return cls(table[:, 0], table[:, 1:])

    @classmethod
    def none(cls) -> "Timed":
        return cls(np.zeros(0), np.zeros((0, 3)))

    @property
    def period_s(self) -> float:
        steps_s = np.diff(self.time_s)
        return float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else np.inf

    def in_order(self) -> "Timed":
        """With one row for each time."""
        return self[np.unique(self.time_s, return_index=True)[1]]

    def at(self, time_s: Floats) -> Floats:
        return np.column_stack([np.interp(time_s, self.time_s, each) for each in self.values.T])


@dataclass(frozen=True)
class Places:
    """`local` is east, north and up. `origin` ties it to the Earth, where the log does."""

    local: Timed
    origin: Anchor | None = None
    has_height: bool = True
    rounding_m: float = 0.0

    @classmethod
    def on_earth(
        cls,
        time_s: Floats,
        latitude_deg: Floats,
        longitude_deg: Floats,
        height_m: Floats,
        altitude_m: Floats,
        datum: str,
    ) -> "Places":
        """From the first fix, and up from take-off. NaN marks what a row does not hold.

        Where a log has both, the height is the smoother, so the altitude only sets its level.
        """
        level_m = altitude_m - height_m
        up_m, offset_m = height_m, 0.0
        if np.isfinite(level_m).any():
            offset_m = float(level_m[np.isfinite(level_m)][0])
        elif np.isfinite(altitude_m).any() and not np.isfinite(height_m).any():
            offset_m = float(altitude_m[np.isfinite(altitude_m)][0])
            up_m = altitude_m - offset_m
        else:
            datum = TAKE_OFF
        has_height = bool(np.isfinite(up_m).any())
        fixes = Timed.of(time_s, latitude_deg, longitude_deg, up_m + offset_m if has_height else 0)
        fixes = fixes[plausible(*fixes.values.T)]
        if not len(fixes):
            return cls(Timed.none())
        latitude, longitude, altitude = fixes.values[0].tolist()
        origin = Anchor((latitude, longitude, altitude), (altitude - offset_m) * UP, datum)
        local = Timed(fixes.time_s, origin.to_local(fixes.values))
        return cls(local, origin, has_height, _rounding_m(fixes.values[:, :2]))


@dataclass(frozen=True)
class Log:
    """Angles are degrees of heading, pitch (up is positive) and roll (clockwise from behind).

    `focal_mm` is the 35 mm equivalent. `video_time` says that times count from the video's first
    frame. `filming_s` holds the start and end of each video that the log knows of, and `utc_s`
    is the Unix time at which its clock read 0. `dji` marks a gimbal with a compass of its own.
    `skipped` counts what was damaged, and a stretch of unknown length as one message.
    """

    path: Path
    format: str
    places: Places
    body: Timed = field(default_factory=Timed.none)
    gimbal: Timed = field(default_factory=Timed.none)
    gimbal_against: Literal["north", "heading"] = "north"
    focal_mm: Timed = field(default_factory=Timed.none)
    video_time: bool = False
    filming_s: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    utc_s: float | None = None
    satellites: float | None = None
    rtk: bool = False
    dji: bool = False
    skipped: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        if not len(self.places.local):
            raise InputError(f"{self.path} holds no position: it was recorded without a GPS fix.")

    @cached_property
    def span_s(self) -> tuple[float, float]:
        return float(self.places.local.time_s.min()), float(self.places.local.time_s.max())


def usual(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else None


def _rounding_m(degrees: Floats) -> float:
    """The step of coordinates that are given to five decimals or fewer."""
    for decimals in _ROUNDED_DECIMALS:
        if np.abs(degrees - degrees.round(decimals)).max() < 1e-9:
            return 111_000 * 10.0**-decimals
    return 0.0
