"""Runs a detection network in ONNX Runtime."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from aerial_track_range.arrays import Image
from aerial_track_range.detection import centre_head
from aerial_track_range.detection.detections import Detections
from aerial_track_range.errors import InputError
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.images import shrunk
from aerial_track_range.settings import Settings

BUNDLED_MODEL = Path(__file__).with_name("aerial.onnx")
_SIZE_MULTIPLE_PX = 32
_PADDING_GREY = (114, 114, 114)


class Detector:
    """Finds people and vehicles in BGR images of any size."""

    def __init__(self, settings: Settings) -> None:
        self.model = Path(settings.model) if settings.model else BUNDLED_MODEL
        self._side_px, self._min_score = settings.detector_side_px, settings.min_score
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = settings.detector_threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                self.model, options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{self.model} cannot be opened as an ONNX model: {error}") from error
        outputs = {output.name: output.shape for output in self._session.get_outputs()}
        metadata = self._session.get_modelmeta().custom_metadata_map
        if list(outputs) != centre_head.OUTPUTS or "classes" not in metadata:
            raise InputError(f"{self.model} was not made by `train`: its outputs are {outputs}.")
        self._names = np.array(json.loads(metadata["classes"]))

    def detect(self, image: Image) -> Detections:
        small = shrunk(image, self._side_px)
        maps = self._session.run(None, {"image": network_input(small)})
        centres, shapes, kinds = (np.asarray(batch)[0] for batch in maps)
        found = centre_head.decode(centres, shapes, kinds, self._names, self._min_score)
        height, width = image.shape[:2]
        scale = np.tile((width / small.shape[1], height / small.shape[0]), 2)
        found = replace(found, boxes=box_math.clipped(found.boxes * scale, width, height))
        return found[box_math.sizes(found.boxes).min(axis=1) >= 1]


def network_input(image: Image) -> Image:
    """A batch of one, padded below and to the right to a size that the network can halve."""
    below, right = (-length % _SIZE_MULTIPLE_PX for length in image.shape[:2])
    padded = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=_PADDING_GREY)
    return np.asarray(padded, np.uint8)[None]
