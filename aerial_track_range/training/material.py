"""What a training learns from, and how often it draws from each set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Image
from aerial_track_range.common.classes import ANY_VEHICLE, IGNORED
from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.labels.sets import LabelledSet

_MIXED_SHARE = 0.4


@dataclass(frozen=True)
class Material:
    """`shares` fixes the part of the crops that comes from a set, by its name.

    The `mixed` sets take a fixed part together, and the rest goes by the root of each set's count
    of boxes. With `cutouts`, those, drawn people, lorries and clutter are pasted into the crops.
    """

    sets: Sequence[LabelledSet]
    mixed: Sequence[LabelledSet] = ()
    shares: Mapping[str, float] = field(default_factory=dict)
    cutouts: dict[str, list[Image]] = field(default_factory=dict)
    cached_bytes: float = 3e9

    @property
    def names(self) -> set[str]:
        labelled = {name for each in (*self.sets, *self.mixed) for name in each.names}
        labelled = {"car" if name == ANY_VEHICLE else name for name in labelled}
        return labelled.union([*self.cutouts, "person", "truck"] if self.cutouts else ())

    def set_shares(self) -> Floats:
        """Of `sets`, then of `mixed`."""
        if unknown := set(self.shares).difference(known := [each.name for each in self.sets]):
            raise InputError(f"--share names {min(unknown)}, but the sets are {', '.join(known)}.")
        fixed = np.array([self.shares.get(name, np.nan) for name in known])
        free, left = np.isnan(fixed), 1 - np.nansum(fixed)
        if not all(share > 0 for share in self.shares.values()) or left < (
            1e-6 if free.any() else -1e-6
        ):
            raise InputError("Each --share must be above 0, and together they must leave room.")
        own = np.where(free, left * _by_size(self.sets, free), fixed)
        mixed = _by_size(self.mixed, True) * _MIXED_SHARE / (1 - _MIXED_SHARE)
        shares = np.r_[own / own.sum(), mixed]
        return shares / shares.sum()


def image_chances(labelled: LabelledSet) -> Floats:
    """Repeat-factor sampling (Gupta et al., 2019): an image with a rare class is drawn more often.

    The factor is 1 / sqrt(f), where f is the share of the set's images that hold its rarest class.
    """
    held = [set(item.classes.tolist()).difference(IGNORED) for item in labelled.images]
    counts = Counter(name for names in held for name in names)
    rarest = np.array([min(map(counts.__getitem__, names), default=len(held)) for names in held])
    return rarest**-0.5 / (rarest**-0.5).sum()


def _by_size(sets: Sequence[LabelledSet], counted: Bools | bool) -> Floats:
    sizes = np.sqrt([sum(max(len(item.boxes), 1) for item in s.images) for s in sets]) * counted
    return sizes / max(sizes.sum(), 1)
