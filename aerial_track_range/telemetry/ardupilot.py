"""ArduPilot's onboard BIN log, and the tlog that a ground station keeps."""

import io
from array import array
from collections.abc import Callable, Iterable
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from aerial_track_range import mavlink
from aerial_track_range.arrays import Floats
from aerial_track_range.errors import InputError
from aerial_track_range.geometry.rotations import aircraft_angles
from aerial_track_range.optional import require
from aerial_track_range.telemetry.log import SEA_LEVEL, Log, Places, Timed, usual

_BIN = {
    "POS": "TimeUS Lat Lng Alt RelHomeAlt",
    "ATT": "TimeUS Yaw Pitch Roll",
    "MNT": "TimeUS YawB Pitch Roll YawE",
    "GPS": "TimeUS Lat Lng Alt Status NSats GWk GMS",
}
_TLOG = {
    "GLOBAL_POSITION_INT": "_timestamp time_boot_ms lat lon alt relative_alt",
    "ATTITUDE": "_timestamp time_boot_ms yaw pitch roll",
    "SYSTEM_TIME": "_timestamp time_boot_ms time_unix_usec",
    "GPS_RAW_INT": "fix_type satellites_visible",
    "MOUNT_STATUS": "_timestamp pointing_c pointing_a pointing_b",
    "GIMBAL_DEVICE_ATTITUDE_STATUS": "_timestamp flags q",
}
_GPS_EPOCH_S, _WEEK_S = 315_964_800 - 18, 604_800  # with the leap seconds since 2017
_REBOOT_S = 3.0


def read_bin(path: Path) -> Log:
    with path.open("rb") as file:
        if file.read(2) != b"\xa3\x95":
            raise InputError(f"{path} is not an ArduPilot BIN log: it does not start like one.")
    told = _tables(path, require("pymavlink.DFReader", "An ArduPilot log").DFReader_binary, _BIN)
    fused, gps, mount = told["POS"], told["GPS"][:, told["GPS"][4] >= 3], told["MNT"]
    place = fused if fused.size else np.vstack([gps[:4], gps[3] * np.nan])
    north = bool(np.isfinite(mount[4]).any())
    return Log(
        path,
        "ArduPilot BIN",
        _places(place[0] / 1e6, *place[1:]),
        Timed.of(told["ATT"][0] / 1e6, *told["ATT"][1:]),
        Timed.of(mount[0] / 1e6, mount[4 if north else 1], mount[2], mount[3]),
        "north" if north else "heading",
        utc_s=usual(_GPS_EPOCH_S + gps[6] * _WEEK_S + gps[7] / 1e3 - gps[0] / 1e6),
        satellites=usual(gps[5]),
        rtk=bool(gps.size and (gps[4] == mavlink.RTK_FIXED).all()),
    )


def read_tlog(path: Path) -> Log:
    """Times count from the first position, by the autopilot's clock, which the radio has not
    delayed."""
    # Not mavlink_connection, which takes some file names for addresses or programs.
    told = _tables(path, require("pymavlink.mavutil", "An ArduPilot log").mavmmaplog, _TLOG)
    place, attitude, (fix, satellites) = (
        told[k] for k in ("GLOBAL_POSITION_INT", "ATTITUDE", "GPS_RAW_INT")
    )
    if not place.size:
        raise InputError(f"{path} holds no position: it has no GLOBAL_POSITION_INT message.")
    clock = _Clock(*place[:2])
    received_s, boot_ms, unix_us = told["SYSTEM_TIME"][:, told["SYSTEM_TIME"][2] > 0]
    mount, device = told["MOUNT_STATUS"], told["GIMBAL_DEVICE_ATTITUDE_STATUS"]
    gimbal, north = Timed.of(mount[0] - clock.start_s, *mount[1:] / 100), False
    if device.size:
        gimbal = Timed.of(device[0] - clock.start_s, *aircraft_angles(device[2:].T).T)
        north = bool(
            np.mean(device[1].astype(int) & (mavlink.YAW_LOCK | mavlink.YAW_FROM_NORTH) > 0) > 0.5
        )
    return Log(
        path,
        "MAVLink tlog",
        _places(clock.time_s(*place[:2]), *place[2:4] / 1e7, *place[4:] / 1e3),
        Timed.of(clock.time_s(*attitude[:2]), *np.degrees(attitude[2:])),
        gimbal,
        "north" if north else "heading",
        utc_s=usual(unix_us / 1e6 - clock.time_s(received_s, boot_ms)) or clock.start_s,
        satellites=usual(satellites[fix >= 3]),
        rtk=bool((fix >= 3).any() and (fix[fix >= 3] == mavlink.RTK_FIXED).all()),
    )


class _Clock:
    """One tlog may span several boots of the autopilot, each of which starts its clock again."""

    def __init__(self, received_s: Floats, boot_ms: Floats) -> None:
        booted_s = received_s - boot_ms / 1e3
        boots = np.split(booted_s, 1 + np.flatnonzero(np.diff(boot_ms) < -1e3 * _REBOOT_S))
        self._booted_s = np.array([np.quantile(each, 0.05) for each in boots])
        self.start_s = float(self._booted_s[0] + boot_ms[0] / 1e3)

    def time_s(self, received_s: Floats, boot_ms: Floats) -> Floats:
        candidates_s = boot_ms[:, None] / 1e3 + self._booted_s
        boot = np.abs(candidates_s - received_s[:, None]).argmin(axis=1)
        return candidates_s[np.arange(len(boot)), boot] - self.start_s


def _places(
    time_s: Floats, latitude: Floats, longitude: Floats, altitude_m: Floats, height_m: Floats
) -> Places:
    """Home moves until the aircraft is armed, so it is taken as it was at the greatest height."""
    if np.isfinite(height_m).any():
        height_m = altitude_m - (altitude_m - height_m)[np.nanargmax(height_m)]
    return Places.on_earth(time_s, latitude, longitude, height_m, altitude_m, SEA_LEVEL)


def _tables(path: Path, opener: Callable[[str], Any], wanted: dict[str, str]) -> dict[str, Floats]:
    """For each kind of message, a row for each of its fields. It keeps to one aircraft, and to
    the first of several receivers or gimbals."""
    fields = {kind: names.split() for kind, names in wanted.items()}
    values, system = {kind: array("d") for kind in wanted}, None
    try:
        # pymavlink prints a line for each damaged byte.
        with (
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
            closing(opener(str(path))) as log,
        ):
            while message := log.recv_match(type=set(wanted)):
                sender = message.get_srcSystem() if hasattr(message, "get_srcSystem") else 0
                system = sender if system is None else system
                if sender == system and not getattr(message, "I", 0):
                    kind = message.get_type()
                    values[kind].extend(_flat(getattr(message, f, np.nan) for f in fields[kind]))
    except Exception as error:  # pymavlink has no errors of its own for damaged files
        if not any(values.values()):
            raise InputError(f"{path} cannot be read as an ArduPilot log: {error}") from error
    widths = {kind: len(names) + 3 * ("q" in names) for kind, names in fields.items()}
    return {kind: np.array(values[kind]).reshape(-1, widths[kind]).T for kind in wanted}


def _flat(values: Iterable[Any]) -> list[float]:
    return [x for value in values for x in (value if isinstance(value, list) else [value])]
