"""Axis-aligned boxes, one a row, as x1, y1, x2, y2."""

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, wrapped


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def from_centres(middles: Floats, extents: Floats) -> Floats:
    return np.concatenate([middles - extents / 2, middles + extents / 2], axis=-1)


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]).clip(0) * (boxes[..., 3] - boxes[..., 1]).clip(0)


def clipped(boxes: Floats, width: float, height: float) -> Floats:
    return boxes.clip(0, (width, height, width, height))


def holds(boxes: Floats, points: Floats) -> Bools:
    """Whether each point is in its box; broadcasts."""
    return np.asarray(((points >= boxes[..., :2]) & (points <= boxes[..., 2:])).all(axis=-1))


def shared_area(a: Floats, b: Floats) -> Floats:
    """Broadcasts, so `a[:, None]` against `b` gives every pair."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return width.clip(0) * height.clip(0)


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union; broadcasts like `shared_area`."""
    shared = shared_area(a, b)
    return shared / (areas(a) + areas(b) - shared).clip(1e-9)


def around_turned(shapes: Floats, angles: Floats) -> tuple[Floats, Floats]:
    """For centres and sizes turned by angles: the boxes around them, and their long sides' angles.

    An angle of NaN means upright.
    """
    turn, size = np.nan_to_num(angles)[:, None], shapes[:, 2:]
    extents = size * abs(np.cos(turn)) + size[:, ::-1] * abs(np.sin(turn))
    long_sides = wrapped(angles + np.pi / 2 * (size[:, 1] > size[:, 0]), np.pi)
    return from_centres(shapes[:, :2], extents), long_sides
