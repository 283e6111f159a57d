"""How an object looks, as a unit vector: two are as far apart as 1 less their dot product."""

from typing import Protocol

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.common.images import cut_out
from aerial_track_range.detection.onnx_model import OnnxModel
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.geometry.rotations import unit

# The crop's side in pixels, and its reach in sizes of the box.
_SIDE, _SURROUND = 24, 1.5
_X, _Y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-_SURROUND, _SURROUND, _SIDE)] * 2))
_MIDDLE = (1.1 - _X**2 - _Y**2).clip(0).astype(np.float32)
_RING = (np.maximum(abs(_X), abs(_Y)) > 1.1).astype(np.float32)
_LOWER = (0.5 + 1.5 * _Y).clip(0, 1).astype(np.float32)
_HALVES = np.stack([1 - _LOWER, _LOWER])
_QUARTERS = np.vstack([_HALVES * (_X < 0), _HALVES * (_X > 0)]) * _MIDDLE
_DIRECTIONS = 6
# Edges change with the pose, so colour counts for more.
_GRADIENT_SHARE = 0.15
_IMAGENET_MEAN, _IMAGENET_SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
_USUAL_INPUT = (128, 256)


class Appearance(Protocol):
    def describe(self, image: Image, boxes: Floats) -> Floats:
        """A row for each of one or more boxes."""


def _soft_bins(knots: list[int]) -> Floats:
    """For each byte, its share in each bin."""
    return np.stack([np.interp(np.arange(256), knots, row) for row in np.eye(len(knots))], axis=1)


_LIGHTNESS = _soft_bins([25, 90, 160, 230]).astype(np.float32)
_CHROMA = _soft_bins([93, 116, 128, 140, 163]).astype(np.float32)


class Histograms:
    """Lab colours of the upper and lower half, and the directions of edges in each quarter.

    Colours that also surround the box count for little, so the look survives a change of ground.
    """

    def describe(self, image: Image, boxes: Floats) -> Floats:
        around = box_math.from_centres(box_math.centres(boxes), box_math.sizes(boxes) * _SURROUND)
        crops = np.vstack([cut_out(image, box, (_SIDE, _SIDE)) for box in around])
        lab: Floats = cv2.cvtColor(crops, cv2.COLOR_BGR2Lab)
        light, a, b = np.moveaxis(lab.reshape(len(boxes), -1, 3), -1, 0)
        bins = np.einsum("npi,npj->npij", _CHROMA[a], _CHROMA[b]).reshape(*a.shape, 1, -1)
        bins = (_LIGHTNESS[light][..., None] * bins).reshape(*a.shape, -1)
        inner, outer = (weight @ bins / weight.sum() for weight in (_MIDDLE, _RING))
        own = (bins @ (inner / (inner + outer + 1e-6))[..., None])[..., 0]
        colours = (_HALVES * (_MIDDLE * own**3)[:, None]) @ bins

        x, y = (cv2.Sobel(lab[..., 0], cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        strength, angle = (each.reshape(*a.shape, 1) for each in cv2.cartToPolar(x, y))
        sectors = np.pi * np.arange(_DIRECTIONS, dtype=np.float32) / _DIRECTIONS
        edges = _QUARTERS @ (strength * np.cos(angle - sectors) ** 8 + 1)
        parts = ((colours, 1 - _GRADIENT_SHARE), (edges, _GRADIENT_SHARE))
        return np.hstack([unit(np.sqrt(p.reshape(len(boxes), -1))) * s**0.5 for p, s in parts])


class Embedding:
    """An ONNX network, such as OSNet, from one RGB crop with ImageNet's scaling to one vector."""

    def __init__(self, model: OnnxModel) -> None:
        self._model = model
        self._name, given = next(iter(model.inputs.items()))
        lengths = zip(given.shape[:1:-1], _USUAL_INPUT, strict=False)
        width, height = [n if isinstance(n, int) else usual for n, usual in lengths] or _USUAL_INPUT
        self._size = width, height
        outputs = model.probe(self._feed(np.zeros((height, width, 3), np.uint8)))
        if next(iter(outputs.values())).squeeze().ndim != 1:
            raise model.refusal("does not give one vector for a crop")

    def describe(self, image: Image, boxes: Floats) -> Floats:
        outputs = (self._model.run(self._feed(cut_out(image, box, self._size))) for box in boxes)
        return unit(np.array([next(iter(each.values())).ravel() for each in outputs], float))

    def _feed(self, crop: Image) -> dict[str, Floats]:
        scaled = (crop[..., ::-1] / 255 - _IMAGENET_MEAN) / _IMAGENET_SPREAD
        return {self._name: scaled.transpose(2, 0, 1)[None].astype(np.float32)}
