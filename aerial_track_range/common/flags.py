"""The reasons why a range is missing or is not to be trusted. TrackedRange.msg repeats the bits."""

import enum
from functools import cache


class Flag(enum.IntFlag):
    NO_CAMERA = 1 << 0
    NO_MOUNT = 1 << 1
    NO_NAVIGATION = 1 << 2
    NO_TERRAIN = 1 << 3
    SHORT_BASELINE = 1 << 4
    NEAR_HORIZON = 1 << 5
    FEW_FEATURES = 1 << 6
    UNEVEN_SURFACE = 1 << 7
    NAVIGATION_MISMATCH = 1 << 8
    LENS_CHANGED = 1 << 9
    CUES_DISAGREE = 1 << 10
    DATUM_UNKNOWN = 1 << 11
    COASTING = 1 << 12
    CUT_OFF = 1 << 13
    WIDE_INTERVAL = 1 << 14
    LATE = 1 << 15
    NOT_IN_VIEW = 1 << 16
    NO_ATTITUDE = 1 << 17


NONE = Flag(0)


@cache
def flag_names(bits: int) -> str:
    return "|".join(name.lower() for name, flag in Flag.__members__.items() if bits & flag)
