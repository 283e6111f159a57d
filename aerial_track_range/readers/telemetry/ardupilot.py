"""ArduPilot's onboard BIN log, and the tlog that a ground station keeps."""

from array import array
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError
from aerial_track_range.navigation import mavlink
from aerial_track_range.readers.telemetry.ardupilot_records import (
    BIN_MARK,
    Record,
    bin_records,
    tlog_records,
)
from aerial_track_range.readers.telemetry.gimbal_rows import (
    Gimbal,
    device_gimbal,
    first_gimbal,
    in_one_frame,
)
from aerial_track_range.readers.telemetry.log import SEA_LEVEL, Log, Places, Timed, usual
from aerial_track_range.readers.telemetry.outliers import HEIGHT_M, PLACE, TIME_S, sound

_BIN = {
    "POS": "TimeUS Lat Lng Alt RelHomeAlt",
    "ATT": "TimeUS Yaw Pitch Roll",
    "MNT": "TimeUS YawB Pitch Roll YawE I",
    "GPS": "TimeUS Lat Lng Alt Status NSats GWk GMS I",
}
_DEVICE = "GIMBAL_DEVICE_ATTITUDE_STATUS"
_TLOG = {
    "GLOBAL_POSITION_INT": "received_s time_boot_ms lat lon alt relative_alt",
    "ATTITUDE": "received_s time_boot_ms yaw pitch roll",
    "SYSTEM_TIME": "received_s time_boot_ms time_unix_usec",
    "GPS_RAW_INT": "received_s fix_type satellites_visible",
    "MOUNT_STATUS": "received_s pointing_c pointing_a pointing_b component",
    _DEVICE: "received_s component gimbal_device_id flags q",
}
_GPS_EPOCH_S, _WEEK_S = 315_964_800 - 18, 604_800  # with the leap seconds since 2017
_REBOOT_S = 3.0


def read_bin(path: Path) -> Log:
    with path.open("rb") as file:
        if file.read(2) != BIN_MARK:
            raise InputError(f"{path} is not an ArduPilot BIN log: it does not start like one.")
    skipped = Counter[str]()
    records = _tables(bin_records(path, _BIN, skipped), _BIN)
    for table in records.values():
        table[0] /= 1e6
    gps = records["GPS"][:, ~(records["GPS"][8] > 0)]  # the first receiver's
    gps = sound(gps[:, gps[4] >= 3], PLACE, skipped)
    fused = sound(records["POS"], (*PLACE, HEIGHT_M), skipped)
    body = Timed.of(*sound(records["ATT"], (TIME_S,), skipped))
    time_s, yaw, pitch, roll, north, _ = sound(
        records["MNT"][:, first_gimbal(records["MNT"][5])], (TIME_S,), skipped
    )
    angles = np.column_stack([np.where(np.isfinite(north), north, yaw), pitch, roll])
    return Log(
        path,
        "ArduPilot BIN",
        _places(*(fused if fused.size else np.vstack([gps[:4], gps[3] * np.nan]))),
        body,
        *in_one_frame(time_s, angles, np.isfinite(north), body),
        utc_s=usual(_GPS_EPOCH_S + gps[6] * _WEEK_S + gps[7] / 1e3 - gps[0]),
        satellites=usual(gps[5]),
        rtk=bool(gps.size and (gps[4] == mavlink.RTK_FIXED).all()),
        skipped=skipped,
    )


def read_tlog(path: Path) -> Log:
    """Times count from the first position, by the autopilot's clock, which the radio has not
    delayed."""
    skipped = Counter[str]()
    records = _tables(tlog_records(path, _TLOG, skipped), _TLOG)
    # A message's checksum does not cover the time of its arrival.
    records = {kind: sound(table, (TIME_S,), skipped) for kind, table in records.items()}
    place, attitude, (_, fix, satellites) = (
        records[k] for k in ("GLOBAL_POSITION_INT", "ATTITUDE", "GPS_RAW_INT")
    )
    if not place.size:
        raise InputError(f"{path} holds no position: it has no GLOBAL_POSITION_INT message.")
    clock = _Clock(*place[:2])
    received_s, boot_ms, unix_us = records["SYSTEM_TIME"][:, records["SYSTEM_TIME"][2] > 0]
    body = Timed.of(clock.time_s(*attitude[:2]), *np.degrees(attitude[2:]))
    return Log(
        path,
        "MAVLink tlog",
        _places(clock.time_s(*place[:2]), *place[2:4] / 1e7, *place[4:] / 1e3),
        body,
        *_tlog_gimbal(records, clock.start_s, body, skipped),
        utc_s=usual(unix_us / 1e6 - clock.time_s(received_s, boot_ms)) or clock.start_s,
        satellites=usual(satellites[fix >= 3]),
        rtk=bool((fix >= 3).any() and (fix[fix >= 3] == mavlink.RTK_FIXED).all()),
        skipped=skipped,
    )


def _tlog_gimbal(
    records: dict[str, Floats], start_s: float, body: Timed, skipped: Counter[str]
) -> Gimbal:
    """A gimbal has a clock of its own, so its messages are timed by their arrival."""
    if records[_DEVICE].size:
        received_s, component, device, *rest = records[_DEVICE]
        # An autopilot names the gimbal that it speaks for. A gimbal is known by its own component.
        ids = np.where(device > 0, device, component)
        return device_gimbal(np.array([received_s - start_s, ids, *rest]), body, skipped)
    mount = records["MOUNT_STATUS"][:, first_gimbal(records["MOUNT_STATUS"][4])]
    return Gimbal(Timed.of(mount[0] - start_s, *mount[1:4] / 100), "heading")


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


def _tables(records: Iterable[Record], wanted: dict[str, str]) -> dict[str, Floats]:
    """For each kind of message, a row for each of its fields. It keeps to the first aircraft."""
    names = {kind: each.split() for kind, each in wanted.items()}
    values, system = {kind: array("d") for kind in wanted}, None
    for kind, fields in records:
        system = fields.get("system") if system is None else system
        if fields.get("system") == system:
            for value in (fields.get(name) for name in names[kind]):
                numbers = value if isinstance(value, list | tuple) else [value]
                values[kind].extend(x if isinstance(x, int | float) else np.nan for x in numbers)
    widths = {kind: len(each) + 3 * ("q" in each) for kind, each in names.items()}
    return {kind: np.array(values[kind]).reshape(-1, widths[kind]).T for kind in wanted}
