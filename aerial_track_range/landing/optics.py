"""The camera as the terrain stage has corrected it. Every metre in the watch goes through here."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.landing.window import bounding_box
from aerial_track_range.terrain.state import TerrainState

# The corners and the middles of the sides, since distortion bends a square's sides.
_OUTLINE = np.array([(x, y, 0) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]) / 2


@dataclass(frozen=True)
class Optics:
    camera: Camera
    lens: Lens

    @classmethod
    def of(cls, terrain: TerrainState) -> "Optics | None":
        return cls(terrain.camera, terrain.lens) if terrain.camera else None

    @property
    def focal_px(self) -> float:
        return float(self.camera.fx * np.exp(self.lens.log_focal))

    def pixels(self, points: Floats) -> Floats:
        return self.camera.pixels(self.lens.uncorrected(points))

    def rays(self, pixels: Floats) -> Floats:
        return self.lens.corrected(self.camera.rays(pixels))

    def square(self, centre: Floats, side_m: float, depth_m: float) -> Floats:
        """The box around a square that faces the camera. NaN beyond what the lens model covers."""
        points_m = self.rays(centre[None]) * depth_m + _OUTLINE * side_m
        outline = self.pixels(points_m)
        return bounding_box(outline)
