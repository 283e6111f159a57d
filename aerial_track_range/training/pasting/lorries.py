"""Drawn lorries. The labelled sets show few from the side, and few that are not white."""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.training.pasting.colours import BLACK, bodywork, cloth, glass
from aerial_track_range.training.pasting.solids import Face, block, loft, prism, rendered, ring
from aerial_track_range.training.pasting.sprite import Sprite

_Rng = np.random.Generator
# In metres: half the width, and the height of the load's floor.
_HALF, _FLOOR = 1.2, 1.2


def lorry(rng: _Rng) -> Sprite:
    """The cab lies ahead of x = 0, and the load behind it."""
    paint, length = (
        bodywork(rng),
        rng.uniform(3.5, 7) if rng.random() < 0.75 else rng.uniform(8, 12),
    )
    body = (_box, _box, _tipper, _tipper, _tank, _flatbed)[rng.integers(6)]
    faces = _cab(paint, rng) + body(length, paint if rng.random() < 0.5 else bodywork(rng), rng)
    faces += block(
        (-length, -0.95, 0.5), (1, 0.95, _FLOOR), np.multiply(BLACK, rng.uniform(1, 2.5))
    )
    hub = cloth(rng, 0) * 0.7
    for x in (0.9, 1.2 - length, 2.45 - length, -1.4)[: 2 + (length > 5) + (length > 8)]:
        for radius, half, colour in ((0.53, _HALF + 0.03, BLACK), (0.24, _HALF + 0.08, hub)):
            faces += prism(ring(radius, 0)[:, :2] + (x, 0.53), -half, half, colour)
    return rendered(faces, "truck", rng, (8, 75))


def _cab(paint: Floats, rng: _Rng) -> list[Face]:
    length, top, rake = rng.uniform((1.6, 2.4, 0.05), (2.3, 3.2, 0.45))
    sill, window = top - 1.05, glass(rng)
    front = [(length, 0.55), (length, sill), (length - rake, top)]
    faces = prism([(0.1, 0.55), *front, (0.1, top)], -_HALF, _HALF, paint)
    pane = np.array(
        [(0.7, sill), (length, sill), (length - 0.8 * rake, top - 0.2), (0.7, top - 0.2)]
    )
    faces += prism(np.add(pane, (0.05, 0)), 0.1 - _HALF, _HALF - 0.1, window)
    faces += prism(np.add(pane, (-0.2, 0)), -_HALF - 0.04, _HALF + 0.04, window)
    nose = length + (rng.uniform(0.8, 1.5) if rng.random() < 0.2 else 0)
    faces += block((1, -1, 0.6), (nose, 1, sill - 0.1), paint)
    return faces + block((1, -0.75, 0.5), (nose + 0.06, 0.75, sill - 0.35), window)


def _box(length: float, paint: Floats, rng: _Rng) -> list[Face]:
    top = rng.uniform(2.9, 4)
    faces = block((-length, -_HALF, _FLOOR), (-0.1, _HALF, top), paint)
    if rng.random() < 0.4:  # a livery
        back, ahead, low = rng.uniform((0.6, 0.1, 1.5), (0.95, 0.4, 2.2))
        corner = (-ahead * length, _HALF + 0.04, low + 0.6)
        faces += block((-back * length, -_HALF - 0.04, low), corner, cloth(rng, 0.7))
    return faces


def _tipper(length: float, paint: Floats, rng: _Rng) -> list[Face]:
    """Ribbed, and showing its load or its shaded inside."""
    top = rng.uniform(2.2, 3.1)
    profile = [(0.4 - length, _FLOOR), (-0.3, _FLOOR), (-0.1, top), (-length, top)]
    faces = prism(profile, -_HALF, _HALF, paint)
    for x in np.arange(0.6 - length, -0.4, rng.uniform(0.7, 1.3)):
        faces += block((x, -_HALF - 0.07, _FLOOR), (x + 0.15, _HALF + 0.07, top - 0.1), 0.7 * paint)
    load = paint * 0.5 if rng.random() < 0.5 else rng.uniform(50, 190) * np.array((0.7, 0.87, 1))
    heap = [(0.15 - length, top), (-0.3, top), (-length / 2, top + rng.uniform(0.05, 0.5))]
    return faces + prism(heap, 0.15 - _HALF, _HALF - 0.15, load)


def _tank(length: float, paint: Floats, rng: _Rng) -> list[Face]:
    radius = rng.uniform(0.85, 1.15)
    first, last = (ring(radius, x)[:, ::-1] + (0, 0, _FLOOR + radius) for x in (-length, -0.2))
    return loft(first, last, paint)


def _flatbed(length: float, paint: Floats, rng: _Rng) -> list[Face]:
    top = _FLOOR + rng.uniform(0.2, 0.7)
    faces = block((-length, -_HALF, _FLOOR), (-0.1, _HALF, top), paint)
    for x in rng.uniform(-length, -1.8, rng.integers(4)):
        faces += block((x, -1, top), (x + 1.5, 1, top + rng.uniform(0.1, 1.2)), cloth(rng, 0.3))
    return faces
