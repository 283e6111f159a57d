"""The view's motion since the last feature pass, from a few of its features in a small copy."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.clock import NS
from aerial_track_range.frame import Frame
from aerial_track_range.motion.config import Flow
from aerial_track_range.motion.features import Features, WorkingScale, warp
from aerial_track_range.motion.flow import flow


class CoarseHomography:
    """`since_s` is the time over which the `features` moved. The copies are made only when used."""

    def __init__(self, frame: Frame, features: Features, since_s: float) -> None:
        self._frame, self._features = frame, features
        self._start: tuple[Image, Floats, WorkingScale] | None = None
        self._moved: Floats = np.eye(3)
        self._moved_ns, self._rate = frame.stamp_ns, _rate(features.now_from_before, since_s)

    def motion(self, frame: Frame) -> Floats | None:
        """`now_from_then`, or None where the images do not show it. A frame that was not decoded
        is taken to move as the last ones did."""
        ahead_s = (frame.stamp_ns - self._moved_ns) / NS
        expected = (
            self._moved if self._rate is None else (np.eye(3) + self._rate * ahead_s) @ self._moved
        )
        if not frame.decoded:
            return None if self._rate is None else expected
        fit = self._measured(frame, expected)
        self._rate = None if fit is None else _rate(fit @ np.linalg.inv(self._moved), ahead_s)
        if fit is not None:
            self._moved, self._moved_ns = fit, frame.stamp_ns
        return fit

    def _measured(self, frame: Frame, expected: Floats) -> Floats | None:
        if self._start is None:
            small = self._frame.grey(Flow.coarse_side_px)
            pixels = self._features.pixels[:: len(self._features.pixels) // (Flow.sample // 2) + 1]
            self._start = small, pixels, WorkingScale(self._frame.size, small)
        before, pixels, scale = self._start
        if len(pixels) < Flow.least or frame.size != self._frame.size:
            return None
        points, guess = (
            scale.in_small(each).astype(np.float32) for each in (pixels, warp(expected, pixels))
        )
        moved, found = flow(before, frame.grey(Flow.coarse_side_px), points, guess, levels=2)
        if np.count_nonzero(found) < Flow.least:
            return None
        fit, agreeing = cv2.findHomography(
            points[found], moved[found], cv2.RHO, Flow.coarse_plane_px, maxIters=40
        )
        if fit is None or np.count_nonzero(agreeing) < max(Flow.least, len(points) // 3):
            return None
        return scale.in_full(fit) if 0.2 < np.linalg.det(fit) < 5 else None


def _rate(motion: Floats | None, seconds: float) -> Floats | None:
    if motion is None or seconds <= 0:
        return None
    return (motion / np.cbrt(np.linalg.det(motion)) - np.eye(3)) / seconds
