"""Renders a thing made of flat faces through a depth buffer, with its shadow on level ground."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from aerial_track_range.common.arrays import Floats
from aerial_track_range.training.pasting.sprite import SIDE_PX, Sprite
from aerial_track_range.training.pasting.view import View

_RING_CORNERS = 10
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Face:
    """A convex polygon in metres, with z up from the ground. The colour is BGR."""

    corners: Floats
    colour: ArrayLike


def ring(radius: float, height: float) -> Floats:
    """A level circle about the z axis."""
    angles = np.linspace(0, 2 * np.pi, _RING_CORNERS, endpoint=False)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), 0 * angles + height])


def loft(first: Floats, last: Floats, colour: ArrayLike) -> list[Face]:
    """The solid between two polygons with as many corners."""
    sides = np.stack([first, np.roll(first, 1, 0), np.roll(last, 1, 0), last], axis=1)
    return [Face(corners, colour) for corners in (first, last, *sides)]


def prism(profile: ArrayLike, y1: float, y2: float, colour: ArrayLike) -> list[Face]:
    """`profile` is a polygon in x and z."""
    first, last = (np.insert(np.asarray(profile, float), 1, y, axis=1) for y in (y1, y2))
    return loft(first, last, colour)


def block(low: ArrayLike, high: ArrayLike, colour: ArrayLike) -> list[Face]:
    (x1, y1, z1), (x2, y2, z2) = np.asarray(low), np.asarray(high)
    return prism([(x1, z1), (x2, z1), (x2, z2), (x1, z2)], y1, y2, colour)


def rendered(
    faces: list[Face],
    name: str,
    rng: np.random.Generator,
    elevations_deg: tuple[float, float],
    side_px: int = SIDE_PX,
) -> Sprite:
    """From a random direction between those elevations, under a random sun."""
    view, corners = View.random(rng, elevations_deg), np.vstack([face.corners for face in faces])
    seen, cast = view.seen(corners), view.cast(corners)
    scale = 0.8 * side_px / np.ptp(seen[:, :2], axis=0).max()
    low = np.minimum(seen, cast).min(axis=0) - 4 / scale  # room for the shadow's blur
    seen, cast = (seen - low) * scale, (cast - low) * scale
    shape = tuple(np.maximum(seen, cast).max(axis=0)[1::-1].astype(int) + 5)

    depth, shadow = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.uint8)
    colour = np.zeros((*shape, 3), np.float32)
    ends = np.cumsum([len(face.corners) for face in faces])[:-1]
    for face, polygon, shade in zip(faces, np.split(seen, ends), np.split(cast, ends), strict=True):
        _fill(shadow, shade[:, :2])
        normal = np.cross(polygon[1] - polygon[0], polygon[2] - polygon[0])
        normal /= np.copysign(np.linalg.norm(normal) + 1e-9, normal[2])
        if normal[2] < 0.02:  # seen edge on
            continue
        (x1, y1), (x2, y2) = (
            polygon[:, :2].min(0).astype(int),
            polygon[:, :2].max(0).astype(int) + 2,
        )
        region = slice(y1, y2), slice(x1, x2)
        y, x = np.ogrid[region]
        front = (normal @ polygon[0] - normal[0] * x - normal[1] * y) / normal[2]
        front = front.clip(polygon[:, 2].min(), polygon[:, 2].max())
        nearer = _fill(np.zeros(front.shape, np.uint8), polygon[:, :2] - (x1, y1)) > 0
        nearer &= front > depth[region]
        depth[region][nearer] = front[nearer]
        colour[region][nearer] = view.brightness(normal) * np.asarray(face.colour)
    return view.sprite(colour, depth, shadow.astype(np.float32), name, rng.uniform(0.02, 0.08), rng)


def _fill(mask: Floats, polygon: Floats) -> Floats:
    corners = np.round(polygon * 2**_SUBPIXEL_BITS).astype(np.int32)
    return cv2.fillConvexPoly(mask, corners, (1,), shift=_SUBPIXEL_BITS)
