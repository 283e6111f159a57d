"""What moves on the ground: dense optical flow, once the camera's own motion is taken out."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats
from aerial_track_range.landing.exposure import match_exposure
from aerial_track_range.landing.window import extent

_WINDOW, _SURROUND = (5, 5), (9, 9)
_LEAST_FLOW_PX, _SIGMAS = 0.3, 6.0
_LEAST_AREA_PX = 30
_BORDER_PX = 4


def robust_spread(values: Floats) -> tuple[float, float]:
    """The median of a sample of an image, and the sigma that its MAD stands for."""
    sample = values[::5, ::5].ravel()
    middle = len(sample) // 2
    median = np.partition(sample, middle)[middle]
    return float(median), float(1.4826 * np.partition(abs(sample - median), middle)[middle])


def area_opening(mask: Bools, least_px: int) -> Bools:
    """Changes the mask in place."""
    if (part := mask[extent(mask)]).size:
        labels = np.asarray(cv2.connectedComponents(part.astype(np.uint8))[1], np.int32)[part]
        part[part] = np.bincount(labels)[labels] >= least_px
    return mask


def moving_mask(before: Floats, now: Floats, now_from_before: Floats) -> Bools:
    """Both are slightly blurred grey images. The flow is Lucas and Kanade's, at every pixel."""
    size = now.shape[::-1]
    warped: Floats = cv2.warpPerspective(before, now_from_before, size)
    seen = np.zeros(now.shape, np.uint8)
    corners = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * 2 - 1) * (
        np.divide(size, 2) - _BORDER_PX
    )
    outline = cv2.perspectiveTransform(corners[None] + np.divide(size, 2), now_from_before)
    cv2.fillConvexPoly(seen, outline.round().astype(np.int32), (1,))
    change = now - match_exposure(warped[..., None], now[..., None], seen.view(bool))[..., 0]
    change *= seen
    between = cv2.scaleAdd(change, -0.5, now)
    change -= cv2.blur(change, _SURROUND)  # what the exposure's fit left
    x, y = (cv2.Sobel(between, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    xx, xy, yy, xt, yt = (
        cv2.blur(a * b, _WINDOW) for a, b in ((x, x), (x, y), (y, y), (x, change), (y, change))
    )
    # Without this, noise would read as flow where there is little texture, and so would the
    # ringing beside a sharp edge.
    damping = 3 * robust_spread(change)[1] ** 2 + 1 + 0.03 * cv2.dilate(xx + yy, np.ones(_WINDOW))
    xx, yy = xx + damping, yy + damping
    flow_px = cv2.magnitude(yy * xt - xy * yt, xx * yt - xy * xt) / (xx * yy - xy * xy)
    median, sigma = robust_spread(flow_px)
    moving = (flow_px > max(_LEAST_FLOW_PX, median + _SIGMAS * sigma)) & seen.view(bool)
    return area_opening(moving, _LEAST_AREA_PX)
