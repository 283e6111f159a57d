"""What stands or lies on a landing site, as textured quadrilaterals in space: people, boxes, pads
and the aircraft's outline. Metres are east, north and up from the middle of the site."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image

# The length on the ground, and the heights of the head and the feet, in metres.
POSTURES = {"upright": (0.8, 1.7, 0.0), "crouching": (0.8, 0.9, 0.1), "lying": (1.7, 0.25, 0.2)}
PADS = ("h", "h_ring", "ring", "marker", "painted_h")
_CORNERS = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]]) / 2
_PAD_PX = 400
# Blue, green and red of the pad, and of its paint.
_PAD_COLOURS = (
    ((110, 110, 110), (235, 235, 235)),
    ((30, 110, 225), (230, 230, 230)),
    ((150, 80, 30), (225, 225, 225)),
    ((55, 55, 55), (40, 205, 230)),
    ((40, 190, 215), (35, 35, 35)),
)


@dataclass(frozen=True)
class Card:
    """`texture` is blue, green, red and opacity. `corners_m` run clockwise from its top left."""

    texture: Image
    corners_m: Floats

    def placed(self, where_m: Floats, turn: float) -> "Card":
        rotation = cv2.Rodrigues(np.array([0.0, 0, turn]))[0]
        return replace(self, corners_m=self.corners_m @ rotation.T + (*where_m, 0))


def person(cut_out: Image, posture: str) -> list[Card]:
    """A picture of a person, head at the top, that leans from the feet up to the head."""
    length_m, head_m, feet_m = POSTURES[posture]
    width_m = np.clip(1.7 * cut_out.shape[1] / cut_out.shape[0], 0.5, 0.8)
    heights_m = [head_m, head_m, feet_m, feet_m]
    return [Card(cut_out, np.column_stack([_CORNERS * (width_m, length_m), heights_m]))]


def drawn_person(rng: np.random.Generator) -> Image:
    """Legs, a coat and a head of any colour, for where no photograph is at hand."""
    figure = np.zeros((68, 24, 4), np.uint8)
    for centre, axes in (((12, 50), (8, 18)), ((12, 26), (11, 17)), ((12, 6), (5, 6))):
        cv2.ellipse(figure, centre, axes, 0, 0, 360, (*rng.integers(20, 235, 3).tolist(), 255), -1)
    return figure


def box(rng: np.random.Generator, size_m: Floats, colour: Floats) -> list[Card]:
    """Four sides in different light, and then the top."""
    foot = np.column_stack([_CORNERS * size_m[:2], np.zeros(4)])
    top = foot + np.array([0, 0, size_m[2]])
    faces = [np.array([top[n - 1], top[n], foot[n], foot[n - 1]]) for n in range(4)]
    cards = []
    for corners_m, light in zip([*faces, top], (0.6, 0.75, 0.9, 0.7, 1), strict=True):
        paint = (light * colour + rng.normal(0, 3, (16, 16, 1))).clip(0, 255)
        cards.append(Card(np.dstack([paint, np.full((16, 16), 255)]).astype(np.uint8), corners_m))
    return cards


def flat(texture: Image, side_m: float) -> Card:
    return Card(texture, np.column_stack([_CORNERS * side_m, np.full(4, 0.005)]))


def pad(rng: np.random.Generator, kind: str) -> Image:
    """Round or square, with strokes of varied proportions. A `painted_h` has only its paint."""
    base, paint = ((*each, 255) for each in _PAD_COLOURS[rng.integers(len(_PAD_COLOURS))])
    half, texture = _PAD_PX // 2, np.zeros((_PAD_PX, _PAD_PX, 4), np.uint8)
    if kind == "marker":
        aruco: Any = cv2.aruco
        draw = getattr(aruco, "generateImageMarker", None) or aruco.drawMarker
        family = aruco.getPredefinedDictionary(int(rng.choice([0, 4, 20])))  # 4x4, 5x5, 36h11
        texture[:] = (225, 225, 225, 255)
        texture[50:-50, 50:-50, :3] = (
            30 + draw(family, int(rng.integers(50)), 300)[..., None] * 0.76
        )
        return texture
    if kind == "painted_h":
        paint = (232, 232, 232, 255)
    elif rng.random() < 0.5:
        texture[:] = base
    else:
        cv2.circle(texture, (half, half), half - 2, base, -1)
    if kind != "h":
        radius, width = rng.integers((150, 14), (172, 26)).tolist()
        cv2.circle(texture, (half, half), radius, paint, width)
    if kind != "ring":
        x, y, stroke = rng.integers((55, 85, 26), (80, 110, 40)).tolist()
        for left in (half - x, half + x - stroke):
            texture[half - y : half + y, left : left + stroke] = paint
        texture[half - stroke // 2 : half + stroke // 2, half - x : half + x] = paint
    return texture


def stain(rng: np.random.Generator) -> Image:
    """A patch of no known shape, such as spilt paint or a repair."""
    texture, angles = np.zeros((128, 128, 4), np.uint8), np.linspace(0, 2 * np.pi, 9)[:-1]
    outline = 64 + rng.uniform(30, 62, (8, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    cv2.fillPoly(texture, [outline.astype(np.int32)], (*rng.integers(20, 235, 3).tolist(), 255))
    return texture


def multirotor() -> Image:
    """Seen from the sun: a body, four arms, and rotors that stop part of the light."""
    texture = np.zeros((96, 96, 4), np.uint8)
    for x, y in ((20, 20), (20, 76), (76, 20), (76, 76)):
        cv2.circle(texture, (x, y), 19, (0, 0, 0, 50), -1)
        cv2.line(texture, (48, 48), (x, y), (0, 0, 0, 255), 7)
    cv2.ellipse(texture, (48, 48), (16, 24), 0, 0, 360, (0, 0, 0, 255), -1)
    return texture
