"""Drawn houses. From afar, a pale wall with a row of dark windows looks like the side of a car."""

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.training.pasting.colours import cloth, glass
from aerial_track_range.training.pasting.solids import Face, block, loft, prism, rendered, ring
from aerial_track_range.training.pasting.sprite import SIDE_PX, Sprite

_Rng = np.random.Generator
_STOREY_M, _PLOT_M = 3.0, 21.0


def building(rng: _Rng) -> Sprite:
    return rendered(_house(rng.random() < 0.6, rng), "", rng, (5, 70))


def town(rng: _Rng) -> Sprite:
    """Houses and trees on a grid of plots, seen at a low angle."""
    faces, flat_share, built_share = [], rng.choice((0.1, 0.9, 1)), rng.uniform(0.5, 0.95)
    for plot in np.argwhere(rng.random((6, 6)) < built_share):
        parts = _house(rng.random() < flat_share, rng)
        for _ in range(rng.poisson(0.9)):
            parts += _moved(_crown(rng), rng.uniform(-0.5, 0.5, 2) * _PLOT_M)
        faces += _moved(parts, _PLOT_M * (plot + rng.normal(0, 0.13, 2)))
    return rendered(faces or _house(True, rng), "", rng, (6, 32), 4 * SIDE_PX)


def _moved(faces: list[Face], shift: Floats) -> list[Face]:
    return [Face(face.corners + np.r_[shift, 0], face.colour) for face in faces]


def _plaster(rng: _Rng) -> Floats:
    if rng.random() < 0.12:
        return cloth(rng, 0.3)
    warmth = rng.uniform(0, 0.25) * rng.random()
    return rng.uniform(165, 255) * (1 - warmth * np.array((1, 0.4, 0)))


def _house(flat_roofed: bool, rng: _Rng) -> list[Face]:
    x, y = rng.uniform((3, 2.5), (9, 5.5))
    storeys, wall = rng.choice((1, 1, 1, 2, 2, 3)), _plaster(rng)
    top = storeys * _STOREY_M + 0.4
    faces = block((-x, -y, 0), (x, y, top), wall) + _windows(x, y, storeys, rng)
    if flat_roofed:
        roof = wall * rng.uniform(0.55, 1)
        faces += block((0.3 - x, 0.3 - y, top), (x - 0.3, y - 0.3, top + 0.1), roof)
        for corner in rng.uniform((-x, -y), (x - 2, y - 2), (rng.integers(3), 2)):  # stairs, tanks
            far = np.r_[corner + rng.uniform(1, 4, 2), top + rng.uniform(0.8, 2.5)]
            faces += block(np.r_[corner, top], far, _plaster(rng))
    else:
        tiles = rng.uniform(50, 190) * np.array((0.45, 0.6, 1) if rng.random() < 0.5 else (1, 1, 1))
        gable = np.array([(0, -y - 0.4, top), (0, y + 0.4, top), (0, 0, top + rng.uniform(1, 3))])
        faces += loft(np.add(gable, (-x, 0, 0)), np.add(gable, (x, 0, 0)), tiles)
    if rng.random() < 0.5:  # a lower wing
        corner = rng.uniform(-1, 1, 2) * (x + 5, y + 4)
        faces += block((0, 0, 0), np.r_[corner, rng.uniform(2, 3)], _plaster(rng))
    if rng.random() < 0.35:  # a yard's wall
        faces += block((-x - 3, y + 3, 0), (x + 3, y + 3.3, 2), wall)
    return faces


def _windows(x: float, y: float, storeys: int, rng: _Rng) -> list[Face]:
    """Also doors and verandas, on the walls at these distances from the centre."""
    faces, colour = [], glass(rng) * rng.uniform(0.8, 1.6)
    for axis, (along, out) in enumerate(((x, y), (y, x))):
        spacing = rng.uniform(2.2, 5)
        width, sill = spacing * rng.uniform(0.25, 0.8), rng.choice((0.2, 1, 1.3))
        for floor in _STOREY_M * np.arange(storeys):
            for start in np.arange(0.7 - along, along - width, spacing):
                low, high, end = floor + sill, floor + 2.4, start + width
                pane = [(start, low), (end, low), (end, high), (start, high)]
                for face in prism(pane, -out - 0.15, out + 0.15, colour)[:2]:
                    faces.append(Face(face.corners[:, [axis, 1 - axis, 2]], colour))
    return faces


def _crown(rng: _Rng) -> list[Face]:
    radius = rng.uniform(1.5, 4)
    green = rng.uniform(35, 100) * rng.uniform((0.5, 0.9, 0.65), (0.9, 1.1, 1))
    foot, waist, top = ring(radius / 2, 1), ring(radius, 1 + radius), ring(radius / 3, 2.2 * radius)
    return loft(foot, waist, green) + loft(waist, top, green)
