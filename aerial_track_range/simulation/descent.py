"""A seeded descent over a flat picture, with turning, drift, noise and changing exposure."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.clock import NS
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math

SIZE = (640, 360)
FPS = 15
_PERSON_PX = (14, 22)
"""A standing person, from above, in a picture of 3.4 cm a pixel."""


@dataclass(frozen=True)
class DescentShot:
    """`shift_px` is true, as in landing.csv. `person` is the box of one who walks in and stops."""

    frame: Frame
    shift_px: Floats
    image_from_picture: Floats
    person: Floats | None


def descend(
    picture: Image, seed: int, frames: int = 90, walker: bool = False
) -> Iterator[DescentShot]:
    """The picture needs sides of 1,100 px. The person sets out at 1.3 s and stands from 3.3 s."""
    rng, middle = np.random.default_rng(seed), np.divide(SIZE, 2)
    room = np.array(picture.shape[1::-1]) / 2 - 520
    start = np.array(picture.shape[1::-1]) / 2 + rng.uniform(-1, 1, 2) * room
    growth, turning, heading = rng.uniform(0.08, 0.2), rng.normal(0, 10), rng.uniform(0, 360)
    phases, drift = rng.uniform(0, 2 * np.pi, 4), rng.normal(0, 4, 2)
    way = rng.uniform(0, 2 * np.pi)
    path, coat = np.array([np.cos(way), np.sin(way)]), rng.integers(20, 235, 3).tolist()
    before = None
    for index in range(frames):
        time_s = index / FPS
        over = start + drift * time_s + 10 * np.sin(1.7 * time_s + phases[:2]) + rng.normal(0, 1, 2)
        angle = heading + turning * time_s + rng.normal(0, 0.2)
        view = cv2.getRotationMatrix2D(over.tolist(), angle, 0.75 * np.exp(growth * time_s))
        view[:, 2] += middle - 0.5 - over
        image = cv2.warpAffine(
            picture, view, SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        view, person = np.vstack([view, (0, 0, 1)]), None
        if walker and time_s > 1.3:
            place = start + drift * 3.3 + path * (15 + 125 * max(3.3 - time_s, 0))
            outline = cv2.ellipse2Poly(
                (0, 0), [8 * n for n in _PERSON_PX], int(way * 57), 0, 360, 15
            )
            corners = (np.array(outline) / 16 + place) @ view[:2, :2].T + view[:2, 2]
            cv2.fillPoly(image, [(corners * 16).round().astype(np.int32)], coat, cv2.LINE_AA, 4)
            person = np.r_[corners.min(axis=0), corners.max(axis=0)] + 0.5
        gain = 1 + 0.25 * np.sin(1.3 * time_s + phases[2]) + 0.15 * (index > frames / 2)
        levels = gain * 255 * np.linspace(0, 1, 256) ** (1 + 0.15 * np.sin(time_s + phases[3]))
        noisy = cv2.LUT(image, levels.astype(np.float32)) + 3 * rng.standard_normal(
            image.shape, np.float32
        )
        step = np.full((3, 3), np.nan) if before is None else view @ np.linalg.inv(before)
        shift_px, before = step[:2] @ (*(middle - 0.5), 1) - (middle - 0.5), view
        frame = Frame(index + 1, index * NS // FPS, noisy.clip(0, 255).astype(np.uint8))
        yield DescentShot(frame, shift_px, view, person)


def in_middle_half(box: Floats | None) -> bool:
    zone = np.outer((0.25, 0.75), SIZE).ravel()
    return box is not None and bool(box_math.holds(zone, box_math.centres(box)))
