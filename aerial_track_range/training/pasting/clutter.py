"""Drawn things that a detector takes for people or vehicles. Sizes are in metres."""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.training.pasting import markings, solids
from aerial_track_range.training.pasting.buildings import building
from aerial_track_range.training.pasting.capsules import Capsule, rendered
from aerial_track_range.training.pasting.colours import BLACK, WHITE, YELLOW, cloth
from aerial_track_range.training.pasting.sprite import SIDE_PX, Sprite, noise

_WARNING_COLOURS = ((30, 90, 240), (40, 40, 215), (60, 60, 180), YELLOW)
# Where a cone's colour changes, as shares of its height.
_SLEEVES = ((0, 1), (0, 0.35, 0.7, 1), (0, 0.5, 0.8, 1), (0, 0.5, 1), (0, 0.25, 0.42, 0.58, 0.8, 1))
_Rng = np.random.Generator


def _banded(start: Floats, end: Floats, radii: tuple[float, float], rng: _Rng) -> list[Capsule]:
    """In a warning colour, most often with white or black bands."""
    main = _WARNING_COLOURS[rng.integers(len(_WARNING_COLOURS))]
    other = (main, WHITE, WHITE, WHITE, BLACK)[rng.integers(5)]
    knots = rng.choice((4, 4, 6))
    points, sizes = np.linspace(start, end, knots), np.linspace(*radii, knots)
    return [
        Capsule(points[i], points[i + 1], sizes[i], sizes[i + 1], other if i % 2 else main)
        for i in range(knots - 1)
    ]


def _cone(rng: _Rng) -> Sprite:
    """With one or two reflective sleeves or none, on a square foot."""
    main = np.array(_WARNING_COLOURS[rng.integers(len(_WARNING_COLOURS))], float)
    main += rng.uniform(0, 0.25) * (200 - main)  # faded
    edges = np.array(_SLEEVES[rng.integers(len(_SLEEVES))], float)
    edges[1:-1] += rng.normal(0, 0.025, len(edges) - 2)
    base, height = rng.uniform(0.11, 0.18), rng.uniform(0.5, 0.9)
    rings = [solids.ring(base + (0.03 - base) * edge, 0.04 + height * edge) for edge in edges]
    half = base * rng.uniform(1.1, 1.5)
    faces = solids.block(
        (-half, -half, 0), (half, half, 0.04), BLACK if rng.random() < 0.5 else main
    )
    for index, (below, above) in enumerate(pairwise(rings)):
        faces += solids.loft(below, above, WHITE if index % 2 else main)
    return solids.rendered(faces, "", rng, (10, 80))


def _post(rng: _Rng) -> Sprite:
    """A bollard, a bin, or a pole that carries a sign or a lamp."""
    top, colour = np.array((0, 0, rng.uniform(0.8, 2.5))), cloth(rng, 0.25)
    if rng.random() < 0.4:
        size, arm = rng.uniform(0.12, 0.3), (rng.uniform(0, 0.5), 0, 0)
        head = Capsule(top, top + arm, size, size, cloth(rng, 0.4))
        return rendered([Capsule((0, 0, 0), top, 0.035, 0.03, colour), head], "", rng)
    radius = rng.uniform(0.04, 0.25)
    if rng.random() < 0.4:
        return rendered(_banded(np.zeros(3), top, (radius, radius), rng), "", rng)
    return rendered([Capsule((0, 0, 0), top, radius, radius, colour)], "", rng)


def _barrier(rng: _Rng) -> Sprite:
    length, colour, parts = rng.uniform(1, 3), cloth(rng, 0.2), []
    for z in np.linspace(0.9, 0.3, rng.integers(1, 4)):
        parts += _banded(np.array((0, 0, z)), np.array((length, 0, z)), (0.09, 0.09), rng)
    parts += [Capsule((x, 0, 0), (x, 0, 1), 0.04, 0.04, colour) for x in (0, length)]
    return rendered(parts, "", rng)


def _lumps(rng: _Rng, colour: Floats, count: int, spread: Floats, roughness: float) -> Sprite:
    starts = rng.normal(0, spread, (count, 3))
    starts[:, 2] = abs(starts[:, 2])
    radii = rng.uniform(0.5, 1.3, (count, 2)) / count**0.4
    parts = [
        Capsule(at, at + rng.normal(0, 0.3, 3), size[0], size[1], colour * rng.uniform(0.75, 1.2))
        for at, size in zip(starts, radii, strict=True)
    ]
    return rendered(parts, "", rng, roughness)


def _rock(rng: _Rng) -> Sprite:
    colour = rng.uniform(50, 225) * np.array((rng.uniform(0.75, 1.05), rng.uniform(0.92, 1), 1))
    return _lumps(rng, colour, int(rng.integers(2, 8)), rng.uniform(0.1, (0.9, 0.4, 0.2)), 0.17)


def _bush(rng: _Rng) -> Sprite:
    colour = rng.uniform(35, 130) * rng.uniform((0.4, 0.9, 0.6), (0.9, 1.1, 1.15))
    return _lumps(rng, colour, 24, rng.uniform(0.2, (0.6, 0.5, 0.9)), 0.3)


def _tree(rng: _Rng) -> Sprite:
    """A bare trunk under a crown of leaves or of a palm's fronds."""
    top = np.array((*rng.normal(0, 0.15, 2), rng.uniform(1.5, 6)))
    green = rng.uniform(35, 110) * rng.uniform((0.4, 0.9, 0.6), (0.9, 1.1, 1.05))
    bark = rng.uniform(40, 150) * np.array((0.7, 0.85, 1))
    parts, palm = [Capsule((0, 0, 0), top, 0.18, 0.13, bark)], rng.random() < 0.5
    for way in rng.normal(0, 1, (18, 3)):
        tip = top + way * (1.9 / np.linalg.norm(way) if palm else 0.55) * (1, 1, 0.7)
        radii = (0.22, 0.1) if palm else (0.4, rng.uniform(0.25, 0.55))
        parts.append(Capsule(top, tip, *radii, green * rng.uniform(0.7, 1.3)))
    return rendered(parts, "", rng, 0.22)


def _driftwood(rng: _Rng) -> Sprite:
    colour, radius = rng.uniform(50, 220) * np.array((0.75, 0.88, 1)), rng.uniform(0.04, 0.2)
    parts = [Capsule((0, 0, 0.1), (2, 0, 0.1), radius, 0.7 * radius, colour)]
    for x in rng.uniform(0, 2, rng.integers(4)):
        tip = (x + rng.normal(0.3, 0.4), rng.normal(0, 0.5), rng.uniform(0, 0.4))
        parts.append(Capsule((x, 0, 0.1), tip, 0.5 * radius, 0.02, colour))
    return rendered(parts, "", rng, 0.2)


def scrap(image: Image, rng: _Rng) -> Sprite:
    """A ragged piece of an empty image. It has a cut-out's seam, so the seam teaches nothing."""
    side = int(min(rng.uniform(30, 200), *image.shape[:2]))
    y, x = (rng.integers(length - side + 1) for length in image.shape[:2])
    colour = cv2.resize(image[y : y + side, x : x + side], (SIDE_PX, SIDE_PX))
    rows, columns = np.indices(colour.shape[:2]) / (SIDE_PX / 2) - 1
    reach = np.hypot(rows / 0.7, columns / rng.uniform(0.2, 0.6))
    cover = (reach < 1 + 0.2 * noise(reach.shape, 7, rng).clip(-2, 2)).astype(np.float32)
    shadow = rng.uniform(0, 0.7) * np.roll(cover, rng.integers(-6, 7, 2), (0, 1))
    return Sprite.of(colour * rng.uniform(0.5, 1.6), cover, shadow, "", False)


# Those that are most often mistaken stand more than once.
KINDS: tuple[Callable[[_Rng], Sprite], ...] = (
    *(_cone, building, markings.arrow) * 3,
    *(_post, _rock, _tree, markings.text, markings.pad) * 2,
    *(_bush, _barrier, _driftwood, markings.marker, markings.stripes, markings.aircraft_shadow),
)
