"""Tells a slip in one of our names from a name that is meant for another node."""

import difflib
from collections.abc import Iterable

from aerial_track_range.common.errors import InputError

# mount_down is this like mount_down_deg, and a driver's camera_name is less like camera.
_LIKENESS = 0.8


def refuse_near_miss(name: str, ours: Iterable[str], noun: str) -> None:
    if alike := difflib.get_close_matches(name, ours, n=1, cutoff=_LIKENESS):
        raise InputError(f"There is no {noun} {name}. Did you mean {alike[0]}?")
