"""The colour and grain of simulated surfaces."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.simulation.noise import random_field
from aerial_track_range.simulation.scenario import Scenario
from aerial_track_range.simulation.traffic import Traffic

_SIDE = 1024
_COVER_CELL_M = 0.5
_GRAIN_SIDE = 2048
_GRAIN_LEVELS = 7
_COVERS = np.array([(55, 110, 75), (70, 135, 105), (95, 145, 145), (100, 125, 150)], np.float32)


class Paint:
    """Fields, roads and blank patches, under a fine grain that is filtered to the pixel's size."""

    def __init__(self, scenario: Scenario, traffic: Traffic) -> None:
        rng = np.random.default_rng([scenario.seed, 5])
        blend = random_field(rng, _SIDE, 150, 6, 0.7) * 0.8 + 1.5
        colour = [np.interp(blend, range(len(_COVERS)), channel) for channel in _COVERS.T]
        # About a tenth of the ground has no texture, like snow or still water.
        grain = ((1.45 - random_field(rng, _SIDE, 70, 45)) * 4).clip(0, 1)
        cover = np.dstack([*colour, grain]).astype(np.float32)
        cover[..., :3] += (1 - grain[..., None]) * ((150, 155, 150) - cover[..., :3])
        routes = np.stack([traffic.at(t)[0] for t in np.linspace(-25, 35, 40)], axis=1)
        for route in routes[traffic.classes != "person"][::3]:
            cells = np.round(route[:, :2] / _COVER_CELL_M + _SIDE / 2).astype(np.int32)
            cv2.polylines(cover, [cells], False, (105, 103, 102, 0.4), 9)
        self._cover = cv2.GaussianBlur(cover, (0, 0), 0.7)

        self._grain_cell_m = scenario.height_m / 650
        fine = random_field(rng, _GRAIN_SIDE, 100, 2.5)
        levels = [cv2.convertScaleAbs(fine, alpha=30, beta=128)]
        small = levels[0]
        for _ in range(_GRAIN_LEVELS - 1):
            small = cv2.pyrDown(small)
            # pyrDown keeps the first cell's centre, and so must the way back up.
            step = len(small) / _GRAIN_SIDE
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            back = np.array([[step, 0, 0], [0, step, 0]])
            levels.append(cv2.warpAffine(small, back, fine.shape, None, flags, cv2.BORDER_WRAP))
        self._grain = np.vstack([np.vstack([level, level[:1]]) for level in levels])

    def cover(self, east_m: Floats, north_m: Floats) -> Floats:
        """Blue, green, red and the strength of the grain."""
        column, row = (x / _COVER_CELL_M + _SIDE / 2 for x in (east_m, north_m))
        return _sample(self._cover, column, row)

    def grain(self, u_m: Floats, v_m: Floats, footprint_m: Floats) -> Floats:
        """Zero-mean relative brightness, without the detail that a pixel would alias."""
        level = np.log2(footprint_m / self._grain_cell_m).clip(0, _GRAIN_LEVELS - 1.001)
        finer = np.floor(level)
        column, row = (x / (self._grain_cell_m * _GRAIN_SIDE) for x in (u_m, v_m))
        column, row = ((x - np.floor(x)) * _GRAIN_SIDE for x in (column, row))
        row += finer * (_GRAIN_SIDE + 1)
        sharp, soft = (_sample(self._grain, column, r) for r in (row, row + (_GRAIN_SIDE + 1)))
        return (sharp + (soft - sharp) * (level - finer) - 128) / 170


def _sample(texture: Floats, column: Floats, row: Floats) -> Floats:
    found = cv2.remap(texture, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return np.asarray(found, np.float32)
