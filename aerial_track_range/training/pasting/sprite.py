"""A small picture of one thing with its shadow, and how it is blended into an image."""

from dataclasses import dataclass

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image

SIDE_PX = 128
"""Sprites are drawn about this large, which is more than most are pasted at."""


@dataclass(frozen=True)
class Sprite:
    """`pixels` are BGRA with premultiplied alpha, so that a shadow is a translucent black.

    `outline` is the convex hull of the thing without its shadow, and `name` is its class, or empty
    for clutter. What is `upright` is seen from the side, and cannot be turned far.
    """

    pixels: Image
    outline: Floats
    name: str
    upright: bool

    @classmethod
    def of(
        cls, colour: Floats, cover: Floats, shadow: Floats, name: str, upright: bool
    ) -> "Sprite":
        """`cover` and `shadow` are opacities from 0 to 1."""
        alpha = cover + shadow * (1 - cover)
        pixels = np.dstack([colour * cover[..., None], 255 * alpha]).clip(0, 255).astype(np.uint8)
        x, y, width, height = cv2.boundingRect(pixels[..., 3].copy())
        body = cover if cover.any() else shadow
        hull = cv2.convexHull(cv2.findNonZero((body > body.max() / 2).astype(np.uint8)))
        outline = hull.reshape(-1, 2) - (x, y) + 0.5
        return cls(pixels[y : y + height, x : x + width].copy(), outline, name, upright)


def noise(shape: tuple[int, ...], cells: int, rng: np.random.Generator) -> Floats:
    """Smooth, of about unit variance, with this many bumps along each side."""
    values = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(values, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def posed(
    sprite: Sprite, size_px: float, rng: np.random.Generator, sway: float = 0.12
) -> tuple[Floats, Floats]:
    """Its pixels and its box, scaled, turned, perhaps mirrored, and blurred as a lens would.

    `sway` is the standard deviation of an upright sprite's lean, in radians.
    """
    scale = size_px / max(np.ptp(sprite.outline, axis=0).max(), 1)
    size = np.array(sprite.pixels.shape[1::-1])
    small = np.ceil(size * min(1.3 * scale, 1)).astype(int)
    pixels = cv2.resize(sprite.pixels, small.tolist(), interpolation=cv2.INTER_AREA)
    angle = rng.normal(0, sway) if sprite.upright else rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale * turn * (1 if rng.random() < 0.5 else -1, 1)
    corners = (size * [(0, 0), (1, 0), (0, 1), (1, 1)]) @ linear.T
    shift = 2 - corners.min(axis=0)
    from_small = linear * size / small
    pixels = cv2.warpAffine(
        pixels,
        np.column_stack([from_small, shift + from_small @ (0.5, 0.5) - 0.5]),
        (np.ptp(corners, axis=0) + 5).astype(int).tolist(),
    )
    pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.3, 0.9))
    outline = sprite.outline @ linear.T + shift
    return pixels.astype(np.float32), np.r_[outline.min(axis=0), outline.max(axis=0)]


def blend(image: Image, pixels: Floats, x: int, y: int) -> None:
    """Porter and Duff's "over", in place, with the top left of `pixels` at x, y."""
    under = image[max(y, 0) : y + pixels.shape[0], max(x, 0) : x + pixels.shape[1]]
    over = pixels[max(-y, 0) :, max(-x, 0) :][: under.shape[0], : under.shape[1]]
    under[:] = (over[..., :3] + under * (1 - over[..., 3:] / 255)).clip(0, 255)
