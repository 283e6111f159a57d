"""Runs a YOLO or DETR export, feeding it as its own package would."""

from typing import Any

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image, Ints
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.identify import class_names, layout_name, literal
from aerial_track_range.detection.layouts import LAYOUTS
from aerial_track_range.detection.onnx_model import OnnxModel
from aerial_track_range.detection.own_network import PADDING_GREY
from aerial_track_range.geometry.boxes import around_turned
from aerial_track_range.settings import Settings

_SIZES_INPUT = "orig_target_sizes"
_THREE_OUTPUTS = ("boxes", "scores", "labels")
_USUAL_SIDE_PX = 640
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class ForeignNetwork:
    tile_scale = 0.0

    def __init__(self, model: OnnxModel, settings: Settings) -> None:
        self._model = model
        images = [each for name, each in model.inputs.items() if name != _SIZES_INPUT]
        if len(images) != 1 or len(images[0].shape) != 4 or images[0].type not in _TYPES:
            raise model.refusal("does not take one image of floats")
        self._input = images[0]
        size, self._stride_px = self._input.shape[:1:-1], 0
        if not all(isinstance(length, int) for length in size):
            self._stride_px = max(int(literal(model, "stride") or 0), 32)
            trained = np.broadcast_to(literal(model, "imgsz") or _USUAL_SIDE_PX, 2)[::-1]
            size = [settings.detector_side_px] * 2 if settings.detector_side_px else trained
            size = [length + -length % self._stride_px for length in size]
        self.input_px = int(size[0]), int(size[1])

        outputs = model.probe(self._feed(np.zeros((*self.input_px[::-1], 3), np.uint8)))
        shape = next(iter(outputs.values())).shape
        self._three = set(outputs) == set(_THREE_OUTPUTS) and _SIZES_INPUT in model.inputs
        if not self._three and len(shape) != 2:
            raise model.refusal("is not a detector of a known layout")
        self.names = np.array(class_names(model, settings.model_classes, shape))
        self._layout = LAYOUTS[
            "dfine"
            if self._three
            else layout_name(model, settings.model_layout, len(self.names), shape)
        ]

    def find(self, image: Image, min_score: float, scale: float | None = None) -> Detections:
        """Whatever `scale` is wanted, the image is fitted to the input, which costs the same."""
        fed, fitted, margin = self._fitted(image)
        rows = self._rows(self._model.run(self._feed(fed)))
        found = self._layout.decode(rows, np.array(fed.shape[1::-1]), min_score)
        if not np.isin(found.kinds, np.arange(len(self.names))).all():
            raise self._model.refusal(
                f"has more classes than the {len(self.names)} named", "See model_classes."
            )
        boxes, angles = around_turned(found.shapes.astype(float), found.angles)
        named = Detections(
            boxes,
            found.scores.astype(float).clip(0, 1),
            self.names[found.kinds],
            angles,
        )
        return named.placed(1 / fitted, -margin / fitted)

    def _fitted(self, image: Image) -> tuple[Image, Floats, Ints]:
        """The image stretched or letterboxed, its scale in x and y, and its left and top margin."""
        size = np.array(image.shape[1::-1])
        scale = np.array(self.input_px) / size
        if not self._layout.stretched:
            scale[:] = scale.min()
        inner = (size * scale).round().astype(int).clip(1)
        spare = self.input_px - inner
        spare = spare % self._stride_px if self._stride_px else spare
        (left, top), (right, bottom) = spare // 2, spare - spare // 2
        resized = cv2.resize(image, inner.tolist())
        fed = cv2.copyMakeBorder(
            resized, top, bottom, left, right, cv2.BORDER_CONSTANT, value=PADDING_GREY
        )
        return np.asarray(fed, np.uint8), inner / size, spare // 2

    def _feed(self, image: Image) -> dict[str, Any]:
        planes = cv2.dnn.blobFromImage(image, 1 / 255, swapRB=True)
        inputs: dict[str, Any] = {
            self._input.name: planes.astype(_TYPES[self._input.type], copy=False)
        }
        if _SIZES_INPUT in self._model.inputs:
            inputs[_SIZES_INPUT] = np.array([image.shape[1::-1]], np.int64)
        return inputs

    def _rows(self, outputs: dict[str, Floats]) -> Floats:
        if self._three:
            return np.column_stack([outputs[name] for name in _THREE_OUTPUTS])
        rows = next(iter(outputs.values()))
        return rows if rows.shape[1] == self._layout.columns(len(self.names)) else rows.T
