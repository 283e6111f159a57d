"""Tells whether an outline is an ellipse, a rectangle or an H, and reads a marker's grid.

Every point must lie near the ideal shape, so an outline fails once something overlaps it. An
ellipse or a rectangle can then be mended, and what overlaps it is left to stand out.
"""

from functools import cache

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.motion.features import warp

# Of the shape's size. An obstacle of 0.4 m exceeds this on any pad under 16 m wide.
_TOLERANCE = 0.025
_ROUNDEST, _SQUAREST = 0.75, 0.5
_WHOLE_SHARE = 0.75
_H_CELLS = 48
_GRIDS, _SAMPLES = range(6, 10), 6  # ArUco's and AprilTag's cells a side, with the black border
# Of any one cell, as a share of the contrast. It allows for blur, and for a shadow on a light cell.
_MOST_MISFIT = 0.4
_UNIT = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def is_ellipse(points: Floats, slack: float) -> bool:
    """The points may be an arc, but of at least a third of a turn."""
    centre, axes, degrees = cv2.fitEllipse(points)
    if not min(axes) > _ROUNDEST * max(axes) or len(points) < max(axes):
        return False
    radii = np.hypot(*(_turned(points - centre, degrees) / axes * 2).T)
    return bool(abs(radii - 1).max() * max(axes) / 2 < max(slack, _TOLERANCE * max(axes)))


def rectangle(points: Floats, slack: float) -> Floats | None:
    """Its four corners. It may be seen in perspective, or have slightly rounded corners."""
    upright = cv2.minAreaRect(points)
    if not min(upright[1]) > _SQUAREST * max(upright[1]):
        return None
    tolerance = max(slack, _TOLERANCE * max(upright[1]))
    if _misses(points, corners := cv2.boxPoints(upright)).max() < tolerance / 2:
        return corners
    if len(rough := cv2.approxPolyDP(points, tolerance, True)) == 4 and cv2.isContourConvex(rough):
        return rough[:, 0]
    return corners if _misses(points, corners).max() < tolerance else None


def robust_ellipse(points: Floats, slack: float) -> Floats | None:
    """The ideal outline, where most of the points lie on one."""
    kept = points
    for _ in range(4):
        centre, axes, degrees = cv2.fitEllipse(kept)
        if not min(axes) > _ROUNDEST * max(axes):
            return None
        misses = (
            abs(np.hypot(*(_turned(points - centre, degrees) / axes * 2).T) - 1) * max(axes) / 2
        )
        kept = points[misses <= np.sort(misses)[int(_WHOLE_SHARE * len(points))]]
    if (misses < slack).mean() < _WHOLE_SHARE:
        return None
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    return _turned(np.column_stack([np.cos(angles), np.sin(angles)]) * axes / 2, -degrees) + centre


def robust_rectangle(points: Floats, slack: float) -> Floats | None:
    """The corners of the ideal outline, where most of the points lie on one. `points` are in order.

    Its direction is the mean of theirs, modulo a right angle, and each side is at the median of the
    points that run along it.
    """
    x, y = (np.roll(points, -5, axis=0) - np.roll(points, 5, axis=0)).T
    headings = np.arctan2(y, x)
    turn = np.angle(np.exp(4j * headings).sum()) / 4
    aligned = np.cos(4 * (headings - turn)) > 0.7
    turn = np.angle(np.exp(4j * headings[aligned]).sum()) / 4
    local, side = _turned(points, np.degrees(turn)), np.round((headings - turn) * 2 / np.pi) % 4
    if np.bincount(side[aligned].astype(int), minlength=4).min() < len(points) / 12:
        return None
    ys, xs = (
        [np.median(local[aligned & (side == n), 1 - n % 2]) for n in pair]
        for pair in ((0, 2), (1, 3))
    )
    corners = np.array([(xs[0], ys[0]), (xs[1], ys[0]), (xs[1], ys[1]), (xs[0], ys[1])])
    sides = np.ptp(corners, axis=0)
    if (
        sides.min() < _SQUAREST * sides.max()
        or (_misses(local, corners) < slack).mean() < _WHOLE_SHARE
    ):
        return None
    return _turned(corners, -np.degrees(turn))


def is_h(points: Floats, slack: float) -> bool:
    """Two equal uprights and a crossbar near their middle, in any direction."""
    centre, sides, degrees = cv2.minAreaRect(points)
    if not min(sides) > 0.4 * max(sides):
        return False
    local = _turned(points - centre, degrees)
    return _upright_h(local, np.array(sides), slack) or _upright_h(
        local[:, ::-1], np.array(sides[::-1]), slack
    )


def marker_cells(luma: Floats, corners: Floats) -> list[Floats]:
    """The light squares of a marker with these corners: a dark border around a grid of cells that
    are each dark or light, in a pattern that is ArUco's or too busy for a crate. Else none."""
    to_image = cv2.getPerspectiveTransform(_UNIT, corners.astype(np.float32))
    best, squares = np.inf, []
    for count in _GRIDS:
        side = count * _SAMPLES
        matrix = to_image @ np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, side]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        grid = cv2.warpPerspective(luma, matrix, (side, side), flags=flags)
        grid = grid.reshape(count, _SAMPLES, count, _SAMPLES)
        middles = grid[:, 2:-2, :, 2:-2].mean(axis=(1, 3))
        low, span = middles.min(), np.ptp(middles) + 1e-3
        light = middles > low + span / 2
        busy = np.diff(light, axis=0).sum() + np.diff(light, axis=1).sum() > 4 * (count - 2)
        listed = count == 6 and np.packbits(light[1:-1, 1:-1]).tobytes() in _aruco_4x4()
        if light.sum() > light[1:-1, 1:-1].sum() or not (busy or listed):
            continue
        misfits = abs((grid - low) / span - light[:, None, :, None])[:, 1:-1, :, 1:-1]
        if (misfit := misfits.mean(axis=(1, 3)).max()) < min(best, _MOST_MISFIT):
            best = misfit
            squares = [warp(to_image, (_UNIT + at) / count) for at in np.argwhere(light)[:, ::-1]]
    return squares


@cache
def _aruco_4x4() -> frozenset[bytes]:
    """The first 250 patterns in their four rotations. Some are too plain to pass as busy."""
    if not hasattr(cv2, "aruco"):
        return frozenset()
    codes = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_250).bytesList
    return frozenset(each.tobytes() for each in codes.reshape(-1, 2))


def _upright_h(points: Floats, sides: Floats, slack: float) -> bool:
    filled = np.zeros((_H_CELLS, _H_CELLS), np.uint8)
    cv2.fillPoly(filled, [((points / sides + 0.5) * _H_CELLS).astype(np.int32)], (1,))
    stroke = (filled.mean(axis=0) > 0.7).mean() / 2
    bar = np.flatnonzero(filled[:, _H_CELLS // 2]) / _H_CELLS - 0.5
    if not (0.06 < stroke < 0.4 and len(bar) and bar[0] > -0.3 and bar[-1] < 0.3):
        return False
    inner = 0.5 - stroke
    half = [(inner, bar[0]), (inner, -0.5), (0.5, -0.5), (0.5, 0.5), (inner, 0.5), (inner, bar[-1])]
    ideal = np.array([*half, *((-x, y) for x, y in half[::-1])]) * sides
    tolerance = max(slack, 0.3 * stroke * sides[0], _TOLERANCE * sides.max())
    return bool(_misses(points, ideal).max() < tolerance)


def _turned(offsets: Floats, degrees: float) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return offsets @ np.array([[cos, -sin], [sin, cos]])


def _misses(points: Floats, polygon: Floats) -> Floats:
    """The distance of every other point from the polygon's outline."""
    sides, offsets = np.roll(polygon, -1, axis=0) - polygon, points[::2, None] - polygon
    along = ((offsets * sides).sum(-1) / (sides * sides).sum(-1).clip(1e-9)).clip(0, 1)
    return np.sqrt(((offsets - along[..., None] * sides) ** 2).sum(-1).min(axis=1))
