"""Keeps a fine-tuned network from forgetting the groups that its new data does not label."""

from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from aerial_track_range.common.classes import groups_of
from aerial_track_range.detection.centre_head import PLACES
from aerial_track_range.training.network import Network

_CLEAR_PEAK = 0.25


class Rehearsal:
    """For those groups, the target is what the starting network says of the same crop."""

    def __init__(self, network: Network, known: tuple[str, ...]) -> None:
        self.teacher = deepcopy(network).eval()
        self._groups, self._classes = len(groups_of(known)), len(known)

    def cost(self, blocks: Tensor, outputs: tuple[Tensor, ...], taught: Tensor) -> Tensor:
        """`taught` marks, for each crop, the groups that have labels."""
        with torch.no_grad():
            before = [functional.pixel_shuffle(maps, PLACES) for maps in self.teacher(blocks)]
        now = [functional.pixel_shuffle(maps, PLACES) for maps in outputs]
        unlabelled = ~taught[:, : self._groups, None, None]
        heat, centres = before[0][:, : self._groups].sigmoid(), now[0][:, : self._groups]
        focal = functional.binary_cross_entropy_with_logits(centres, heat, reduction="none")
        focal = focal * (centres.sigmoid() - heat).square() * unlabelled
        peaks = ((heat > _CLEAR_PEAK) & unlabelled).any(1)
        shapes = (now[1] - before[1]).abs().mean(1)[peaks].sum()
        kinds = (now[2] - before[2])[:, : self._classes].abs().mean(1)[peaks].sum()
        return (2 * focal.sum() + shapes + 0.1 * kinds) / peaks.sum().clamp(min=60) * 3
