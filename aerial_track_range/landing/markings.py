"""Finds the known markings: an H, a ring, a marker, and the round or square pad that bears one.

A part of the image is thresholded at many levels, as for maximally stable regions, and the
outlines of a regular shape are kept. A plain disc or rectangle is no marking, since a barrel and a
box are such shapes, unless it surrounds a marking or the user has pointed to it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Image
from aerial_track_range.common.images import cut_out
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing import shapes
from aerial_track_range.landing.window import OPPONENT, Window, bounding_box
from aerial_track_range.motion.features import warp

_SIDE_PX, _MOST_ENLARGED = 280, 3.0
_LEVELS, _LEAST_LEVEL_STEP = 7, 8.0
# Any ragged spot that is smaller than the second may pass for an H.
_SMALLEST_PX, _SMALLEST_H_PX = 10, 16
# Perimeter squared over area. An H has the most of any marking, and rough ground far more.
_MOST_RAGGED = 130
_MOST_TRIES = 3  # at one outline, so that a search takes about one frame's time
# Grey levels between the two sides of an outline, along nine tenths of it.
_LEAST_EDGE = 10.0
# Paint is even along its outline, to this share of that difference. Foliage is not.
_MOST_UNEVEN = 0.2
# A ring's inner width over its outer. A tyre's is about 0.6.
_THICKEST_RING = 0.75
# A sign's distance from its pad's middle, over the pad's width; and two boxes' overlap.
_OFF_CENTRE, _SAME_PAD = 0.15, 0.85
# The damping holds what the edges leave free, such as the turn of a ring.
_EDGE_POINTS, _DAMPING = 48, 0.02


@dataclass(frozen=True)
class Marking:
    """An area of one colour, as `outlines` in the image's pixels. A `chosen` one is a marking
    only because the user pointed to it."""

    outlines: tuple[Floats, ...]
    chosen: bool = False

    @cached_property
    def box(self) -> Floats:
        return bounding_box(np.vstack(self.outlines))

    def warped(self, now_from_before: Floats) -> "Marking":
        return replace(self, outlines=tuple(warp(now_from_before, o) for o in self.outlines))


@dataclass(frozen=True, eq=False)
class _Shape:
    """`inside` and `outside` are the colours beside the outline, and `sharpness` its gradient."""

    points: Floats
    box: Floats
    inside: Floats
    outside: Floats
    sharpness: float
    kind: str = ""
    corners: Floats | None = None

    def repeats(self, other: "_Shape") -> bool:
        near = abs(self.box - other.box).max() < 4 + 0.01 * self.width
        return bool(near and (self.inside - self.outside) @ (other.inside - other.outside) > 0)

    @property
    def width(self) -> float:
        return float(box_math.sizes(self.box).max())

    def surrounds(self, other: "_Shape") -> bool:
        apart = math.dist(box_math.centres(self.box), box_math.centres(other.box))
        return self.kind != "h" and self.width > other.width and apart < _OFF_CENTRE * self.width


def aligned(markings: list[Marking], window: Window) -> list[Marking]:
    """Moves the markings back onto their edges, from which the ground's motion lets them drift.

    This is one step of edge tracking (Harris and Stennett, RAPiD, 1990). At points p of the
    outlines, the edge lies d further along the normal n. The affine motion A minimises the sum of
    w (n' A p - d)^2, where w is the edge's strength.
    """
    if not markings:
        return markings
    rings = np.array([_evenly(outline) for each in markings for outline in each.outlines])
    rings = warp(window.from_image, rings)
    points, normals = rings.reshape(-1, 2), _normals(rings).reshape(-1, 2)
    across = _sampled(window.cells, points, normals, (-1.5, -0.5, 0.5, 1.5))
    steps = (np.diff(across, axis=0) ** 2).sum(axis=2)
    strength = steps.sum(axis=0) + _LEAST_EDGE**2
    offsets, middle = (steps[2] - steps[0]) / strength, points.mean(axis=0)
    reach = max(float(abs(points - middle).max()), 1)
    to_unit = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, reach]]) / reach
    places = np.column_stack([warp(to_unit, points), np.ones(len(points))])
    jacobian = (normals[:, :, None] * places[:, None]).reshape(-1, 6)
    weighted = jacobian.T * np.sqrt(strength / strength.sum() / len(points))
    motion = np.linalg.solve(weighted @ jacobian + _DAMPING * np.eye(6), weighted @ offsets)
    step = np.eye(3) + np.vstack([motion.reshape(2, 3) @ to_unit, np.zeros(3)])
    return [each.warped(window.to_image @ step @ window.from_image) for each in markings]


def _evenly(outline: Floats) -> Floats:
    closed = np.append(outline @ (1, 1j), outline[0] @ (1, 1j))
    lengths = np.append(0, abs(np.diff(closed)).cumsum())
    points = np.interp(np.arange(_EDGE_POINTS) * lengths[-1] / _EDGE_POINTS, lengths, closed)
    return np.column_stack([points.real, points.imag])


def _normals(outlines: Floats) -> Floats:
    """Of unit length, from the points before and after each."""
    index = np.arange(outlines.shape[-2])
    along = outlines.take(index + 1, -2, mode="wrap") - outlines.take(index - 1, -2, mode="wrap")
    return along[..., ::-1] * (1, -1) / np.hypot(along[..., :1], along[..., 1:]).clip(1e-3)


def _sampled(view: Floats, points: Floats, normals: Floats, offsets: Sequence[float]) -> Floats:
    """The colours at each offset along each point's normal."""
    places = (points + np.reshape(offsets, (-1, 1, 1)) * normals).astype(np.float32)
    return cv2.remap(view, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def find_markings(
    image: Image, box: Floats, pointed: Floats | None, known: Sequence[Marking]
) -> list[Marking]:
    """Those within a box of the image. `pointed` is the pixel that the user has just chosen. Later,
    only the outline of that `known` pad is accepted, and not whatever comes to stand on it."""
    box = box_math.clipped(box, *image.shape[1::-1])
    scale = min(_SIDE_PX / box_math.sizes(box).max(), _MOST_ENLARGED)
    size = (box_math.sizes(box) * scale).round().astype(int).clip(1)
    view = cv2.transform(cut_out(image, box, (size[0], size[1])).astype(np.float32), OPPONENT)
    step = box_math.sizes(box) / size
    to_image = np.vstack([np.column_stack([np.diag(step), box[:2] + step / 2]), (0, 0, 1)])
    found = _regular_shapes(cv2.GaussianBlur(view, (3, 3), 0.6), max(scale, 1))
    signs = [each for each in found if each.kind == "h" or _inside_of_ring(each, found)]
    markings = []
    for shape in found:
        if shape.corners is None or shape.inside[0] > shape.outside[0]:
            continue
        if squares := shapes.marker_cells(cv2.extractChannel(view, 0), shape.corners):
            signs.append(shape)
            markings.append(Marking(tuple(squares)))
    from_image = np.linalg.inv(to_image)
    pads = [each.warped(from_image).box for each in known if each.chosen]
    chosen = [s for s in found if any(box_math.iou(s.box, pad) > _SAME_PAD for pad in pads)]
    if pointed is not None:
        at = warp(from_image, pointed).tolist()
        under = [each for each in found if cv2.pointPolygonTest(each.points, at, False) > 0]
        chosen = sorted(under, key=lambda each: each.width)[-1:]
    for shape in found:
        if shape in chosen or any(shape is each or shape.surrounds(each) for each in signs):
            markings.append(Marking((shape.points,), shape in chosen))
    markings = [each.warped(to_image) for each in markings]
    if markings and scale < 1:  # a closer look gives truer outlines
        closer = padded(bounding_box(np.reshape([each.box for each in markings], (-1, 2))))
        if box_math.sizes(closer).max() < 0.7 * box_math.sizes(box).max():
            return find_markings(image, closer, pointed, known) or markings
    return markings


def padded(box: Floats, scale: float = 1.1) -> Floats:
    return box_math.from_centres(box_math.centres(box), scale * box_math.sizes(box) + 8)


def _regular_shapes(view: Floats, pixel: float) -> list[_Shape]:
    """`pixel` is how many of the view's make one of the image, and at least 1. Several levels give
    each outline. The sharpest lies on the true edge, so they are tried in that order."""
    found: list[_Shape] = []
    failed: list[_Shape] = []
    for outline in sorted(_outlines(view, pixel), key=lambda each: -each.sharpness):
        if any(map(outline.repeats, found)) or sum(map(outline.repeats, failed)) >= _MOST_TRIES:
            continue
        if (shape := _classified(outline, view, pixel)) is None:
            failed.append(outline)
        elif not any(map(shape.repeats, found)):
            found.append(shape)
    return found


def _outlines(view: Floats, pixel: float) -> Iterator[_Shape]:
    """The level lines that run along an edge of even paint."""
    for channel in cv2.split(view):
        low, high = cv2.minMaxLoc(channel)[:2]
        step = max((high - low) / _LEVELS, _LEAST_LEVEL_STEP)
        # A pad may differ far less from the ground than its paint does.
        faint = np.median(channel[[0, -1]]) + np.array([-1, 1]) * _LEAST_EDGE / 2
        for level in (*np.arange(low + step, high - step / 2, step), *faint):
            above = (channel > level).view(np.uint8)
            for contour in cv2.findContours(above, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
                if len(contour) < 3 * _SMALLEST_PX * pixel:
                    continue
                area, points = cv2.contourArea(contour, True), contour[:, 0].astype(np.float32)
                if len(points) ** 2 > _MOST_RAGGED * abs(area):
                    continue
                sample = points[:: max(len(points) // (2 * _EDGE_POINTS), 2)]
                if (free := _in_view(sample, view)).sum() < 10:
                    continue
                outward = _normals(sample)[free] * pixel * np.sign(area)
                across = _sampled(view, sample[free], outward, (-2, -0.7, 0.7, 2))
                edge, steepest = np.linalg.norm(across[:2] - across[:1:-1], axis=2)
                if np.sort(edge)[len(edge) // 10] < _LEAST_EDGE:
                    continue
                inside, outside = np.sort(across[::3], axis=1)[:, len(edge) // 2]
                if np.linalg.norm(across[0] - inside, axis=1).sum() <= _MOST_UNEVEN * edge.sum():
                    yield _Shape(
                        points, bounding_box(points), inside, outside, float(steepest.mean())
                    )


def _classified(outline: _Shape, view: Floats, pixel: float) -> _Shape | None:
    """The view's edge may cut only an ellipse."""
    points, free, slack = outline.points, _in_view(outline.points, view), 0.7 + pixel
    if shapes.is_ellipse(points[free], slack):
        return replace(outline, kind="ellipse")
    if not free.all():
        return None
    if (corners := shapes.rectangle(points, slack)) is not None:
        return replace(outline, kind="rectangle", corners=corners)
    if outline.width < _SMALLEST_H_PX * pixel:
        return None
    if shapes.is_h(points, slack):
        return replace(outline, kind="h")
    if (ideal := shapes.robust_ellipse(points, slack)) is None:
        ideal = corners = shapes.robust_rectangle(points, slack)
    if ideal is None:
        return None
    kind, points = "ellipse" if corners is None else "rectangle", ideal.astype(np.float32)
    return replace(outline, kind=kind, corners=corners, points=points, box=bounding_box(points))


def _in_view(points: Floats, view: Floats) -> Bools:
    return ((points > 0) & (points < np.array(view.shape[1::-1]) - 1)).all(axis=1)


def _inside_of_ring(inner: _Shape, found: list[_Shape]) -> bool:
    """A painted ring has the same ground within and without, unlike a barrel or a trampoline."""
    return inner.kind == "ellipse" and any(
        outer.kind == "ellipse"
        and outer.surrounds(inner)
        and inner.width > _THICKEST_RING * outer.width
        and np.linalg.norm(inner.inside - outer.outside)
        < 0.3 * np.linalg.norm(inner.inside - inner.outside)
        for outer in found
    )
