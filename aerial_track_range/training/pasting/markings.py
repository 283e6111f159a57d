"""Drawn marks on the ground or on the image: paint, mats, text and an aircraft's shadow."""

import string

import cv2
import numpy as np

from aerial_track_range.common.arrays import Image
from aerial_track_range.training.pasting.colours import BLACK, WHITE, YELLOW, cloth
from aerial_track_range.training.pasting.sprite import SIDE_PX, Sprite, noise

_Rng = np.random.Generator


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
    return (*(WHITE, WHITE, YELLOW, cloth(rng, 0.5).tolist())[rng.integers(4)], 255)


def pad(rng: _Rng) -> Sprite:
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


def marker(rng: _Rng) -> Sprite:
    """A survey target's four squares, or a fiducial's bits in a black and a white border."""
    bits = np.eye(2)
    if rng.random() < 0.7:
        bits = np.pad(
            np.pad(rng.integers(0, 2, (rng.integers(4, 7),) * 2), 1), 1, constant_values=1
        )
    grey = cv2.resize(25 + 210.0 * bits, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_NEAREST)
    return _flat(np.dstack([grey, grey, grey, np.full_like(grey, 255)]), rng)


def arrow(rng: _Rng) -> Sprite:
    """A lane's arrow with filled heads: ahead, turning, or both."""
    canvas, ink, width = _canvas(), _ink(rng), int(rng.integers(4, 19))
    fork = np.array((50, rng.uniform(45, 80)))
    ahead, aside = (
        np.array((50, 4)),
        np.array((rng.uniform(85, 112), fork[1] - rng.uniform(15, 40))),
    )
    for tip in ((ahead,), (ahead,), (aside,), (ahead, aside))[rng.integers(4)]:
        way = (tip - fork) / np.linalg.norm(tip - fork)
        # Heads run from a sixth of a motorway's arrow to half of a car park's.
        head = min(rng.uniform(20, 62), float(np.linalg.norm(tip - fork)))
        neck, sweep = tip - way * head, way * head * rng.choice((0, 0.2))
        barb = way[::-1] * (1, -1) * (0.7 * width + head * rng.uniform(0.1, 0.4))
        cv2.polylines(canvas, [np.array([(50, 120), fork, neck], np.int32)], False, ink, width)
        cv2.fillPoly(
            canvas, [np.array([tip, neck + barb - sweep, neck, neck - barb - sweep], np.int32)], ink
        )
    # Many are painted long, to look right from a driver's seat.
    narrowed = cv2.resize(canvas, None, fx=min(rng.uniform(0.5, 1.3), 1), fy=1)
    return _flat(np.asarray(narrowed, np.uint8), rng)


def stripes(rng: _Rng) -> Sprite:
    """A dash, or a few side by side."""
    canvas, ink, width = _canvas(), _ink(rng), int(rng.integers(4, 16))
    for x in range(4, SIDE_PX, 2 * width)[: rng.integers(1, 5)]:
        cv2.rectangle(canvas, (x, 4), (x + width, SIDE_PX - 4), ink, -1)
    return _flat(canvas, rng)


def text(rng: _Rng) -> Sprite:
    """Painted on the road, or burnt into the image, where it is upright and has a dark edge."""
    letters = rng.choice(list(string.ascii_letters + 4 * string.digits + ":./"), rng.integers(1, 7))
    canvas, burnt_in = _canvas(3), rng.random() < 0.6
    style = ("A" + "".join(letters))[len(letters) > 1 :], (8, 90), int(rng.integers(5)), 2.5
    weight = int(rng.integers(3, 9))
    layers = [((*BLACK, 255), weight + 5)] if burnt_in and rng.random() < 0.6 else []
    for ink, thickness in (*layers, (_ink(rng), weight)):
        canvas[cv2.putText(canvas[..., 0] * 0, *style, (255,), thickness) > 127] = ink
    return _flat(canvas, rng, upright=burnt_in)


def aircraft_shadow(rng: _Rng) -> Sprite:
    canvas, arms, rotor = _canvas(), rng.choice((4, 4, 6, 8)), int(rng.integers(3, 18))
    for angle in (np.arange(arms) + 0.5) * 2 * np.pi / arms:
        tip = round(64 + 42 * np.cos(angle)), round(64 + 42 * np.sin(angle))
        cv2.circle(canvas, tip, rotor, (0, 0, 0, 110), -1)
        cv2.line(canvas, (64, 64), tip, (0, 0, 0, 255), 7)
    cv2.ellipse(canvas, (64, 64), (13, int(rng.integers(13, 28))), 0, 0, 360, (0, 0, 0, 255), -1)
    return _flat(canvas, rng, shadow=True)
