"""Runs the bundled model, or one made by `train`, on an image of any size."""

import json

import cv2
import numpy as np

from aerial_track_range.common.arrays import Image
from aerial_track_range.common.classes import group_numbers
from aerial_track_range.common.images import shrunk
from aerial_track_range.detection.centre_head import CentreHead
from aerial_track_range.detection.detections import Detections, nms
from aerial_track_range.detection.onnx_model import OnnxModel
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.settings import Settings

FORMAT = "2"
# At 796, a 16:9 image has 448 rows, and needs no padding below.
SIDE_PX = {"accurate": 1280, "realtime": 796}
_SIDE_WHEN_SKIPPING_PX = {"accurate": 1280, "realtime": 1120}
_TILE_SCALE = {"accurate": 0.6, "realtime": 0.0}
_MOST_ENLARGED = 1.25
_SIZE_MULTIPLE_PX = 32
PADDING_GREY = (114, 114, 114)
# The network knows objects up to about 200 px. Larger ones are sought in a coarse copy.
_COARSE, _LARGE_PX = 4, 130
_SURE_SCORE = 0.4


def network_scale(longest_px: int, side: int) -> float:
    """Small images, such as thermal ones, are enlarged: their people are a few pixels wide."""
    return min(side / longest_px, _MOST_ENLARGED)


def side_px(settings: Settings, skipping: bool) -> int:
    """Small objects gain more from a large input than from frequent searches."""
    sides = _SIDE_WHEN_SKIPPING_PX if skipping and settings.search_gap_s else SIDE_PX
    return settings.detector_side_px or sides[settings.preset]


def seen_scale(size: tuple[int, int], settings: Settings) -> float:
    """The finest scale, up to 1, at which a frame of this size is sure to be searched."""
    tiled = _TILE_SCALE[settings.preset] if settings.tile_scale is None else settings.tile_scale
    return min(max(side_px(settings, skipping=False) / max(size), tiled), 1)


def padded(image: Image) -> Image:
    """Grown below and to the right, to sides that the network can halve again and again."""
    below, right = (-length % _SIZE_MULTIPLE_PX for length in image.shape[:2])
    grown = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=PADDING_GREY)
    return np.asarray(grown, np.uint8)


class OwnNetwork:
    def __init__(self, model: OnnxModel, settings: Settings, skipping: bool) -> None:
        if (found := model.metadata.get("format")) != FORMAT:
            raise model.refusal(f"is of model format {found}, and this version reads {FORMAT}")
        self.names = np.array(json.loads(model.metadata["classes"]))
        self._model, self._head = model, CentreHead(self.names)
        self._side_px = side_px(settings, skipping)
        self.input_px = (self._side_px, self._side_px)
        self.tile_scale = _TILE_SCALE[settings.preset]

    def find(self, image: Image, min_score: float, scale: float | None = None) -> Detections:
        """Without a `scale`, the image is fitted to the input's size."""
        size = np.array(image.shape[1::-1])
        scale = scale or network_scale(max(size), self._side_px)
        fine = (
            np.asarray(cv2.resize(image, None, fx=scale, fy=scale), np.uint8)
            if scale > 1 and min(size) > 1
            else shrunk(image, max(round(max(size) * scale), 1))
        )
        fine_size = np.array(fine.shape[1::-1])
        found = self._run(fine, min_score)
        if max(fine_size) > _LARGE_PX:
            coarse = shrunk(fine, max(fine_size) // _COARSE)
            large = self._run(coarse, min_score).placed(fine_size / coarse.shape[1::-1])
            found = _with_large(found, large[box_math.sizes(large.boxes).max(axis=1) > _LARGE_PX])
        return found.placed(size / fine_size)

    def _run(self, image: Image, min_score: float) -> Detections:
        maps = self._model.run({"image": padded(image)[None]})
        return self._head.decode(maps["centres"], maps["shapes"], maps["kinds"], min_score)


def _with_large(fine: Detections, large: Detections) -> Detections:
    """The fine view takes parts of a large object for objects; those give way to the whole."""
    if not len(large):
        return fine
    both = fine.joined(large)
    groups = group_numbers(both.classes)
    inside = box_math.shared_area(both.boxes[:, None], large.boxes) > 0.8 * box_math.areas(
        both.boxes[:, None]
    )
    weaker = large.scores > np.maximum(both.scores[:, None], _SURE_SCORE)
    part = (inside & weaker & (groups[:, None] == groups[len(fine) :])).any(axis=1)
    # Only large boxes can repeat one another across the two views.
    big = box_math.sizes(both.boxes).max(axis=1) > _LARGE_PX / 2
    rows = np.flatnonzero(big & ~part)
    kept = ~big & ~part
    kept[rows[nms(both.boxes[rows], both.scores[rows], groups[rows], 0.55)]] = True
    return both[kept]
