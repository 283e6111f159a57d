"""Ground features in one image, and how the image moved since the one before."""

from dataclasses import dataclass

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Image, Ints
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.motion.config import Flow


@dataclass(frozen=True)
class Features:
    """A feature keeps its id for as long as it is followed; ids ascend.

    `pixels` are in the full image. `pixel_size` is how many of those make one pixel of the
    image they were measured in. `now_from_before` is a homography, or None where unknown.
    """

    ids: Ints
    pixels: Floats
    pixel_size: float
    now_from_before: Floats | None = None


def warp(homography: Floats, points: Floats) -> Floats:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]


def fit_homography(before: Floats, now: Floats, tolerance_px: float) -> Floats | None:
    """The motion of the dominant plane, or None where the matches show none."""
    if len(before) < Flow.least:
        return None
    found, agreeing = cv2.findHomography(before, now, cv2.RANSAC, tolerance_px, maxIters=300)
    if found is None or agreeing.sum() < Flow.least or not 0.05 < np.linalg.det(found) < 20:
        return None
    return np.asarray(found, float)


class WorkingScale:
    """Converts between the full image and OpenCV's coordinates in a shrunk copy."""

    def __init__(self, size: tuple[int, ...], small: Image) -> None:
        self._shape = small.shape[:2]
        x, y = size[0] / small.shape[1], size[1] / small.shape[0]
        self._full_from_small = np.array([[x, 0, x / 2], [0, y, y / 2], [0, 0, 1]])
        self._small_from_full = np.array([[1 / x, 0, -0.5], [0, 1 / y, -0.5], [0, 0, 1]])

    def in_small(self, pixels: Floats) -> Floats:
        return warp(self._small_from_full, pixels)

    def motion_in_small(self, now_from_before: Floats) -> Floats:
        return self._small_from_full @ now_from_before @ self._full_from_small

    def in_full(self, now_from_before: Floats) -> Floats:
        """A homography of the copy, as one of the full image."""
        return self._full_from_small @ now_from_before @ self._small_from_full

    def features(self, ids: Ints, points: Floats, now_from_before: Floats | None) -> Features:
        up = self._full_from_small
        motion = None if now_from_before is None else self.in_full(now_from_before)
        return Features(ids, warp(up, points), float(up[0, 0]), motion)

    def ground_mask(self, boxes: Floats) -> Image:
        """Non-zero away from the objects, which may move."""
        mask = np.full(self._shape, 255, np.uint8)
        small = boxes / np.tile(np.diag(self._full_from_small)[:2], 2)
        grown = box_math.from_centres(
            box_math.centres(small), box_math.sizes(small) + 2 * Flow.object_margin_px
        )
        for x1, y1, x2, y2 in grown.clip(0, max(self._shape)).astype(int).tolist():
            mask[y1:y2, x1:x2] = 0
        return mask


def inside(points: Floats, shape: tuple[int, ...], border_px: int) -> Bools:
    limit = np.array(shape[::-1]) - 1 - border_px
    return np.asarray(((points >= border_px) & (points <= limit)).all(axis=1))


def on_mask(mask: Image, points: Floats) -> Bools:
    column, row = points.round().astype(int).clip(0, np.array(mask.shape[::-1]) - 1).T
    return mask[row, column] > 0
