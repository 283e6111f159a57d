"""Which way a vehicle lies in the image, from the edges in its crop."""

from dataclasses import replace

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.classes import group_of
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.tracking.config import Orientation
from aerial_track_range.tracking.tracks import Tracks

_GRID = np.dstack(np.meshgrid(*[np.linspace(-1, 1, Orientation.side_px, dtype=np.float32)] * 2))


def oriented(tracks: Tracks, image: Image, most: int) -> Tracks:
    """With an angle for the largest vehicles whose detection had none."""
    vehicle = np.array([group_of(name) == "vehicle" for name in tracks.classes.tolist()], bool)
    rows = np.flatnonzero(vehicle & ~tracks.coasting & np.isnan(tracks.edge_angle))
    rows = rows[np.argsort(-box_math.areas(tracks.boxes[rows]))[:most]]
    angles = tracks.edge_angle.copy()
    angles[rows] = edge_angles(image, tracks.boxes[rows])
    return replace(tracks, edge_angle=angles)


def edge_angles(image: Image, boxes: Floats) -> Floats:
    """The commonest direction of edges in each box, from 0 to pi, clockwise from the image's x
    axis; NaN for a box too small to show any. It runs along the vehicle, or else across it."""
    if not len(boxes):
        return np.zeros(0)
    half = box_math.sizes(boxes)[:, None, None] / 2
    offsets = _GRID * half.max(axis=3, keepdims=True)
    places = (box_math.centres(boxes)[:, None, None] - 0.5 + offsets).astype(np.float32)
    crops = cv2.remap(image, places.reshape(-1, Orientation.side_px, 2), None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
    crops = cv2.GaussianBlur(crops.astype(np.float32), (3, 3), 0.6)
    x, y = (
        cv2.Scharr(crops, -1, *order).reshape(
            len(boxes), Orientation.side_px, Orientation.side_px, -1
        )
        for order in ((1, 0), (0, 1))
    )
    doubled = (x * x - y * y).sum(axis=3) + 2j * (x * y).sum(axis=3)
    weight = np.abs(doubled) ** 0.5 * (1.1 - ((offsets / half) ** 2).sum(axis=3)).clip(0) ** 0.5
    bins = (
        np.round(np.angle(-doubled) / (2 * np.pi) * Orientation.bins).astype(int) % Orientation.bins
    )
    rows = np.arange(len(boxes))[:, None, None] * Orientation.bins
    counts = np.bincount(
        (rows + bins).ravel(), weight.ravel(), len(boxes) * Orientation.bins
    ).reshape(-1, Orientation.bins)
    counts = counts + 0.6 * (np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1))
    angles = counts.argmax(axis=1) * np.pi / Orientation.bins
    return np.where(box_math.sizes(boxes).min(axis=1) >= Orientation.least_px, angles, np.nan)
