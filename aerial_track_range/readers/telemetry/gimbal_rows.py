"""One gimbal's angles in one frame, from the rows that an autopilot's log holds."""

import logging
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, wrapped
from aerial_track_range.geometry.rotations import aircraft_angles
from aerial_track_range.navigation import mavlink
from aerial_track_range.readers.telemetry.log import DAMAGED, Timed

# Fewer rows than this share of the busiest gimbal's are taken for damaged ids.
_LEAST_SHARE = 0.02

_log = logging.getLogger(__name__)


class Gimbal(NamedTuple):
    angles: Timed
    against: Literal["north", "heading"]


def first_gimbal(ids: Ints) -> Bools:
    """Which rows are those of the gimbal with the lowest id."""
    found, counts = np.unique(np.nan_to_num(ids), return_counts=True)
    found = found[counts > max(_LEAST_SHARE * counts.max(initial=0), min(len(found) - 1, 1))]
    if len(found) > 1:
        _log.warning("The log holds %d gimbals. That with the id %d is used.", len(found), found[0])
    return np.isin(np.nan_to_num(ids), found[:1])


def device_gimbal(table: Floats, body: Timed, skipped: Counter[str]) -> Gimbal:
    """`table` holds GIMBAL_DEVICE_ATTITUDE_STATUS in rows of time, id, flags, w, x, y and z."""
    table = table[:, first_gimbal(table[1])]
    status = mavlink.gimbal_status(np.nan_to_num(table[2]).astype(np.int64), table[3:].T)
    skipped.update([DAMAGED] * int((~status.usable).sum()))
    time_s, wxyz = table[0, status.usable], table[3:, status.usable].T
    if mavlink.two_gimbals(time_s, wxyz):
        _log.warning("The log seems to hold two gimbals under one id, so neither is used.")
        return Gimbal(Timed.none(), "heading")
    return in_one_frame(time_s, aircraft_angles(wxyz), status.from_north[status.usable], body)


def in_one_frame(time_s: Floats, angles_deg: Floats, from_north: Bools, body: Timed) -> Gimbal:
    """A gimbal that switches its frame has all its yaws given from north.

    Rows from the heading are left out if the log does not hold that heading.
    """
    if not from_north.any():
        return Gimbal(Timed.of(time_s, *angles_deg.T), "heading")
    heading_deg = np.full(len(time_s), np.nan)
    if len(body := body.in_order()):
        turned_deg = np.degrees(np.unwrap(np.radians(body.values[:, 0])))
        heading_deg = np.interp(time_s, body.time_s, turned_deg)
    yaw_deg = wrapped(angles_deg[:, 0] + np.where(from_north, 0, heading_deg) + 180, 360) - 180
    return Gimbal(Timed.of(time_s, yaw_deg, *angles_deg[:, 1:].T), "north")
