"""Blocks and ellipsoids, of which every simulated thing is made."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Rows
from aerial_track_range.geometry.rotations import rotate, unit

_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_SPHERE = unit(np.array([p for p in product((-1.0, -0.4, 0, 0.4, 1.0), repeat=3) if any(p)]))
SCENERY = -1


@dataclass(frozen=True)
class Solids(Rows):
    """`owner` is the index of the person or vehicle that a solid is part of, or SCENERY."""

    centre: Floats
    world_from_solid: Floats
    half_size: Floats
    rounded: Bools
    top_colour: Floats
    side_colour: Floats
    texture: Floats
    owner: Ints

    def corners(self) -> Floats:
        return self._placed(_CORNERS[None])

    def outline(self) -> Floats:
        """Points on each surface whose projections bound the solid's image."""
        block = np.resize(_CORNERS, _SPHERE.shape)
        return self._placed(np.where(self.rounded[:, None, None], _SPHERE, block))

    def _placed(self, points: Floats) -> Floats:
        scaled = points * self.half_size[:, None]
        return self.centre[:, None] + rotate(self.world_from_solid[:, None], scaled)

    def meet(self, index: int, origin: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """The multiple of each direction that reaches one solid, or infinity, and where that
        is on the unit cube or sphere."""
        to_unit = self.world_from_solid[index] / self.half_size[index]
        start = ((origin - self.centre[index]) @ to_unit).astype(np.float32)
        steps = directions @ to_unit.astype(np.float32)
        x, y, z = steps[..., 0], steps[..., 1], steps[..., 2]
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.rounded[index]:
                square = x * x + y * y + z * z
                closest = -(steps @ start) / square
                miss = sum((s + closest * d) ** 2 for s, d in zip(start, (x, y, z), strict=True))
                reach = closest - np.sqrt((1 - miss) / square)
                hit = reach > 0
            else:
                spans = [(-s / d, 1 / np.abs(d)) for s, d in zip(start, (x, y, z), strict=True)]
                reach = np.maximum.reduce([middle - half for middle, half in spans])
                hit = (reach > 0) & (reach < np.minimum.reduce([m + half for m, half in spans]))
            return np.where(hit, reach, np.inf), start + steps * reach[..., None]
