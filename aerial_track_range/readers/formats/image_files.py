"""JPEG and PNG images, of 8 or 16 bits."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as pillow

from aerial_track_range.common.arrays import Image
from aerial_track_range.common.errors import InputError

MOST_PIXELS, LONGEST_SIDE_PX = 150_000_000, 20_000
_JPEG_END = b"\xff\xd9"
_UNREADABLE = (OSError, ValueError, cv2.error, pillow.DecompressionBombError)


def require_size(size: tuple[int, int], source: object) -> None:
    if size[0] * size[1] > MOST_PIXELS or max(size) > LONGEST_SIDE_PX:
        raise InputError(
            f"{source} is {size[0]}x{size[1]}. The limit is {MOST_PIXELS // 10**6} megapixels, "
            f"and {LONGEST_SIDE_PX} pixels a side."
        )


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
