"""Drops the rows of a binary log that damage has given wild values, which no checksum guards."""

from collections import Counter

import numpy as np
from scipy.ndimage import median_filter

from aerial_track_range.common.arrays import Floats
from aerial_track_range.readers.telemetry.log import DAMAGED

# How far a value may lie from its neighbours'. A time in order is its neighbours' median, except
# at the log's ends, and no aircraft moves a kilometre or climbs 200 m between two samples.
TIME_S, DEGREES, METRES, HEIGHT_M = 30.0, 0.01, 1000.0, 200.0
PLACE = (TIME_S, DEGREES, DEGREES, HEIGHT_M)
# Microseconds since 1970 are the largest number in any of these logs.
_LARGEST = 1e16
_NEIGHBOURS = 5


def sound(table: Floats, limits: tuple[float, ...], skipped: Counter[str]) -> Floats:
    """`table` has a row for each field and a column for each message, and `limits` are for its
    first fields. This is a Hampel filter with fixed limits. NaN is a value that is not known."""
    with np.errstate(invalid="ignore"):  # damage can write a signalling NaN
        table = np.where(np.isnan(table), np.nan, table)
    good = (np.abs(table) > _LARGEST).sum(axis=0) == 0
    for values, limit in zip(table, limits, strict=False):
        known = np.flatnonzero(good & np.isfinite(values))
        if len(known) > 1:
            size = _NEIGHBOURS if len(known) >= _NEIGHBOURS else 3
            usual = median_filter(values[known], size, mode="mirror")
            good[known] = np.abs(values[known] - usual) <= limit
    skipped.update({DAMAGED: int((~good).sum())} if not good.all() else {})
    return table[:, good]
