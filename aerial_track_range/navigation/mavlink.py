"""MAVLink's numbers and their meaning, which flight logs and MAVROS pass on as they are."""

from typing import NamedTuple

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints
from aerial_track_range.geometry.rotations import is_rotation, unit

# GPS_FIX_TYPE
RTK_FIXED = 6
# GIMBAL_DEVICE_FLAGS
YAW_LOCK, YAW_FROM_VEHICLE, YAW_FROM_NORTH = 16, 32, 64
# Each of two gimbals reports at 1 Hz or more, and one gimbal does not swing 10 degrees and back
# between neighbouring samples again and again.
_SWING, _SWING_S, _SWINGS, _SWINGS_WITHIN_S = np.radians(10), 1.2, 3, 4.0


class GimbalStatus(NamedTuple):
    """One row a GIMBAL_DEVICE_ATTITUDE_STATUS. Rows that are not `usable` mean nothing."""

    usable: Bools
    from_north: Bools


def gimbal_status(flags: Ints, quaternions: Floats) -> GimbalStatus:
    """Yaw is from north or from the vehicle's heading, as the message's definition lays down.

    The flag for either frame decides. Only where neither is set does a locked yaw mean north, and
    both together are not allowed.
    """
    frame = flags & (YAW_FROM_VEHICLE | YAW_FROM_NORTH)
    from_north = np.where(frame == 0, flags & YAW_LOCK > 0, frame == YAW_FROM_NORTH)
    return GimbalStatus(
        (frame != YAW_FROM_VEHICLE | YAW_FROM_NORTH) & is_rotation(quaternions), from_north
    )


def two_gimbals(time_s: Floats, quaternions: Floats) -> bool:
    """Whether attitudes that carry no sender's id leap to and fro, as those of two gimbals do."""

    def apart(a: Floats, b: Floats) -> Floats:
        return 2 * np.arccos(np.abs((unit(a) * unit(b)).sum(axis=1)).clip(max=1))

    before, middle, after = quaternions[:-2], quaternions[1:-1], quaternions[2:]
    leap = apart(before, middle)
    swung = (leap > _SWING) & (apart(before, after) < leap / 4)
    swung_s = time_s[1:-1][swung & (time_s[2:] - time_s[:-2] < _SWING_S)]
    return bool((swung_s[_SWINGS - 1 :] - swung_s[: 1 - _SWINGS] < _SWINGS_WITHIN_S).any())
