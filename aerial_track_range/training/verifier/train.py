"""From a trained detector to its verifier."""

import logging
from pathlib import Path

import cv2
import numpy as np
import torch

from aerial_track_range.detection.second_look import SIDE_PX
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.descent import Schedule
from aerial_track_range.training.export import export_verifier
from aerial_track_range.training.hardware import Hardware
from aerial_track_range.training.network import Network
from aerial_track_range.training.verifier.candidates import gather
from aerial_track_range.training.verifier.fit import fit, hints
from aerial_track_range.training.verifier.network import Verifier

# A gentle pace keeps what ImageNet taught. Each patch is seen about once: a verifier that had seen
# them three times did worse on other flights.
_BATCH, _PACE = 96, 0.2
_MOST_PATCHES = 400_000  # 3.8 GB
_CALIBRATION_PATCHES = 512

_log = logging.getLogger(__name__)


def train_verifier(detector: Network, source: CropSource, path: Path, steps: int) -> None:
    hardware, count = Hardware.best(), min(steps * _BATCH, _MOST_PATCHES)
    _log.info("gathering %d of the detector's boxes for its verifier", count)
    found = gather(detector, source, count, hardware)
    torch.manual_seed(0)
    verifier = Verifier(detector.names)
    verifier.load_imagenet()
    fit(verifier, found, hints(found.patches), Schedule(steps, _BATCH, _PACE), hardware)
    samples = [cv2.resize(each, (SIDE_PX,) * 2) for each in found.patches[:_CALIBRATION_PATCHES]]
    export_verifier(verifier, np.array(samples), path)
