"""Each training step's batch, drawn from the step's number so that a resumed run is the same."""

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from aerial_track_range.training.crops import PLAIN, USUAL, CropSource
from aerial_track_range.training.loss import targets

# In the closing part of a training most crops are plain, so that boxes and batch norm settle on
# images as they really are (Ge et al., 2021). The others keep what augmentation has taught.
_CLOSING, _PLAIN_SHARE, _CLOSING_PLAIN_SHARE = 0.2, 0.2, 0.65


class Batches(Dataset[list[Tensor]]):
    """The images, the groups that each teaches, then what `losses` wants."""

    def __init__(self, source: CropSource, size: int, steps: float = np.inf) -> None:
        self._source, self._size, self._steps = source, size, steps

    def __getitem__(self, step: int) -> list[Tensor]:
        rng = np.random.default_rng(step)
        closing = step > (1 - _CLOSING) * self._steps
        plain = rng.random(self._size) < (_CLOSING_PLAIN_SHARE if closing else _PLAIN_SHARE)
        crops = (self._source.draw(rng, PLAIN if each else USUAL) for each in plain)
        rows = [
            (crop.image, crop.taught, *targets(crop, self._source.group_of_kind)) for crop in crops
        ]
        return [torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)]
