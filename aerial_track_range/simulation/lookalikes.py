"""Seeded scenes that tempt a lock to swap: flat pictures of figures on textured ground."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.simulation.noise import random_field

KINDS = ("crossing twins", "bouncing twins", "crossing strangers", "rider", "occlusion", "noise")
_SIZE, _FRAMES, _MEETING = (320, 180), 40, 20
_STEP_NS = NS // 10


@dataclass(frozen=True)
class Shot:
    """`boxes` are true: the target's first. `hidden` says that the target cannot be seen."""

    frame: Frame
    found: Detections
    boxes: Floats
    hidden: bool


@cache
def _ground() -> Image:
    field = random_field(np.random.default_rng(0), 512, 60, 3)
    return np.dstack([field * 14 + level for level in (95, 125, 115)]).clip(0, 255).astype(np.uint8)


def shots(kind: str, seed: int) -> Iterator[Shot]:
    """Two figures meet halfway through. Twins look the same, and may bounce so that each takes the
    other's path. A rider takes over the target's path as the target swerves or hides."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    size = rng.uniform(14, 30) * np.array([rng.uniform(0.45, 1.2), 1])
    time = (np.arange(_FRAMES) - _MEETING)[:, None]
    heading = rng.uniform(0, 2 * np.pi) + np.array([0, rng.uniform(0.9, 2.6), rng.uniform(1.2, 3)])
    own, other, swerve = np.c_[np.cos(heading), np.sin(heading)] * rng.uniform(1.5, 3.2, (3, 1))
    target, second = time * own, time * other + rng.normal(0, 2, 2)
    after, hidden = time > 0, np.zeros(_FRAMES, bool)
    if kind == "bouncing twins":
        target, second = np.where(after, second, target), np.where(after, target, second)
    if kind == "rider":
        second, target = np.where(after, target, second), np.where(after, time * swerve, target)
    if kind == "occlusion" or (kind == "rider" and rng.random() < 0.5):
        hidden[_MEETING - 1 : _MEETING + rng.integers(2, 12)] = True
    hue = rng.uniform(0, 180) + np.array([0, 0 if "twins" in kind else rng.uniform(35, 145)])
    shirts = cv2.cvtColor(
        np.array([[(h % 180, 190, 200) for h in hue]], np.uint8), cv2.COLOR_HSV2BGR
    )
    rough, on_top = (3 if kind == "noise" else 1), rng.integers(2)
    left, top = rng.integers(0, 190, 2)

    for index in range(_FRAMES):
        image = _ground()[top : top + _SIZE[1], left : left + _SIZE[0]].copy()
        middles = np.array([target[index], second[index]]) + np.divide(_SIZE, 2)
        boxes, shown = box_math.from_centres(middles, size), np.array([not hidden[index], True])
        for which in (1 - on_top, on_top):
            if shown[which]:
                _draw(image, boxes[which], shirts[0, which].tolist())
        if shown.all() and box_math.iou(*boxes) > 0.5:
            shown[1 - on_top] = False
        exposed = cv2.convertScaleAbs(image, alpha=rng.normal(1, 0.02 * rough))
        noisy = cv2.add(exposed, rng.integers(0, 6 * rough, image.shape, np.uint8))
        detected = shown & ((rng.random(2) > 0.05 * rough) | (index == 0))
        seen = boxes[detected] + rng.normal(0, 0.025 * rough**0.5, (detected.sum(), 4)) * np.tile(
            size, 2
        )
        false = rng.uniform(0, _SIZE, (rng.poisson(0.3 * rough**2), 2))
        seen = np.vstack([seen, box_math.from_centres(false, size)])
        scores = np.r_[rng.uniform(0.6, 0.95, detected.sum()), rng.uniform(0.1, 0.6, len(false))]
        found = Detections(seen, scores, np.full(len(seen), "person"))
        frame = Frame(index + 1, index * _STEP_NS, np.asarray(noisy, np.uint8))
        yield Shot(frame, found, boxes, not shown[0])


def _draw(image: Image, box: Floats, shirt: list[int]) -> None:
    x1, y1, x2, y2 = box.round().astype(int).tolist()
    waist = (2 * y2 + y1) // 3
    cv2.rectangle(image, (x1, y1), (x2 - 1, waist), shirt, -1)
    cv2.rectangle(image, (x1 + 1, waist), (x2 - 2, y2 - 1), (50, 40, 40), -1)
