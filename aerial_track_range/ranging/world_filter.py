"""Constant-velocity Kalman filters on the objects' positions.

They run in the map frame, where refining the poses does not make still things move. The
model is continuous white noise acceleration (Bar-Shalom, Li and Kirubarajan, 2001, 6.2.2).
"""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints, Names, Rows
from aerial_track_range.common.clock import NS
from aerial_track_range.geometry.rotations import rotate, transformed
from aerial_track_range.ranging.config import Motion

_AXES = np.diag([1, 1, Motion.vertical])


@dataclass(frozen=True)
class Measurements(Rows):
    """`spectral_density` is the spectral density of acceleration, in m^2/s^3."""

    ids: Ints
    source: Names
    position_m: Floats
    covariance: Floats
    spectral_density: Floats


@dataclass(frozen=True)
class Estimates:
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

    def update(self, stamp_ns: int, measured: Measurements, world_from_map: Floats) -> Estimates:
        to_map = np.linalg.inv(world_from_map)
        position_m = transformed(to_map, measured.position_m)
        noise = to_map[:3, :3] @ measured.covariance @ to_map[:3, :3].T
        state = np.hstack([position_m, np.zeros_like(position_m)])
        covariance = np.zeros((len(measured), 6, 6))
        covariance[:, :3, :3] = noise
        covariance[:, 3:, 3:] = _AXES * Motion.driving_mps**2

        held = self._filters[stamp_ns - self._filters.stamp_ns < Motion.memory_s * NS]
        _, old, new = np.intersect1d(held.ids, measured.ids, True, True)
        predicted, prior_covariance = _predict(held[old], stamp_ns, measured.spectral_density[new])
        innovation = position_m[new] - predicted[:, :3]
        weight = np.linalg.inv(prior_covariance[:, :3, :3] + noise[new])
        gain = prior_covariance[:, :, :3] @ weight
        in_gate = (innovation * rotate(weight, innovation)).sum(axis=1) < Motion.gate_chi2
        in_gate &= held.source[old] == measured.source[new]
        state[new[in_gate]] = (predicted + rotate(gain, innovation))[in_gate]
        covariance[new[in_gate]] = (prior_covariance - gain @ prior_covariance[:, :3])[in_gate]

        current = _Filters(
            measured.ids, measured.source, np.full(len(measured), stamp_ns), state, covariance
        )
        self._filters = held[np.delete(np.arange(len(held)), old)].joined(current)
        speed_sigma = np.sqrt(covariance[:, 3, 3] + covariance[:, 4, 4])
        return Estimates(
            transformed(world_from_map, state[:, :3]),
            state[:, 3:] @ world_from_map[:3, :3].T,
            speed_sigma,
        )


def _predict(filters: _Filters, stamp_ns: int, spectral_density: Floats) -> tuple[Floats, Floats]:
    seconds = ((stamp_ns - filters.stamp_ns) / NS)[:, None, None]
    step = np.eye(6) + seconds * np.eye(6, k=3)
    powers = np.kron([[3, 2], [2, 1]], np.ones((3, 3)))
    process_noise = (
        spectral_density[:, None, None] * seconds**powers / powers * np.tile(_AXES, (2, 2))
    )
    return rotate(step, filters.state), step @ filters.covariance @ step.transpose(
        0, 2, 1
    ) + process_noise
