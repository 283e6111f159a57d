"""Each training step's batch, drawn from the step's number so that a resumed run is the same."""

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.loss import targets


class Batches(Dataset[list[Tensor]]):
    """The images, the groups that each teaches, then what `losses` wants."""

    def __init__(self, source: CropSource, size: int) -> None:
        self._source, self._size = source, size

    def __getitem__(self, step: int) -> list[Tensor]:
        rng = np.random.default_rng(step)
        crops = (self._source.draw(rng) for _ in range(self._size))
        rows = [
            (crop.image, crop.taught, *targets(crop, self._source.group_of_kind)) for crop in crops
        ]
        return [torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)]
