"""What moves on the ground: dense optical flow, once the camera's own motion is taken out."""

import cv2
import numpy as np

from aerial_track_range.arrays import Bools, Floats

_WINDOW, _SURROUND = (5, 5), (21, 21)
_LEAST_FLOW_PX, _SIGMAS = 0.3, 6.0
_LEAST_AREA_PX = 14
_BORDER_PX = 4


def robust_spread(values: Floats) -> tuple[float, float]:
    """The median of a sample of an image, and the sigma that its MAD stands for."""
    sample = values[::5, ::5].ravel()
    middle = len(sample) // 2
    median = np.partition(sample, middle)[middle]
    return float(median), float(1.4826 * np.partition(abs(sample - median), middle)[middle])


def without_specks(mask: Bools, least_px: int) -> Bools:
    """Changes the mask in place."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    if width:
        part = mask[y : y + height, x : x + width]
        count, labels = cv2.connectedComponents(part.astype(np.uint8))
        part[part] = (np.bincount(labels[part], minlength=count) >= least_px)[labels[part]]
    return mask


def detail_of(grey: Floats) -> Floats:
    """Less the local mean, and smoothed: what is left does not change with exposure but in gain."""
    return cv2.subtract(cv2.GaussianBlur(grey, (3, 3), 0), cv2.blur(grey, _SURROUND))


def moving_mask(before: Floats, now: Floats, now_from_before: Floats) -> Bools:
    """Both are `detail_of` an image. The flow is Lucas and Kanade's, at every pixel."""
    size = now.shape[::-1]
    warped: Floats = cv2.warpPerspective(before, now_from_before, size)
    seen = np.zeros(now.shape, np.uint8)
    corners = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * 2 - 1) * (
        np.divide(size, 2) - _BORDER_PX
    )
    outline = cv2.perspectiveTransform(corners[None] + np.divide(size, 2), now_from_before)
    cv2.fillConvexPoly(seen, outline.round().astype(np.int32), (1,))
    gain = cv2.norm(now, cv2.NORM_L1, seen) / max(cv2.norm(warped, cv2.NORM_L1, seen), 1e-6)
    change = cv2.scaleAdd(warped, -gain, now)
    x, y = (
        cv2.Sobel(now - change / 2, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))
    )
    xx, xy, yy, xt, yt = (
        cv2.blur(a * b, _WINDOW) for a, b in ((x, x), (x, y), (y, y), (x, change), (y, change))
    )
    # Without this, noise would read as flow wherever there is little texture.
    damping = 3 * robust_spread(change)[1] ** 2 + 1
    xx += damping
    yy += damping
    flow_px = cv2.magnitude(yy * xt - xy * yt, xx * yt - xy * xt) / (xx * yy - xy * xy)
    median, sigma = robust_spread(flow_px)
    moving = (flow_px > max(_LEAST_FLOW_PX, median + _SIGMAS * sigma)) & seen.view(bool)
    return without_specks(moving, _LEAST_AREA_PX)
