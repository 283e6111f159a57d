"""One kind of evidence about distance, and the fusion of several."""

from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Names, Rows
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.common.statistics import GATE_SIGMAS

# These take their scale from the aircraft's travel or from sizes. All others meet a ray with a
# surface at a known height, and so have the errors of the camera's tilt and height in common.
_OWN_SCALE = ("terrain", "size", "vehicle_scale")


@dataclass(frozen=True)
class Cue(Rows):
    """Depth along the optical axis for each query, or NaN where the cue has none.

    Errors are relative: `shared` holds across the frame and over time, and `local` is the
    query's own. `edge` is the chance that the ray meets another surface altogether.
    """

    source: Names
    depth_m: Floats
    shared: Floats
    local: Floats
    edge: Floats
    flags: Ints

    @classmethod
    def of(
        cls,
        source: str,
        depth_m: Floats,
        shared: Floats | float,
        local: Floats | float,
        edge: Floats | float = 0.0,
        flags: Ints | Flag = NONE,
    ) -> "Cue":
        shared, local, edge = (np.zeros(len(depth_m)) + x for x in (shared, local, edge))
        depth_m = np.where((depth_m > 0) & (np.hypot(shared, local) < 1), depth_m, np.nan)
        bits = np.zeros(len(depth_m), int) | (int(flags) if isinstance(flags, Flag) else flags)
        return cls(np.full(len(depth_m), source), depth_m, shared, local, edge, bits)

    @property
    def sigma(self) -> Floats:
        return np.where(np.isfinite(self.depth_m), np.hypot(self.shared, self.local), np.inf)

    def unless(self, dropped: Bools) -> "Cue":
        return replace(self, depth_m=np.where(dropped, np.nan, self.depth_m))


def fuse(cues: list[Cue], witnesses: tuple[str, ...] = ()) -> Cue:
    """Averages log depth by inverse variance, over the cues that agree with the surest one.

    That one leads: it names the source and gives the flags. A cue that disagrees is left out,
    and raises a flag if its source is among the `witnesses`.

    By the propagation of uncertainty (JCGM 100, section 5.2), weighted errors w s that are fully
    correlated add up, and independent ones add in squares:

        shared^2 = (sum of w s over the cues that rest on tilt and height)^2 + sum of (w s)^2

    All cues rest on one lens and one navigation, so `shared` is never below the least of theirs.
    """
    stacked = Cue(
        *(np.stack(column) for column in zip(*(vars(cue).values() for cue in cues), strict=True))
    )
    sigma, queries = stacked.sigma, np.arange(len(cues[0]))
    leader = Cue(*(column[sigma.argmin(axis=0), queries] for column in vars(stacked).values()))
    offset = np.nan_to_num(np.log(stacked.depth_m / leader.depth_m))
    agrees = np.abs(offset) <= GATE_SIGMAS * np.hypot(sigma, leader.sigma)
    weight = agrees / sigma**2
    weight /= weight.sum(axis=0).clip(1e-12)
    each_shared, each_local = (
        weight * np.where(weight > 0, x, 0) for x in (stacked.shared, stacked.local)
    )
    own = np.isin(stacked.source, _OWN_SCALE)
    shared = np.hypot((each_shared * ~own).sum(axis=0), np.linalg.norm(each_shared * own, axis=0))
    shared = np.maximum(shared, np.where(weight > 0, stacked.shared, np.inf).min(axis=0))
    local = np.linalg.norm(each_local, axis=0)
    objection = (~agrees & np.isin(stacked.source, witnesses)).any(axis=0)
    answered = np.isfinite(leader.depth_m)
    flags = np.where(
        answered, leader.flags, np.bitwise_or.reduce(stacked.flags) & int(Flag.NEAR_HORIZON)
    )
    shared, local, edge = (np.where(answered, x, np.nan) for x in (shared, local, leader.edge))
    return Cue(
        np.where(answered, leader.source, ""),
        leader.depth_m * np.exp((weight * offset).sum(axis=0)),
        shared,
        local,
        edge,
        flags | objection * int(Flag.CUES_DISAGREE),
    )
