"""Shows by its parallax that something is lower than 0.15 m.

This is plane plus parallax (Irani and Anandan, 1996). An earlier view is warped so that the ground
agrees with the present one. What is left, at a pixel p of height z, is a displacement z e, with

    e = ((p - n_then) / zoom - (p - n_now)) / h,

where h is the camera's height and the n are the pixels straight under it, then and now. A patch is
flat if the two views differ by far less than a lift of 0.15 m would make them differ. Noise and
misalignment only add to the difference, so they can fail a flat patch but not pass a high one.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.landing.exposure import match_exposure
from aerial_track_range.landing.registration import register
from aerial_track_range.landing.window import (
    GroundMap,
    Window,
    connected_components,
    dilate,
    zoom_of,
)
from aerial_track_range.motion.features import warp

HARMLESS_M = 0.15
# Of the squared difference that the lift would cause. It passes heights up to 0.1 m.
_PASSING_SHARE = 0.45
# The views are aligned to about a tenth of a cell, so a smaller lift proves nothing.
_LEAST_LIFT_CELLS = 0.25
# A view is kept after the aircraft has moved by this share of its height. Beyond the zoom, the
# views differ too much in sharpness.
_KEEP_EVERY, _MOST_KEPT, _MOST_ZOOM = 0.1, 6, 1.7
_PATCH_CELLS, _SURROUND_CELLS = (7, 7), 5


@dataclass(frozen=True)
class Height:
    """The camera's height over the zone, and the pixel straight under the camera."""

    metres: float
    nadir: Floats


class Parallax:
    def __init__(self) -> None:
        self._views: list[tuple[GroundMap, Floats]] = []

    def compensate_camera_motion(self, now_from_before: Floats) -> None:
        self._views = [(view.warped(now_from_before), nadir) for view, nadir in self._views]

    def remember(self, window: Window, nadir: Floats, focal_px: float) -> None:
        """Views are kept from before the height is known, since they do not depend on it."""
        views = [each for each in self._views if _zoom(each[0], window) < _MOST_ZOOM]
        if views:
            view, then = views[-1]
            moved = np.linalg.norm(warp(view.image_from_map, then) - nadir) / focal_px
            if moved + abs(np.log(_zoom(view, window))) < _KEEP_EVERY:
                self._views = views
                return
        kept = window.layer(), warp(window.from_image, nadir)
        self._views = [*views, kept][-_MOST_KEPT:]

    def flat(self, window: Window, doubtful: Bools, height: Height) -> Bools:
        """The parts of `doubtful` that are shown to be flat, along with the ground beside them."""
        flat = window.none()
        if not self._views:
            return flat
        view, nadir = self._views[0]
        then_from_now = np.linalg.inv(window.from_image @ view.image_from_map)
        zoom, below = 1 / zoom_of(then_from_now), warp(window.from_image, height.nadir)
        constant = below - warp(np.linalg.inv(then_from_now), nadir) / zoom
        right, down = (
            ((np.arange(length) * (1 / zoom - 1) + shift) * HARMLESS_M / height.metres)
            for length, shift in zip(window.size, constant, strict=True)
        )
        lift = np.hypot(right, down[:, None])
        if lift[doubtful].max() < _LEAST_LIFT_CELLS or (pair := _aligned(view, window)) is None:
            return flat
        then, now, seen = pair
        x, y = (cv2.Sobel(now, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
        lifted, misfit = (x * right + y * down[:, None]) ** 2, (now - then) ** 2
        local, allowed = (cv2.blur(each, _PATCH_CELLS) for each in (misfit, lifted))
        noise = float(np.median(local[::4, ::4]))
        # A box of the ground's own colour may stand beside its flat shadow, and must fail it.
        against = (local > 5 * noise + 1 + _PASSING_SHARE * allowed) | ~seen
        count, labels = connected_components(dilate(doubtful, _SURROUND_CELLS))

        def total(values: Floats, where: Bools) -> Floats:
            return np.bincount(labels[where], values[where], count)

        passed = total(misfit, doubtful) < _PASSING_SHARE * total(lifted, doubtful)
        passed &= total(lift < _LEAST_LIFT_CELLS, doubtful) + total(against, labels > 0) == 0
        return passed.take(labels)


def _zoom(view: GroundMap, window: Window) -> float:
    return zoom_of(window.from_image @ view.image_from_map)


def _aligned(view: GroundMap, window: Window) -> tuple[Floats, Floats, Bools] | None:
    """The earlier view in the present one's place and exposure, both equally sharp, and where the
    earlier one reaches. Motions chained over many frames drift, so it is aligned anew."""
    rough = view.resampled(window)
    seen = ~dilate(np.isnan(rough), 4)
    rough = np.where(np.isnan(rough), np.float32(cv2.mean(window.luma)[0]), rough)
    if (step := register(rough, window.luma, np.eye(3))) is None:
        return None
    matrix = step @ window.from_image @ view.image_from_map
    then = cv2.warpPerspective(
        view.values, matrix, window.size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    # A cell blurs as a Gaussian of about half its side, and the earlier cells are now larger.
    finer = 0.25 * max(zoom_of(matrix) ** 2 - 1, 0)
    then = cv2.GaussianBlur(then, (0, 0), 1)
    now = cv2.GaussianBlur(window.luma, (0, 0), (1 + finer) ** 0.5)
    return match_exposure(then[..., None], now[..., None], seen)[..., 0], now, seen
