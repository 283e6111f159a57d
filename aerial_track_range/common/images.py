"""The image conversions that the stages share."""

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image


def shrunk(image: Image, longest_px: int) -> Image:
    """The image with no side longer than `longest_px`; a smaller one is returned as it is."""
    scale = longest_px / max(image.shape[:2])
    if scale >= 1:
        return image
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    # Halving is a fast mean of four pixels, and keeps the last step from aliasing.
    while image.shape[1] > 2.2 * size[0] and min(image.shape[:2]) > 1:
        image = np.asarray(cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)), np.uint8)
    return np.asarray(cv2.resize(image, size), np.uint8)


def grey(image: Image, longest_px: int) -> Image:
    return shrunk(np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8), longest_px)


def cut_out(image: Image, box: Floats, size: tuple[int, int]) -> Image:
    """The box resampled to a width and height. Beyond the image, its edge is repeated."""
    step = (box[2:] - box[:2]) / size
    # Sampling finer and then averaging keeps a large box from aliasing.
    fine = int(np.clip(np.ceil(step.max() / 1.5), 1, 4))
    step = step / fine
    source = np.column_stack([np.diag(step), box[:2] + step / 2 - 0.5])
    sampled = cv2.warpAffine(
        image,
        source,
        (size[0] * fine, size[1] * fine),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.resize(sampled, size, interpolation=cv2.INTER_AREA), np.uint8)
