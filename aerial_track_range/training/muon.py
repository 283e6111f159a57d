"""Muon (Jordan et al., 2024) for convolutions that are followed by batch norm.

Each step is the momentum with its singular values pushed toward 1. Batch norm makes a filter's
length irrelevant, so it is held fixed and the learning rate is the angle turned in a step.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):
    def __init__(self, filters: Iterable[Tensor], precision: torch.dtype) -> None:
        super().__init__(filters, {"lr": 0.0})
        self._precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = weight.grad.lerp(momentum, _MOMENTUM).flatten(1).to(self._precision)
                weight.mul_(len(weight) ** 0.5 / weight.norm())
                weight.add_(_orthogonal(direction).view(weight.shape), alpha=-group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """By Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=_QUINTIC[1], alpha=_QUINTIC[2])
        matrix = torch.addmm(matrix, polynomial, matrix, beta=_QUINTIC[0])
    return matrix
