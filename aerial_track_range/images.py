"""The image conversions that the stages share."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as pillow

from aerial_track_range.arrays import Floats, Image
from aerial_track_range.errors import InputError

MOST_PIXELS, LONGEST_SIDE_PX = 150_000_000, 20_000
_JPEG_END = b"\xff\xd9"
_UNREADABLE = (OSError, ValueError, cv2.error, pillow.DecompressionBombError)


def require_size(size: tuple[int, int], source: object) -> None:
    if size[0] * size[1] > MOST_PIXELS or max(size) > LONGEST_SIDE_PX:
        raise InputError(
            f"{source} is {size[0]}x{size[1]}. The limit is {MOST_PIXELS // 10**6} megapixels, "
            f"and {LONGEST_SIDE_PX} pixels a side."
        )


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


def as_bgr_bytes(image: NDArray[Any]) -> Image:
    """A 16-bit thermal image uses a sliver of its range, so it is stretched to fill a byte."""
    if image.dtype != np.uint8:
        low, high = np.percentile(image[::4, ::4], (0.05, 99.95))
        image = (
            ((image.astype(np.float32) - low) * (255 / max(high - low, 1)))
            .clip(0, 255)
            .astype(np.uint8)
        )
    return np.asarray(
        cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image, np.uint8
    )


def decoded(compressed: Any) -> Image:
    """The BGR image in the bytes of a JPEG or PNG."""
    data, image = bytes(compressed), None
    # The header is read first, since a small file can claim any size.
    with suppress(*_UNREADABLE), pillow.open(io.BytesIO(data)) as header:
        require_size(header.size, "it")
        # Some versions of OpenCV fill the rest of a JPEG that is cut short with grey.
        if header.format != "JPEG" or _JPEG_END in data:
            flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
            image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise InputError("its data are not a whole JPEG or PNG")
    return as_bgr_bytes(image)


def read_image(path: Path) -> Image:
    """Upright by its EXIF tag, as an editor shows it."""
    try:
        return decoded(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path} cannot be read: {error}.") from error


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
