"""Finds the landing pad, by its marker or from where the user pointed, and says if it moves."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.optics import Optics
from aerial_track_range.motion.features import warp
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.lock.patch import Patch

_POINTED_SHARE = 0.08
_LEAST_CORRELATION = 0.7
_WATCHED_NS, _LEAST_WATCHED_NS = NS // 2, NS // 5
_MOVING_SHARE = 0.008
_SQUARE = np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) / 2


@dataclass(frozen=True)
class Pad:
    """`depth_m` is from a marker of known size, else NaN. `moving` is None until it can be told."""

    pixel: Floats
    depth_m: float
    moving: bool | None
    just_pointed: bool = False


class PadFinder:
    """A pad that the user points to takes the place of a marker."""

    def __init__(self, settings: Settings) -> None:
        if settings.pad_marker and not hasattr(cv2, "aruco"):
            raise InputError(
                "pad_marker needs OpenCV 4.7, or an older one with its contrib modules."
            )
        self._settings = settings
        self._patch: Patch | None = None
        self._box, self._pointed = np.zeros(4), False
        self._trail: deque[tuple[int, Floats]] = deque()

    def point(self, image: Image, pixel: Floats) -> None:
        size = np.array(image.shape[1::-1])
        if not box_math.holds(np.r_[0, 0, size], pixel):
            raise InputError(f"The pad's pixel must lie in the {size[0]}x{size[1]} image.")
        self._box = box_math.from_centres(pixel, np.full(2, _POINTED_SHARE * size.max()))
        self._patch, self._pointed = Patch(image, self._box), True
        self._trail.clear()

    def update(
        self, frame: Frame, now_from_before: Floats | None, optics: Optics | None
    ) -> Pad | None:
        """None where the pad is not seen in this frame."""
        recent = [each for each in self._trail if 0 < frame.stamp_ns - each[0] <= _WATCHED_NS]
        self._trail = deque(
            (ns, warp(now_from_before, pixel))
            for ns, pixel in recent
            if now_from_before is not None
        )
        if self._patch:
            pixel, depth_m = self._follow(self._patch, frame.image, now_from_before), np.nan
        else:
            pixel, depth_m = self._marker(frame.image, optics)
        pointed, self._pointed = self._pointed, False
        if pixel is None:
            return None
        self._trail.append((frame.stamp_ns, pixel))
        since_ns, then = self._trail[0]
        moved = bool(np.linalg.norm(pixel - then) > _MOVING_SHARE * max(frame.size))
        watched = frame.stamp_ns - since_ns >= _LEAST_WATCHED_NS
        return Pad(pixel, depth_m, moved if watched else None, pointed)

    def _follow(self, patch: Patch, image: Image, now_from_before: Floats | None) -> Floats | None:
        middle, side = box_math.centres(self._box), box_math.sizes(self._box)[0]
        if now_from_before is not None:
            middle, beside = warp(now_from_before, middle + np.array([[0, 0], [1, 0]]))
            side *= np.linalg.norm(beside - middle)
        self._box = box_math.from_centres(middle, np.full(2, side))
        found, correlation = patch.find(image, self._box, side / 5)
        if correlation < _LEAST_CORRELATION:
            return None
        # It is cut anew at its first size each frame, since the view turns and grows.
        self._box = box_math.from_centres(
            box_math.centres(found), np.full(2, _POINTED_SHARE * max(image.shape[:2]))
        )
        patch.learn(image, self._box, 1.0)
        return box_math.centres(found)

    def _marker(self, image: Image, optics: Optics | None) -> tuple[Floats | None, float]:
        """The centre and depth of the one marker that fits. Of several, none is chosen."""
        settings = self._settings
        if not settings.pad_marker:
            return None, np.nan
        corners, ids = _markers(image, settings.pad_marker)
        wanted = [c for c, n in zip(corners, ids, strict=True) if settings.pad_marker_id in (-1, n)]
        if len(wanted) != 1:
            return None, np.nan
        outline, depth_m = wanted[0].reshape(4, 2).astype(float) + 0.5, np.nan
        if optics and settings.pad_marker_m:
            square, rays = _SQUARE * settings.pad_marker_m, optics.rays(outline)[:, :2].copy()
            depth_m = cv2.solvePnP(square, rays, np.eye(3), np.zeros(4))[2][2, 0]
        return warp(cv2.findHomography(_SQUARE[:, :2], outline)[0], np.zeros(2)), float(depth_m)


def _markers(image: Image, family: str) -> tuple[Any, Any]:
    aruco: Any = cv2.aruco
    name = family.upper().removeprefix("ARUCO_") if "x" in family else family.upper()
    dictionary = aruco.getPredefinedDictionary(
        getattr(aruco, f"DICT_{name}{'_1000' * ('x' in family)}")
    )
    if hasattr(aruco, "ArucoDetector"):
        corners, ids, _ = aruco.ArucoDetector(dictionary).detectMarkers(image)
    else:  # before OpenCV 4.7, which Humble and Jazzy have
        corners, ids, _ = aruco.detectMarkers(image, dictionary)
    return corners, [] if ids is None else ids.ravel()
