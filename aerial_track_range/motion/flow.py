"""Follows ground features through video by pyramidal Lucas-Kanade.

Each frame is compared with a reference image that has first been warped by the ground's overall
motion, so that turning and zooming do not bias the match. The reference is kept while the view
hardly moves, so that features do not creep in a hover.
"""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Image
from aerial_track_range.common.clock import NS
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.motion.config import Flow
from aerial_track_range.motion.features import (
    Features,
    WorkingScale,
    fit_homography,
    inside,
    on_mask,
    warp,
)
from aerial_track_range.settings import Settings

_BORDER_PX = Flow.window_px // 2 + 1
# Two levels of the pyramid.
_COARSE = 4
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, Flow.iterations, Flow.settled_px
_PATCH = np.dstack(np.meshgrid(*[np.arange(-4, 5, 2, dtype=np.float32)] * 2)).reshape(-1, 2)


class FeatureFlow:
    """Keeps about one feature in each cell of a grid over the image."""

    def __init__(self, settings: Settings) -> None:
        self._side_px, self._wanted = settings.feature_side_px, settings.features
        self._reference: Image = np.zeros((0, 0), np.uint8)
        self._reference_small = self._reference
        self._reference_ns = self._refilled_ns = 0
        self._points: Floats = np.zeros((0, 2), np.float32)
        self._latest, self._ids = self._points, np.zeros(0, np.int64)
        self._next_id = self._refill_below = 0
        self._last_from_reference = np.eye(3)

    def track_features(self, frame: Frame, objects: Floats, hint: Floats | None = None) -> Features:
        """`objects` are the boxes in the frame of the last call. Features on them are dropped, as
        they may move. `hint` is the rough motion since then, as `Features.now_from_before`."""
        stamp_ns, plain = frame.stamp_ns, frame.grey(self._side_px)
        scale = WorkingScale(frame.size, plain)
        detail = _detail(plain)
        small = np.asarray(cv2.pyrDown(cv2.pyrDown(detail)), np.uint8)
        points, kept, motion = self._follow(
            detail, small, None if hint is None else scale.motion_in_small(hint)
        )
        kept &= inside(points, detail.shape, _BORDER_PX)
        kept &= on_mask(scale.ground_mask(objects), self._latest)
        moved_px = np.abs(points - self._points)[kept].mean() if kept.any() else np.inf
        step = None if motion is None else motion @ np.linalg.inv(self._last_from_reference)
        points, self._points, self._ids = points[kept], self._points[kept], self._ids[kept]

        depleted = len(points) <= self._refill_below
        aged = stamp_ns - self._reference_ns > Flow.keep_reference_s * NS
        if motion is None or depleted or aged or moved_px > Flow.keep_reference_px:
            if depleted or aged or stamp_ns - self._refilled_ns > NS // 2:
                if step is not None:
                    middles = warp(scale.in_full(step), box_math.centres(objects))
                    objects = box_math.from_centres(middles, box_math.sizes(objects))
                points = self._refill(detail, scale.ground_mask(objects), points)
                self._refilled_ns = stamp_ns
            self._reference, self._reference_small, self._reference_ns = detail, small, stamp_ns
            self._points, motion = points, np.eye(3)
        self._last_from_reference, self._latest = motion, points
        return scale.features(self._ids, points, step)

    def _follow(
        self, detail: Image, small: Image, hint: Floats | None
    ) -> tuple[Floats, Bools, Floats | None]:
        lost = self._points, np.zeros(len(self._points), bool), None
        if detail.shape != self._reference.shape or len(self._points) < Flow.least:
            return lost
        sample = self._points[:: len(self._points) // Flow.sample + 1]
        before, start = self._reference_small, np.eye(3)
        if hint is not None:  # frames were skipped, in which the view may have turned far
            start, shrink = hint @ self._last_from_reference, np.diag([1 / _COARSE, 1 / _COARSE, 1])
            before = np.asarray(
                cv2.warpPerspective(
                    before,
                    shrink @ start @ np.linalg.inv(shrink),
                    small.shape[::-1],
                    borderValue=128,
                ),
                np.uint8,
            )
        guess = _coarse_motion(before, small, warp(start, sample).astype(np.float32))
        if guess is None:
            return lost
        guess = guess @ start
        warped = cv2.warpPerspective(self._reference, guess, detail.shape[::-1], borderValue=128)
        expected = warp(guess, self._points).astype(np.float32)
        points, found = flow(warped, detail, expected, expected, levels=2)
        found &= _similarity(warped, expected, detail, points) > Flow.least_similarity
        if found.sum() < Flow.least:
            return lost
        sample = np.flatnonzero(found)[:: found.sum() // Flow.sample + 1]
        refined = fit_homography(self._points[sample], points[sample], Flow.plane_px)
        return points, found, guess if refined is None else refined

    def _refill(self, detail: Image, mask: Image, points: Floats) -> Floats:
        """Adds the best corner of each empty cell."""
        if min(detail.shape) < 4 * _BORDER_PX:
            return points
        half = cv2.pyrDown(detail)
        cell = max(4, round((half.size / self._wanted) ** 0.5))
        # Scaled to the mean squared gradient in grey levels, along the weaker direction.
        strength = np.asarray(cv2.cornerMinEigenVal(half, 5)) * (255.0 / 2) ** 2
        strength[mask[::2, ::2] == 0] = 0
        edge = _BORDER_PX
        strength[:edge] = strength[-edge:] = strength[:, :edge] = strength[:, -edge:] = 0
        for x, y in (points / 2).round().astype(int).tolist():
            cv2.circle(strength, (x, y), round(Flow.spacing * cell), 0, -1)
        strength = np.pad(strength, [(0, -length % cell) for length in strength.shape])
        columns = strength.shape[1] // cell
        cells = strength.reshape(-1, cell, columns, cell).swapaxes(1, 2).reshape(-1, cell * cell)
        best = cells.argmax(axis=1)
        chosen = np.flatnonzero(cells[np.arange(len(cells)), best] > Flow.least_corner)
        corner = np.column_stack(np.divmod(chosen, columns)) * cell
        fresh = 2 * (corner + np.column_stack(np.divmod(best[chosen], cell)))[:, ::-1]
        self._ids = np.append(self._ids, self._next_id + np.arange(len(fresh)))
        self._next_id += len(fresh)
        self._refill_below = int(Flow.refill_share * len(self._ids))
        return np.vstack([points, fresh]).astype(np.float32)


def _detail(plain: Image) -> Image:
    """Relative to the local mean, which takes out changes of exposure."""
    local = cv2.add(cv2.blur(plain, (Flow.exposure_px,) * 2), Flow.black_level)  # type: ignore[call-overload]
    return np.asarray(cv2.divide(cv2.add(plain, Flow.black_level), local, scale=128), np.uint8)  # type: ignore[call-overload]


def flow(
    before: Floats, now: Image, points: Floats, guess: Floats, levels: int
) -> tuple[Floats, Bools]:
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        before,
        now,
        points,
        guess.copy(),
        winSize=(Flow.window_px, Flow.window_px),
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return np.asarray(found, np.float32).reshape(-1, 2), status.ravel() > 0


def _coarse_motion(before: Image, now: Image, points: Floats) -> Floats | None:
    """Where plain flow loses a fast pan, phase correlation gives it a start."""
    start = points / _COARSE
    moved, found = flow(before, now, start, start, levels=3)
    found &= _similarity(before, start, now, moved) > Flow.least_similarity
    if found.mean() < 0.5:
        shift, _ = cv2.phaseCorrelate(before - np.float32(128), now - np.float32(128))
        other, fits = flow(before, now, start, start + np.array(shift, np.float32), levels=2)
        fits &= _similarity(before, start, now, other) > Flow.least_similarity
        moved, found = np.where(fits[:, None], other, moved), found | fits
    return fit_homography(points[found], moved[found] * _COARSE, _COARSE)


def _similarity(before: Floats, points: Floats, now: Image, moved: Floats) -> Floats:
    """Normalised correlation of each feature's surroundings; far cheaper than flowing back."""
    a, b = (
        cv2.remap(image, at[:, None] + _PATCH, None, cv2.INTER_LINEAR).astype(np.float32)  # type: ignore[call-overload]
        for image, at in ((before, points), (now, moved))
    )
    a, b = a - a.mean(axis=1, keepdims=True), b - b.mean(axis=1, keepdims=True)
    return (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1) + 1)
