"""The bare ground of a scenario, and where rays meet it."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.rotations import unit
from aerial_track_range.simulation.noise import random_field
from aerial_track_range.simulation.scenario import Scenario

FARTHEST_M = 1500.0
_CELL_M = 1.0
_SIDE = 1024
_STEPS = 96


class Ground:
    """Heights on a grid that repeats, with zero at the origin."""

    def __init__(self, scenario: Scenario) -> None:
        rng = np.random.default_rng([scenario.seed, 1])
        field = random_field(rng, _SIDE, 200, 70, 0.4)
        if scenario.terrain == "ridges":
            heights = -14 * np.sqrt(field**2 + 0.02)
        elif scenario.terrain == "slope":
            # Zigzag valleys, with the origin half-way up one side.
            across = np.arcsin(0.999 * np.sin(np.arange(_SIDE) * 4 * np.pi / _SIDE))
            side = across * _SIDE * _CELL_M / (4 * np.pi) * np.tan(np.radians(scenario.slope_deg))
            heights = side + 0.7 * field
        else:
            heights = (
                field * {"level": 0.0, "town": 1.5, "forest": 4.0, "hills": 7.0}[scenario.terrain]
            )
        self._heights = np.asarray(heights - heights[0, 0], np.float32)

    def height(self, east_m: Floats, north_m: Floats) -> Floats:
        column, row = (
            np.atleast_2d(np.asarray(x / _CELL_M, np.float32)) for x in (east_m, north_m)
        )
        if not column.size:
            return np.zeros(np.shape(east_m))
        found = cv2.remap(self._heights, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return np.asarray(found, np.float32).reshape(np.shape(east_m))

    def normal(self, east_m: Floats, north_m: Floats) -> Floats:
        rise_east = self.height(east_m + 1, north_m) - self.height(east_m - 1, north_m)
        rise_north = self.height(east_m, north_m + 1) - self.height(east_m, north_m - 1)
        return unit(np.stack([-rise_east, -rise_north, np.full_like(rise_east, 2)], axis=-1))

    def meet(self, origin: Floats, directions: Floats) -> Floats:
        """The multiple of each direction that first reaches the ground; infinity for sky."""
        parts = np.array_split(directions.astype(np.float32), len(directions) // 16000 + 1)
        return np.concatenate([self._march(origin.astype(np.float32), part) for part in parts])

    def _march(self, origin: Floats, directions: Floats) -> Floats:
        def clearance(rays: Floats, reach: Floats) -> Floats:
            x, y, z = (origin[axis] + rays[:, axis] * reach for axis in range(3))
            return z - self.height(x, y)

        reaches = np.geomspace(3, FARTHEST_M, _STEPS, dtype=np.float32)
        first = np.zeros(len(directions), int)
        flying = np.arange(len(directions))
        for start in range(1, _STEPS, 8):
            under = clearance(directions[flying], reaches[start : start + 8, None]) < 0
            landed = under.any(axis=0)
            first[flying[landed]] = start + under.argmax(axis=0)[landed]
            flying = flying[~landed]
        near, far = reaches[first - 1], reaches[first]
        for _ in range(4):
            middle = (near + far) / 2
            above = clearance(directions, middle) >= 0
            near, far = np.where(above, middle, near), np.where(above, far, middle)
        high, low = clearance(directions, near), clearance(directions, far)
        return np.where(first > 0, near + (far - near) * high / (high - low).clip(1e-6), np.inf)
