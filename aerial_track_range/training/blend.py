"""Weight-space ensembling (Wortsman et al., 2022): a mean of the weights before and after training.

It restores some of what fine-tuning forgot, and costs nothing at run time.
"""

import torch
from torch.optim.swa_utils import update_bn

from aerial_track_range.common.classes import groups_of
from aerial_track_range.detection.centre_head import PLACES
from aerial_track_range.training.batches import Batches
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.network import Network, as_blocks

_BATCHES, _BATCH = 24, 32


@torch.no_grad()
def blend(
    trained: Network, start: Network, known: tuple[str, ...], share: float, source: CropSource
) -> None:
    """Moves `trained` that share of the way back to `start`, which knew the `known` classes."""
    known_rows = {"centres": len(groups_of(known)) * PLACES**2, "kinds": len(known) * PLACES**2}
    for name, weights in trained.named_parameters():
        rows = slice(known_rows.get(name.split(".")[0]))
        weights[rows].lerp_(start.get_parameter(name)[rows], share)
    # Batch norm's statistics fit neither network now, so they are measured on closing crops.
    batches = Batches(source, _BATCH, steps=0)
    update_bn((as_blocks(batches[step + 1][0]) for step in range(_BATCHES)), trained)
