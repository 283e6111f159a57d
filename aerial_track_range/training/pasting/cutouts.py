"""Photographs of objects on a transparent ground, varied into sprites."""

from pathlib import Path

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.classes import our_name
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.images import shrunk
from aerial_track_range.training.pasting.colours import cloth
from aerial_track_range.training.pasting.sprite import SIDE_PX, Sprite

# The largest people are pasted from these, so they keep more pixels than drawn sprites.
_KEPT_PX = 3 * SIDE_PX // 2


def read_cutouts(folder: Path) -> dict[str, list[Image]]:
    """BGRA images by class, from CLASS/*.png. People stand upright; the rest is seen from above."""
    found: dict[str, list[Image]] = {}
    for path in sorted(folder.glob("*/*.png")):
        pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if pixels is None or pixels.shape[2:] != (4,) or pixels.dtype != np.uint8:
            raise InputError(f"{path} is not an 8-bit PNG with transparency.")
        if not (pixels[..., 3] > 127).any():
            raise InputError(f"{path} is transparent all over.")
        found.setdefault(our_name(path.parent.name), []).append(
            shrunk(np.asarray(pixels, np.uint8), _KEPT_PX)
        )
    if not found:
        raise InputError(f"{folder} holds no cut-outs, such as person/walker.png.")
    return found


def varied(cutout: Image, name: str, rng: np.random.Generator) -> Sprite:
    """A person who stands, seen from the front, is also one who lies, seen from above."""
    upright = name == "person" and rng.random() < 0.6
    pixels: Floats = cutout.astype(np.float32)
    if name == "person":
        _dress(pixels, rng)
    if upright:  # foreshortened by a steep view
        pixels = cv2.resize(pixels, None, fx=1, fy=min(rng.uniform(0.5, 1.2), 1))
    height = len(pixels)
    margin = height if upright else max(pixels.shape) // 3
    pixels = np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)))
    if name == "person" and not upright:
        pixels = _bent(pixels, rng)
    cover = pixels[..., 3] / 255
    sun = rng.normal(0, 0.7, 2).clip(-0.95, 0.95)
    if upright:  # sheared about the feet, and never to a mere line
        feet, sun[1] = margin + height, np.copysign(max(abs(sun[1]), 0.15), sun[1])
        cast = np.array([(1, sun[0], -sun[0] * feet), (0, sun[1], (1 - sun[1]) * feet)])
    else:
        cast = np.column_stack([np.eye(2), sun * margin * (0.2 if name == "person" else 0.7)])
    darkness = rng.uniform(0.35, 0.85) if rng.random() < 0.6 else rng.uniform(0, 0.2)
    shadow = darkness * cv2.blur(cv2.warpAffine(cover, cast, cover.shape[::-1]), (5, 5))
    return Sprite.of(pixels[..., :3], cover, shadow, name, upright)


def _dress(pixels: Floats, rng: np.random.Generator) -> None:
    """Dyes the top and the trousers, and keeps their folds."""
    rows = np.linspace(0, 1, len(pixels))[:, None, None]
    for first, last, chance, vivid_share in ((0.15, 0.53, 0.5, 0.7), (0.53, 0.94, 0.25, 0.25)):
        if rng.random() < chance:
            band = (np.minimum(rows - first, last - rows) * 30).clip(0, 1)
            light = pixels[..., :3].mean(axis=2, keepdims=True) + 40
            usual = np.average(light, weights=band * pixels[..., 3:] + 1e-6)
            dyed = cloth(rng, vivid_share) * (light / usual) ** 0.7
            pixels[..., :3] += band * (dyed - pixels[..., :3])


def _bent(pixels: Floats, rng: np.random.Generator) -> Floats:
    """Pushes the shoulders, hips and knees sideways."""
    grid: Floats = np.indices(pixels.shape[:2], np.float32)
    rows, columns = grid
    knots = np.linspace(0, len(pixels), 8)
    pushed: Floats = np.interp(
        rows[:, 0], knots, rng.normal(0, rng.uniform(0, 0.04) * len(pixels), 8)
    )
    return cv2.remap(pixels, columns + pushed[:, None].astype(np.float32), rows, cv2.INTER_LINEAR)
