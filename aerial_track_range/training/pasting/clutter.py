"""Drawn things that a detector takes for people or vehicles. Sizes are in metres."""

import string
from collections.abc import Callable

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.training.pasting.capsules import Capsule, rendered
from aerial_track_range.training.pasting.figures import cloth
from aerial_track_range.training.pasting.sprite import SIDE_PX, Sprite, noise

_WHITE, _BLACK, _YELLOW = (235, 235, 235), (25, 25, 25), (40, 200, 235)
_WARNING_COLOURS = ((30, 90, 240), (40, 40, 215), (60, 60, 180), _YELLOW)
_Rng = np.random.Generator


def _banded(start: Floats, end: Floats, radii: tuple[float, float], rng: _Rng) -> list[Capsule]:
    """In a warning colour, most often with white or black bands."""
    main = _WARNING_COLOURS[rng.integers(len(_WARNING_COLOURS))]
    other = (main, _WHITE, _WHITE, _WHITE, _BLACK)[rng.integers(5)]
    knots = rng.choice((4, 4, 6))
    points, sizes = np.linspace(start, end, knots), np.linspace(*radii, knots)
    return [
        Capsule(points[i], points[i + 1], sizes[i], sizes[i + 1], other if i % 2 else main)
        for i in range(knots - 1)
    ]


def _cone(rng: _Rng) -> Sprite:
    base, tip = rng.uniform(0.11, 0.17), np.array((0, 0, rng.uniform(0.5, 0.9)))
    parts = _banded(np.array((0, 0, 0.08)), tip, (base, 0.025), rng)
    colour = _BLACK if rng.random() < 0.5 else parts[0].colour
    for y in np.linspace(-base, base, 5):
        parts.append(Capsule((-base, y, 0), (base, y, 0), 0.05, 0.05, colour))
    return rendered(parts, "", rng, 0.05)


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


def _driftwood(rng: _Rng) -> Sprite:
    colour, radius = rng.uniform(50, 220) * np.array((0.75, 0.88, 1)), rng.uniform(0.04, 0.2)
    parts = [Capsule((0, 0, 0.1), (2, 0, 0.1), radius, 0.7 * radius, colour)]
    for x in rng.uniform(0, 2, rng.integers(4)):
        tip = (x + rng.normal(0.3, 0.4), rng.normal(0, 0.5), rng.uniform(0, 0.4))
        parts.append(Capsule((x, 0, 0.1), tip, 0.5 * radius, 0.02, colour))
    return rendered(parts, "", rng, 0.2)


def _flat(canvas: Image, rng: _Rng, upright: bool = False, shadow: bool = False) -> Sprite:
    """BGRA paint, worn, and seen at a slant."""
    slant = 1 if upright else min(rng.uniform(0.3, 1.4), 1)
    pixels = cv2.resize(canvas.astype(np.float32), None, fx=1, fy=slant)
    cover = pixels[..., 3] / 255
    if shadow:
        dark = cv2.GaussianBlur(cover, (0, 0), rng.uniform(1, 5)) * rng.uniform(0.3, 0.8)
        return Sprite.of(pixels[..., :3], 0 * cover, dark, "", upright)
    wear = 1 - rng.uniform(0, 0.2) * abs(noise(cover.shape, 14, rng)).clip(0, 2)
    return Sprite.of(pixels[..., :3], cover * wear, 0 * cover, "", upright)


def _canvas(widths: int = 1) -> Image:
    return np.zeros((SIDE_PX, widths * SIDE_PX, 4), np.uint8)


def _ink(rng: _Rng) -> tuple[float, ...]:
    return (*(_WHITE, _WHITE, _YELLOW, cloth(rng, 0.5).tolist())[rng.integers(4)], 255)


def _pad(rng: _Rng) -> Sprite:
    """An H, a cross or neither, in a ring or a frame or neither, perhaps on a mat."""
    canvas, ink, mat = _canvas(), _ink(rng), (*cloth(rng, 0.5).tolist(), 255)
    round_, middle, line = rng.random() < 0.5, SIDE_PX // 2, int(rng.integers(4, 13))
    for half, colour, thickness in ((middle - 2, mat, -1), (middle - 9, ink, line // 2 + 1)):
        if rng.random() < 0.55 and round_:
            cv2.circle(canvas, (middle, middle), half, colour, thickness)
        elif rng.random() < 0.55:
            cv2.rectangle(canvas, (middle - half,) * 2, (middle + half,) * 2, colour, thickness)
    x, y = rng.integers((14, 26), (30, 40))
    letter = [((-x, -y), (-x, y)), ((x, -y), (x, y)), ((-x, 0), (x, 0))]
    strokes = letter if rng.random() < 0.8 else [((-y, -y), (y, y)), ((-y, y), (y, -y))]
    cv2.polylines(canvas, list(np.array(strokes, np.int32) + middle), False, ink, line)
    return _flat(canvas, rng)


def _marker(rng: _Rng) -> Sprite:
    """A survey target's four squares, or a fiducial's bits in a black and a white border."""
    bits = np.eye(2)
    if rng.random() < 0.7:
        bits = np.pad(
            np.pad(rng.integers(0, 2, (rng.integers(4, 7),) * 2), 1), 1, constant_values=1
        )
    grey = cv2.resize(25 + 210.0 * bits, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_NEAREST)
    return _flat(np.dstack([grey, grey, grey, np.full_like(grey, 255)]), rng)


def _road_paint(rng: _Rng) -> Sprite:
    """An arrow, a dash or a few stripes."""
    canvas, ink, width = _canvas(), _ink(rng), int(rng.integers(4, 16))
    if rng.random() < 0.5:
        cv2.arrowedLine(canvas, (64, 116), (64, 12), ink, width, tipLength=rng.uniform(0.2, 0.4))
    else:
        for x in range(4, SIDE_PX, 2 * width)[: rng.integers(1, 5)]:
            cv2.rectangle(canvas, (x, 4), (x + width, SIDE_PX - 4), ink, -1)
    return _flat(canvas, rng)


def _text(rng: _Rng) -> Sprite:
    """Painted on the road, or burnt into the image, where it is upright and has a dark edge."""
    letters = rng.choice(list(string.ascii_letters + 4 * string.digits + ":./"), rng.integers(1, 7))
    canvas, burnt_in = _canvas(3), rng.random() < 0.6
    style = ("A" + "".join(letters))[len(letters) > 1 :], (8, 90), int(rng.integers(5)), 2.5
    weight = int(rng.integers(3, 9))
    layers = [((*_BLACK, 255), weight + 5)] if burnt_in and rng.random() < 0.6 else []
    for ink, thickness in (*layers, (_ink(rng), weight)):
        canvas[cv2.putText(canvas[..., 0] * 0, *style, (255,), thickness) > 127] = ink
    return _flat(canvas, rng, upright=burnt_in)


def _aircraft_shadow(rng: _Rng) -> Sprite:
    canvas, arms, rotor = _canvas(), rng.choice((4, 4, 6)), int(rng.integers(3, 18))
    for angle in (np.arange(arms) + 0.5) * 2 * np.pi / arms:
        tip = round(64 + 42 * np.cos(angle)), round(64 + 42 * np.sin(angle))
        cv2.circle(canvas, tip, rotor, (0, 0, 0, 110), -1)
        cv2.line(canvas, (64, 64), tip, (0, 0, 0, 255), 7)
    cv2.ellipse(canvas, (64, 64), (13, int(rng.integers(13, 28))), 0, 0, 360, (0, 0, 0, 255), -1)
    return _flat(canvas, rng, shadow=True)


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
    *(_cone, _post, _rock, _bush, _text, _pad) * 2,
    *(_barrier, _driftwood, _marker, _road_paint, _aircraft_shadow),
)
