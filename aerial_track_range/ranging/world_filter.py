"""Constant-velocity Kalman filters on the objects' positions.

They run in the map frame, where refining the poses does not make still things move.
"""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints, Names, Rows
from aerial_track_range.common.clock import NS
from aerial_track_range.geometry.rotations import rotate, transformed

_FIRST_SPEED_MPS = 12.0
_MEMORY_NS = 2 * NS
_GATE = 25.0


@dataclass(frozen=True)
class Measurements(Rows):
    """`agility` is the spectral density of acceleration, in m^2/s^3."""

    ids: Ints
    source: Names
    position_m: Floats
    covariance: Floats
    agility: Floats


@dataclass(frozen=True)
class Motion:
    position_m: Floats
    velocity_mps: Floats
    speed_sigma_mps: Floats


@dataclass(frozen=True)
class _Filters(Rows):
    ids: Ints
    source: Names
    stamp_ns: Ints
    state: Floats
    covariance: Floats


class WorldFilter:
    """A filter starts again when its cue changes or its object leaps, so neither reads as speed."""

    def __init__(self) -> None:
        self._filters = _Filters(
            np.zeros(0, int),
            np.zeros(0, str),
            np.zeros(0, np.int64),
            np.zeros((0, 6)),
            np.zeros((0, 6, 6)),
        )

    def update(self, stamp_ns: int, seen: Measurements, world_from_map: Floats) -> Motion:
        to_map = np.linalg.inv(world_from_map)
        position_m = transformed(to_map, seen.position_m)
        noise = to_map[:3, :3] @ seen.covariance @ to_map[:3, :3].T
        state, covariance = (
            np.hstack([position_m, np.zeros_like(position_m)]),
            np.zeros((len(seen), 6, 6)),
        )
        covariance[:, :3, :3], covariance[:, 3:, 3:] = (
            noise,
            np.diag([1, 1, 0.25]) * _FIRST_SPEED_MPS**2,
        )

        held = self._filters[stamp_ns - self._filters.stamp_ns < _MEMORY_NS]
        _, old, new = np.intersect1d(held.ids, seen.ids, True, True)
        predicted, spread = _predict(held[old], stamp_ns, seen.agility[new])
        surprise = position_m[new] - predicted[:, :3]
        weight = np.linalg.inv(spread[:, :3, :3] + noise[new])
        gain = spread[:, :, :3] @ weight
        follows = (surprise * rotate(weight, surprise)).sum(axis=1) < _GATE
        follows &= held.source[old] == seen.source[new]
        state[new[follows]] = (predicted + rotate(gain, surprise))[follows]
        covariance[new[follows]] = (spread - gain @ spread[:, :3])[follows]

        current = _Filters(seen.ids, seen.source, np.full(len(seen), stamp_ns), state, covariance)
        self._filters = held[np.delete(np.arange(len(held)), old)].joined(current)
        speed_sigma = np.sqrt(covariance[:, 3, 3] + covariance[:, 4, 4])
        return Motion(
            transformed(world_from_map, state[:, :3]),
            state[:, 3:] @ world_from_map[:3, :3].T,
            speed_sigma,
        )


def _predict(filters: _Filters, stamp_ns: int, agility: Floats) -> tuple[Floats, Floats]:
    seconds = ((stamp_ns - filters.stamp_ns) / NS)[:, None, None]
    step = np.eye(6) + seconds * np.eye(6, k=3)
    powers = np.kron([[3, 2], [2, 1]], np.ones((3, 3)))
    wander = (
        agility[:, None, None] * seconds**powers / powers * np.tile(np.diag([1, 1, 0.3]), (2, 2))
    )
    return rotate(step, filters.state), step @ filters.covariance @ step.transpose(0, 2, 1) + wander
