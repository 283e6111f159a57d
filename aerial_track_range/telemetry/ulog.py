"""PX4's ULog."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from aerial_track_range import mavlink
from aerial_track_range.arrays import Floats
from aerial_track_range.errors import InputError
from aerial_track_range.geometry.rotations import aircraft_angles
from aerial_track_range.optional import require
from aerial_track_range.telemetry.log import SEA_LEVEL, Log, Places, Timed, usual

_FUSED, _ATTITUDE, _GIMBAL = (
    "vehicle_global_position",
    "vehicle_attitude",
    "gimbal_device_attitude_status",
)
_RECEIVERS = ("vehicle_gps_position", "sensor_gps")
_Topic = dict[str, Floats]


def read_ulog(path: Path) -> Log:
    pyulog = require("pyulog", "A PX4 log")
    try:
        with redirect_stdout(io.StringIO()), path.open("rb") as file:
            found = pyulog.ULog(file, [_FUSED, _ATTITUDE, _GIMBAL, *_RECEIVERS]).data_list
    except Exception as error:  # pyulog's errors differ between its versions
        raise InputError(f"{path} cannot be read as a PX4 ULog: {error}") from error
    topics: dict[str, _Topic] = {each.name: each.data for each in found if not each.multi_id}
    gps = next((topics[name] for name in _RECEIVERS if name in topics), None)
    if gps is not None:
        gps = {name: column[gps["fix_type"] >= 3] for name, column in gps.items()}
    if (source := topics.get(_FUSED, gps)) is None:
        raise InputError(f"{path} holds no position: it has neither {_FUSED} nor a GPS topic.")
    if "latitude_deg" in source:
        place = source["latitude_deg"], source["longitude_deg"], source["altitude_msl_m"]
    elif source is gps:
        place = source["lat"] * 1e-7, source["lon"] * 1e-7, source["alt"] * 1e-3
    else:
        place = source["lat"], source["lon"], source["alt"].astype(float)
    gimbal = topics.get(_GIMBAL)
    locked = gimbal is not None and np.mean(gimbal["device_flags"] & mavlink.YAW_LOCK > 0) > 0.5
    timed = gps is not None and gps["time_utc_usec"].any()
    return Log(
        path,
        "PX4 ULog",
        Places.on_earth(_time_s(source), *place[:2], place[2] * np.nan, place[2], SEA_LEVEL),
        _angles(topics.get(_ATTITUDE)),
        _angles(gimbal),
        "north" if locked else "heading",
        utc_s=usual(gps["time_utc_usec"] / 1e6 - _time_s(gps)) if gps and timed else None,
        satellites=usual(gps["satellites_used"]) if gps else None,
        rtk=bool(gps and len(gps["fix_type"]) and (gps["fix_type"] == mavlink.RTK_FIXED).all()),
    )


def _time_s(topic: _Topic) -> Floats:
    return topic["timestamp"] / 1e6


def _angles(topic: _Topic | None) -> Timed:
    if topic is None:
        return Timed.none()
    wxyz = np.column_stack([topic[f"q[{index}]"] for index in range(4)])
    return Timed.of(_time_s(topic), *aircraft_angles(wxyz).T)
