"""The training loop: a linear schedule, averaged weights, and resumption."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader

from aerial_track_range.errors import InputError
from aerial_track_range.training.batches import Batches
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.loss import losses
from aerial_track_range.training.muon import Muon
from aerial_track_range.training.network import Network, as_blocks
from aerial_track_range.training.rehearsal import Rehearsal

_MUON_RATE, _ADAM_RATE = 0.01, 3e-3
_WARM_UP_STEPS = 100
_SAVE_EVERY = 250
_MOST_WORKERS = 8

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    """`pace` scales the learning rate: fine-tuning goes gently, so that less is forgotten."""

    steps: int
    batch: int = 16
    pace: float = 1.0


def _recent_mean(
    mean: torch.Tensor, value: torch.Tensor, count: torch.Tensor | int
) -> torch.Tensor:
    """Over the last tenth of a short run, and about 200 steps of a long one."""
    return mean + (value - mean) * max(0.02, 10 / (10 + int(count)))


def fit(
    network: Network,
    source: CropSource,
    checkpoint: Path,
    schedule: Schedule,
    rehearsal: Rehearsal | None = None,
) -> Network:
    """Train to the last step, going on from `checkpoint` where it exists; give the averaged net."""
    on_gpu = torch.cuda.is_available()
    device = torch.device("cuda" if on_gpu else "cpu")
    # Where the processor lacks bfloat16, PyTorch emulates it slowly.
    half_precision = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if on_gpu
        else torch.cpu._is_avx512_bf16_supported()
    )
    network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if rehearsal:
        rehearsal.teacher.to(device)
    average = AveragedModel(network, avg_fn=_recent_mean, use_buffers=True)
    named = dict(network.named_parameters())
    filters = [named.pop(name) for name in list(named) if name.endswith(".0.weight")]
    muon = Muon(filters, torch.bfloat16 if half_precision else torch.float32)
    adam = torch.optim.Adam(named.values(), fused=True)
    parts: dict[str, Any] = {"network": network, "average": average, "muon": muon, "adam": adam}
    done = _resume(checkpoint, network.names, parts) if checkpoint.exists() else 0
    _log.info("training on the %s from step %d to %d", device.type.upper(), done, schedule.steps)

    steps = range(done + 1, schedule.steps + 1)
    # On a CPU, drawing a batch costs a fifth of a step, which is not worth a process's memory.
    workers = min((os.cpu_count() or 1) - 1, _MOST_WORKERS) if on_gpu else 0
    batches = DataLoader(Batches(source, schedule.batch), None, sampler=steps, num_workers=workers)
    recent = []
    for step, batch in zip(steps, batches, strict=True):
        images, taught, *wanted = (part.to(device) for part in batch)
        blocks = as_blocks(images)
        with torch.autocast(device.type, torch.bfloat16, enabled=half_precision):
            outputs = network(blocks)
            forgetting = rehearsal.cost(blocks, outputs, taught) if rehearsal else 0
        cost = losses(outputs, wanted)
        network.zero_grad()
        (cost.sum() + forgetting).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        share = schedule.pace * min(step / _WARM_UP_STEPS, 1 - (step - 1) / schedule.steps)
        for optimiser, peak in ((muon, _MUON_RATE), (adam, _ADAM_RATE)):
            optimiser.param_groups[0]["lr"] = peak * share
            optimiser.step()
        if step % 4 == 1:
            average.update_parameters(network)
        recent.append(cost.detach().cpu().numpy())
        if step % _SAVE_EVERY == 0 or step == schedule.steps:
            unfinished = checkpoint.with_suffix(".partial")
            states = {name: part.state_dict() for name, part in parts.items()}
            torch.save({"step": step, "classes": network.names, **states}, unfinished)
            unfinished.replace(checkpoint)
            _log.info("step %d: centre %.3f, box %.3f, class %.3f", step, *np.mean(recent, 0))
            recent.clear()
    assert isinstance(average.module, Network)
    return average.module.cpu().eval()


def _resume(checkpoint: Path, names: tuple[str, ...], parts: dict[str, Any]) -> int:
    saved = torch.load(checkpoint, map_location="cpu")
    if saved.get("classes") != names:
        raise InputError(
            f"{checkpoint} is of a training with other classes than {', '.join(names)}. "
            "Give another --out."
        )
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    return int(saved["step"])
