"""Gradient descent: Muon for the filters and Adam for the rest, on a linear schedule."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from aerial_track_range.training.hardware import Hardware
from aerial_track_range.training.muon import Muon

_PEAK_RATES = {"muon": 0.01, "adam": 3e-3}
_WARM_UP_STEPS = 100
_LONGEST_GRADIENT = 5.0


@dataclass(frozen=True)
class Schedule:
    """`pace` scales the learning rate: fine-tuning goes gently, so that less is forgotten."""

    steps: int
    batch: int = 16
    pace: float = 1.0


class Descent:
    def __init__(self, network: nn.Module, hardware: Hardware, schedule: Schedule) -> None:
        self._network, self._schedule = network, schedule
        named = dict(network.named_parameters())
        filters = [named.pop(name) for name in list(named) if name.endswith(".0.weight")]
        self.optimisers: dict[str, torch.optim.Optimizer] = {
            "muon": Muon(filters, hardware.precision),
            "adam": torch.optim.Adam(named.values(), fused=True),
        }

    def step(self, cost: Tensor, step: int) -> None:
        """Steps count from 1."""
        self._network.zero_grad()
        cost.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._network.parameters(), _LONGEST_GRADIENT)
        share = min(step / _WARM_UP_STEPS, 1 - (step - 1) / self._schedule.steps)
        for name, optimiser in self.optimisers.items():
            optimiser.param_groups[0]["lr"] = _PEAK_RATES[name] * self._schedule.pace * share
            optimiser.step()
