"""Decodes the images in a bag."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError, message_to_cvimage
from rosbags.image.image import to_cvtype

from aerial_track_range.arrays import Image
from aerial_track_range.errors import InputError
from aerial_track_range.images import as_bgr_bytes, decoded, wanted_encoding


def bag_image(message: Any) -> Image:
    if hasattr(message, "format"):
        return decoded(message.data)
    try:
        # rosbags-image takes rows to be unpadded.
        depth, _, _, channels = to_cvtype(message.encoding)
        rows = message.data.reshape(message.height, -1)[:, : message.width * channels * depth // 8]
        tight = replace(message, data=np.ascontiguousarray(rows).ravel())
        return as_bgr_bytes(message_to_cvimage(tight, wanted_encoding(message.encoding)))
    except (ImageError, cv2.error, ValueError, TypeError) as error:
        raise InputError(f"its {message.encoding} data do not make an image ({error})") from error
