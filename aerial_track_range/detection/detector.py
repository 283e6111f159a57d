"""Finds objects in a frame with any model, in tiles where the frame is large."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aerial_track_range.common.arrays import Image
from aerial_track_range.common.classes import IGNORED, group_of, groups_of, our_name
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.threads import spare_cores
from aerial_track_range.detection import centre_head
from aerial_track_range.detection.detections import MOST_BOXES, Detections
from aerial_track_range.detection.foreign_network import ForeignNetwork
from aerial_track_range.detection.model_files import model_file
from aerial_track_range.detection.onnx_model import GPU_PROVIDERS, OnnxModel, providers
from aerial_track_range.detection.own_network import OwnNetwork
from aerial_track_range.detection.second_look import WORTH_A_LOOK, SecondLook, verifier_of
from aerial_track_range.detection.tiles import merged, tiles
from aerial_track_range.detection.verdict_memory import VerdictMemory
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.settings import Settings

BUNDLED_MODEL = Path(__file__).with_name("aerial.onnx")


def float_twin(model: Path) -> Path:
    """Where the unquantised copy of one of our models lies. GPUs and fine-tuning use it."""
    return model.with_suffix(".float.onnx")


class Detector:
    """Takes BGR images of any size. `provider` names what ONNX Runtime runs the model on.

    `skipping` says that it will be given only some of a video's frames.
    """

    def __init__(self, settings: Settings, skipping: bool = False) -> None:
        path = model_file(settings.model) if settings.model else BUNDLED_MODEL
        if providers(settings.accelerate)[0] in GPU_PROVIDERS and float_twin(path).exists():
            path = float_twin(path)
        threads = settings.detector_threads or spare_cores()
        model = OnnxModel(path, threads, settings.accelerate)
        own = list(model.outputs) == centre_head.OUTPUTS and "classes" in model.metadata
        self._network = (
            OwnNetwork(model, settings, skipping) if own else ForeignNetwork(model, settings)
        )
        self._looks = None
        if own and verifier_of(path).exists():
            verifier = OnnxModel(verifier_of(path), threads, accelerate=False)
            self._looks = VerdictMemory(SecondLook(verifier, self._network.names))
        self.provider, self.min_score = model.provider, settings.min_score
        known = [
            name for name in dict.fromkeys(self._network.names.tolist()) if name not in IGNORED
        ]
        self.classes = [our_name(name) for name in settings.classes] or known
        if unknown := set(self.classes).difference(known):
            raise InputError(f"The model has no class {min(unknown)}, only {', '.join(known)}.")
        groups = groups_of(self.classes)
        self._of_wanted_groups = [name for name in known if group_of(name) in groups]
        self._tile_scale = (
            self._network.tile_scale if settings.tile_scale is None else settings.tile_scale
        )

    def of(self, frame: Frame) -> Detections:
        """As `detect`. The frames of a video, given in order, share their second looks."""
        return self._found(frame.image, None if frame.name else frame.stamp_ns)

    def detect(self, image: Image) -> Detections:
        """Best first."""
        return self._found(image, None)

    def _found(self, image: Image, stamp_ns: int | None) -> Detections:
        found = self._candidates(image)
        if self._looks:  # a look may change a box's class, but never its group
            wanted = np.isin(found.classes, self._of_wanted_groups)
            found = self._looks.judged(image, stamp_ns, found[wanted])
        rows = np.flatnonzero(
            (found.scores >= self.min_score) & np.isin(found.classes, self.classes)
        )
        return found[rows[np.argsort(-found.scores[rows], kind="stable")[:MOST_BOXES]]]

    def _candidates(self, image: Image) -> Detections:
        height, width = image.shape[:2]
        least = min(self.min_score, WORTH_A_LOOK) if self._looks else self.min_score
        found = self._network.find(image, least)
        if self._tile_scale:
            parts = tiles((width, height), np.array(self._network.input_px) / self._tile_scale)
            if len(parts) > 1:
                in_parts = (
                    self._network.find(image[y1:y2, x1:x2], least, self._tile_scale).placed(
                        (1, 1), (x1, y1)
                    )
                    for x1, y1, x2, y2 in parts
                )
                found = merged(np.vstack([(0, 0, width, height), parts]), [found, *in_parts])
        found = replace(found, boxes=box_math.clipped(found.boxes, width, height))
        return found[box_math.sizes(found.boxes).min(axis=1) >= 1]
