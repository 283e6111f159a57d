"""PX4's ULog."""

import io
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.optional import require
from aerial_track_range.geometry.rotations import aircraft_angles
from aerial_track_range.navigation import mavlink
from aerial_track_range.readers.telemetry.gimbal_rows import device_gimbal
from aerial_track_range.readers.telemetry.log import DAMAGED, SEA_LEVEL, Log, Places, Timed, usual
from aerial_track_range.readers.telemetry.outliers import PLACE, TIME_S, sound

_FUSED = "vehicle_global_position"
_ATTITUDE = "vehicle_attitude"
_GIMBAL = "gimbal_device_attitude_status"
# The receiver that PX4 has selected comes first. Newer releases say gnss for gps.
_RECEIVERS = ("vehicle_gnss", "vehicle_gps_position", "sensor_gnss", "sensor_gps")
_PLACE_FIELDS = ("latitude longitude altitude_msl", "latitude_deg longitude_deg altitude_msl_m")
_QUATERNION = "q[0] q[1] q[2] q[3]"
_Topic = dict[str, Floats]


def read_ulog(path: Path) -> Log:
    pyulog, skipped = require("pyulog", "A PX4 log"), Counter[str]()
    try:
        with redirect_stdout(io.StringIO()), path.open("rb") as file:
            content = pyulog.ULog(file, [_FUSED, _ATTITUDE, _GIMBAL, *_RECEIVERS])
    except Exception as error:  # pyulog's errors differ between its versions
        raise InputError(f"{path} cannot be read as a PX4 ULog: {error}") from error
    skipped.update([DAMAGED] * content.file_corruption)
    topics = _first_instances(content.data_list)
    receiver = next((topics[name] for name in _RECEIVERS if name in topics), {})
    if not (receiver or _FUSED in topics):
        raise InputError(f"{path} holds no position: it has neither {_FUSED} nor a GNSS topic.")
    time_s, fix, satellites, utc_us = _table(receiver, "fix_type satellites_used time_utc_usec")
    fixed = fix >= 3
    if _FUSED in topics:
        place = _table(topics[_FUSED], "lat lon alt")
    else:
        place = _receiver_place(receiver)[:, fixed]
    place = sound(place, PLACE, skipped)
    attitude = sound(_table(topics.get(_ATTITUDE, {}), _QUATERNION), (TIME_S,), skipped)
    body = Timed.of(attitude[0], *aircraft_angles(attitude[1:].T).T)
    gimbal = _table(topics.get(_GIMBAL, {}), f"gimbal_device_id device_flags {_QUATERNION}")
    return Log(
        path,
        "PX4 ULog",
        Places.on_earth(place[0], place[1], place[2], place[3] * np.nan, place[3], SEA_LEVEL),
        body,
        *device_gimbal(sound(gimbal, (TIME_S,), skipped), body, skipped),
        utc_s=usual((utc_us / 1e6 - time_s)[fixed & (utc_us > 0)]),
        satellites=usual(satellites[fixed]),
        rtk=bool(fixed.any() and (fix[fixed] == mavlink.RTK_FIXED).all()),
        skipped=skipped,
    )


def _first_instances(found: list[Any]) -> dict[str, _Topic]:
    """vehicle_gnss holds a whole sensor_gnss as `receiver`, whose fields are lifted out."""
    return {
        each.name: {name.removeprefix("receiver."): v for name, v in each.data.items()} | each.data
        for each in sorted(found, key=lambda each: -each.multi_id)
    }


def _table(topic: _Topic, names: str) -> Floats:
    """A row of seconds, and one for each field. One that the log lacks is NaN."""
    unknown = np.full(len(next(iter(topic.values()), ())), np.nan)
    with np.errstate(invalid="ignore"):  # damage can write a signalling NaN
        table = np.array(
            [topic.get(name, unknown) for name in ["timestamp", *names.split()]], float
        )
    table[0] /= 1e6
    return table


def _receiver_place(topic: _Topic) -> Floats:
    for names in _PLACE_FIELDS:
        if names.split()[0] in topic:
            return _table(topic, names)
    return _table(topic, "lat lon alt") * np.array([[1], [1e-7], [1e-7], [1e-3]])
