"""Decodes sensor_msgs Image and CompressedImage, for bags and for live nodes alike.

The encodings are those of sensor_msgs/image_encodings.hpp. cv_bridge and rosbags-image each
misread some of them, such as NV21 and rows padded to a length that is no multiple of a pixel.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from aerial_track_range.common.arrays import Image
from aerial_track_range.common.errors import InputError
from aerial_track_range.readers.formats.image_files import as_bgr_bytes, decoded, require_size

# A driver that passes on a device's buffer may round its length up to a page of memory.
_PAGE_BYTES = 4096
# What image sensors deliver. The message does not say how many of its 16 bits are in use.
_SENSOR_BITS = (8, 10, 12, 14, 16)


class _Packed(NamedTuple):
    """Whole pixels side by side. `to_bgr` is OpenCV's conversion, where one is needed."""

    channels: int
    bits: int
    to_bgr: int | None = None


_COLOURS = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # OpenCV names a Bayer pattern by its second row, from the second column on.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_PACKED = {
    **{
        f"{name}{bits}": _Packed(channels, bits, to_bgr)
        for name, (channels, to_bgr) in _COLOURS.items()
        for bits in (8, 16)
    },
    "8uc1": _Packed(1, 8),
    "8uc3": _Packed(3, 8),
    "8uc4": _Packed(4, 8, cv2.COLOR_BGRA2BGR),
    "16uc1": _Packed(1, 16),
    **dict.fromkeys(("yuv422", "uyvy"), _Packed(2, 8, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _Packed(2, 8, cv2.COLOR_YUV2BGR_YUY2)),
}
# A plane of luma and then one of chroma pairs: the rows of both, for each row of the image.
_PLANAR_ROWS = {"nv12": 1.5, "nv21": 1.5, "nv24": 3.0}


def image_of(message: Any) -> Image:
    """The BGR image, or an InputError that says why there is none."""
    if hasattr(message, "format"):
        return decoded(message.data)
    require_size((message.width, message.height), "it")
    encoding = message.encoding.lower()
    try:
        if encoding in _PLANAR_ROWS:
            return _planar(message, encoding)
        if encoding in _PACKED:
            return _packed(message, _PACKED[encoding])
    except cv2.error as error:  # such as an odd width, where two pixels share their colour
        raise _misfit(message) from error
    raise InputError(f"its encoding {message.encoding[:40]!r} is not one that can be read")


def _packed(message: Any, form: _Packed) -> Image:
    rows = _rows(message, message.width * form.channels * form.bits // 8)
    values: NDArray[Any] = np.ascontiguousarray(rows)
    if form.bits == 16:
        values = values.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16)
    if form.channels > 1:
        values = values.reshape(message.height, message.width, form.channels)
    if form.to_bgr is not None:
        values = cv2.cvtColor(values, form.to_bgr)
    if form.bits == 16 and values.ndim == 3:
        # Unlike a stretch, a shift by whole bits leaves the exposure steady from frame to frame.
        bits = next(bits for bits in _SENSOR_BITS if values.max() < 2**bits)
        values = (values >> (bits - 8)).astype(np.uint8)
    return as_bgr_bytes(values)


def _planar(message: Any, encoding: str) -> Image:
    height, width = message.height, message.width
    if encoding != "nv24":
        if height % 2:
            raise _misfit(message)
        to_bgr = cv2.COLOR_YUV2BGR_NV12 if encoding == "nv12" else cv2.COLOR_YUV2BGR_NV21
        rows = np.ascontiguousarray(_rows(message, width, _PLANAR_ROWS[encoding]))
        return np.asarray(cv2.cvtColor(rows, to_bgr), np.uint8)
    rows = _rows(message, width, _PLANAR_ROWS[encoding], padded=True)
    chroma = rows[height:].reshape(height, -1, 2)[:, :width]
    # OpenCV has no NV24, so each pixel is doubled into a YUYV pair, which has the same levels.
    luma = rows[:height, :width]
    pairs = np.dstack([luma, chroma[..., 0], luma, chroma[..., 1]]).reshape(height, -1, 2)
    return np.ascontiguousarray(cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUY2)[:, ::2], np.uint8)


def _rows(message: Any, row_bytes: int, per_row: float = 1.0, padded: bool = False) -> Image:
    """The stored rows, of which there are `per_row` for each row of the image."""
    data, count = np.frombuffer(message.data, np.uint8), round(message.height * per_row)
    step = message.step
    if len(data) == count * row_bytes:  # there is no room for padding, whatever `step` says
        step = row_bytes
    elif len(data) == step * message.height and count and len(data) % count == 0:
        step = len(data) // count  # some drivers count all planes in `step`
    spare = len(data) - count * step
    if not (count and 0 < row_bytes <= step and spare >= 0):
        raise _misfit(message)
    # Spare rows after a single plane do no harm. With two, the second could start anywhere.
    if spare >= _PAGE_BYTES and (per_row > 1 or spare % step):
        raise _misfit(message)
    return data[: count * step].reshape(count, step)[:, : step if padded else row_bytes]


def _misfit(message: Any) -> InputError:
    return InputError(
        f"its {len(message.data)} bytes do not make a {message.width}x{message.height} "
        f"{message.encoding} image with a step of {message.step}"
    )
