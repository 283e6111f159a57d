"""Tells the motion and the changes that matter from those that landing itself brings about."""

from dataclasses import dataclass

from aerial_track_range.common.arrays import Bools
from aerial_track_range.common.clock import NS
from aerial_track_range.landing.changes import Changes
from aerial_track_range.landing.window import Window, contours, dilate

# What moves and yet looks like the ground is the ground itself swaying, if it is in so many
# separate patches or covers this share of the window. It is taken to go on for a second.
_SWAYING_PATCHES, _SWAYING_SHARE, _SWAYING_NS = 4, 0.02, NS
# The maps of motion and anomalies are coarse, and spread an edge by this share of the image.
_SPREAD_SHARE = 1 / 50


@dataclass(frozen=True)
class Disturbance:
    """The cells of a window that move, and those that are new."""

    moving: Bools
    new: Bools
    spread_cells: int

    @classmethod
    def of(cls, changes: Changes, window: Window, size: tuple[int, int]) -> "Disturbance":
        spread = round(_SPREAD_SHARE * max(size) / window.cell_px)
        if changes.moving is None or changes.anomalies is None:
            return cls(window.none(), window.none(), spread)
        moving, new = (window.sampled(m, size) for m in (changes.moving, changes.anomalies.mask))
        return cls(moving, new, spread)

    def away_from(self, mask: Bools) -> "Disturbance":
        away = ~dilate(mask, self.spread_cells)
        return Disturbance(self.moving & away, self.new & away, self.spread_cells)


class DisturbanceFilter:
    """The edges of paint shimmer as the view grows, and grass sways under the rotors. There, a
    change counts only where something also stands out. Elsewhere any change counts, but for motion
    in a single frame, which is an encoder renewing its blocks."""

    def __init__(self) -> None:
        self._swayed_ns: int | None = None
        self._moved: Bools | None = None

    def update(self, stamp_ns: int, seen: Disturbance, salient: Bools, flat: Bools) -> Disturbance:
        plain = seen.moving & ~salient
        if plain.mean() > _SWAYING_SHARE or len(contours(plain)) >= _SWAYING_PATCHES:
            self._swayed_ns = stamp_ns
        calm = self._swayed_ns is None or stamp_ns - self._swayed_ns > _SWAYING_NS
        bare = seen.away_from(flat)
        before, self._moved = self._moved, dilate(bare.moving & calm, seen.spread_cells)
        again = before if before is not None and before.shape == plain.shape else True
        return Disturbance(
            (seen.moving & salient) | (bare.moving & again & calm),
            (seen.new & salient) | (bare.new & calm),
            seen.spread_cells,
        )
