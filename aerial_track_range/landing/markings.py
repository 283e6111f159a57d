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

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.images import cut_out
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing import shapes
from aerial_track_range.landing.window import OPPONENT, around
from aerial_track_range.motion.features import warp

_SIDE_PX, _MOST_ENLARGED = 280, 3.0
_LEVELS, _LEAST_LEVEL_STEP = 7, 8.0
# Any ragged spot that is smaller than the second may pass for an H.
_SMALLEST_PX, _SMALLEST_H_PX = 10, 16
# Grey levels between the two sides of an outline, along nine tenths of it.
_LEAST_EDGE = 10.0
# Paint is even along its outline, to this share of that difference. Foliage is not.
_MOST_UNEVEN = 0.2
# A ring's inner width over its outer. A tyre's is about 0.6.
_THICKEST_RING = 0.75
# A sign's distance from its pad's middle, over the pad's width; and two boxes' overlap.
_OFF_CENTRE, _SAME_PAD = 0.15, 0.85


@dataclass(frozen=True)
class Marking:
    """An area of one colour, as `outlines` in the image's pixels. A `chosen` one is a marking
    only because the user pointed to it."""

    outlines: tuple[Floats, ...]
    chosen: bool = False

    @cached_property
    def box(self) -> Floats:
        return around(np.vstack(self.outlines))

    def carried(self, now_from_before: Floats) -> "Marking":
        return replace(self, outlines=tuple(warp(now_from_before, o) for o in self.outlines))


@dataclass(frozen=True, eq=False)
class _Shape:
    """`inside` and `outside` are the colours beside the outline, and `sharpness` its gradient."""

    kind: str
    points: Floats
    box: Floats
    corners: Floats | None
    inside: Floats
    outside: Floats
    sharpness: float

    @property
    def width(self) -> float:
        return float(box_math.sizes(self.box).max())

    def surrounds(self, other: "_Shape") -> bool:
        apart = math.dist(box_math.centres(self.box), box_math.centres(other.box))
        return self.kind != "h" and self.width > other.width and apart < _OFF_CENTRE * self.width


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
    found = _distinct(list(_regular_shapes(cv2.GaussianBlur(view, (3, 3), 0.6), max(scale, 1))))
    signs = [each for each in found if each.kind == "h" or _inside_of_ring(each, found)]
    markings = []
    for shape in found:
        if shape.corners is None or shape.inside[0] > shape.outside[0]:
            continue
        if squares := shapes.marker_cells(cv2.extractChannel(view, 0), shape.corners):
            signs.append(shape)
            markings.append(Marking(tuple(squares)))
    from_image = np.linalg.inv(to_image)
    pads = [each.carried(from_image).box for each in known if each.chosen]
    chosen = [s for s in found if any(box_math.iou(s.box, pad) > _SAME_PAD for pad in pads)]
    if pointed is not None:
        at = warp(from_image, pointed).tolist()
        under = [each for each in found if cv2.pointPolygonTest(each.points, at, False) > 0]
        chosen = sorted(under, key=lambda each: each.width)[-1:]
    for shape in found:
        if shape in chosen or any(shape is each or shape.surrounds(each) for each in signs):
            markings.append(Marking((shape.points,), shape in chosen))
    return [each.carried(to_image) for each in markings]


def _regular_shapes(view: Floats, pixel: float) -> Iterator[_Shape]:
    """`pixel` is how many of the view's make one of the image, and at least 1."""
    limit = np.array(view.shape[1::-1]) - 1
    for channel in cv2.split(view):
        low, high = cv2.minMaxLoc(channel)[:2]
        step = max((high - low) / _LEVELS, _LEAST_LEVEL_STEP)
        for level in np.arange(low + step, high - step / 2, step):
            above = (channel > level).view(np.uint8)
            for contour in cv2.findContours(above, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
                # An H has the longest outline for its area. Those of rough ground are far longer.
                if len(contour) < 3 * _SMALLEST_PX * pixel or len(contour) ** 2 > 130 * (
                    cv2.contourArea(contour)
                ):
                    continue
                points = contour[:, 0].astype(np.float32)
                if shape := _shape_of(
                    view, points, ((points > 0) & (points < limit)).all(1), pixel
                ):
                    yield shape


def _shape_of(view: Floats, points: Floats, free: Floats, pixel: float) -> _Shape | None:
    """Points that are not `free` lie on the view's edge, which may cut only an ellipse."""
    if free.sum() < 20:
        return None
    along = np.roll(points, -2, axis=0) - np.roll(points, 2, axis=0)
    outward = along[:, ::-1] * (1, -1) / np.hypot(*along.T).clip(1e-3)[:, None]
    outward *= pixel * np.sign(cv2.contourArea(points, True))
    places = points[free] + np.array([-2, -0.7, 0.7, 2])[:, None, None] * outward[free]
    inside, just_in, just_out, outside = cv2.remap(
        view, places.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    edge = np.linalg.norm(inside - outside, axis=1)
    if np.partition(edge, len(edge) // 10)[len(edge) // 10] < _LEAST_EDGE:
        return None
    colours = [np.median(each, axis=0) for each in (inside, outside)]
    if np.linalg.norm(inside - colours[0], axis=1).mean() > _MOST_UNEVEN * edge.mean():
        return None
    slack, corners = 0.7 + pixel, None
    if shapes.is_ellipse(points[free], slack):
        kind = "ellipse"
    elif not free.all():
        return None
    elif (corners := shapes.rectangle(points, slack)) is not None:
        kind = "rectangle"
    elif np.ptp(points, axis=0).max() < _SMALLEST_H_PX * pixel:
        return None
    elif shapes.is_h(points, slack):
        kind = "h"
    elif (ideal := shapes.mended_ellipse(points, slack)) is not None:
        kind, points = "ellipse", ideal.astype(np.float32)
    elif (corners := shapes.mended_rectangle(points, slack)) is not None:
        kind, points = "rectangle", corners.astype(np.float32)
    else:
        return None
    sharpness = float(np.linalg.norm(just_in - just_out, axis=1).mean())
    return _Shape(kind, points, around(points), corners, colours[0], colours[1], sharpness)


def _distinct(found: list[_Shape]) -> list[_Shape]:
    """Several levels give each outline. The sharpest lies on the true edge."""
    kept: list[_Shape] = []
    for shape in sorted(found, key=lambda each: -each.sharpness):
        step = shape.inside - shape.outside
        if not any(
            abs(shape.box - other.box).max() < 4 + 0.01 * shape.width
            and step @ (other.inside - other.outside) > 0
            for other in kept
        ):
            kept.append(shape)
    return kept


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
