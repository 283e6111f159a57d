"""Square patches around boxes, cut from the image at its full resolution."""

import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.images import cut_out
from aerial_track_range.geometry import boxes as box_math

# A patch's side over its box's longer side. A shadow or a road beside the box is evidence.
_CONTEXT = 1.8


def patches(image: Image, boxes: Floats, side_px: int) -> Image:
    """Boxes by rows by columns by 3."""
    spans = _CONTEXT * box_math.sizes(boxes).max(axis=1, keepdims=True)
    squares = box_math.from_centres(box_math.centres(boxes), spans)
    cut = [cut_out(image, square, (side_px, side_px)) for square in squares]
    return np.array(cut, np.uint8).reshape(-1, side_px, side_px, 3)
