"""The training loop: averaged weights, rounds of mining, and resumption."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader

from aerial_track_range.common.errors import InputError
from aerial_track_range.training.batches import Batches
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.descent import Descent, Schedule
from aerial_track_range.training.hardware import Hardware
from aerial_track_range.training.loss import losses
from aerial_track_range.training.mining import mine
from aerial_track_range.training.network import Network, as_blocks
from aerial_track_range.training.rehearsal import Rehearsal

_SAVE_EVERY = 250
# Mining then takes about a twentieth of the time.
_MINE_EVERY = 1500
_MOST_WORKERS = 8

_log = logging.getLogger(__name__)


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
    hardware = Hardware.best()
    device = hardware.device
    network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if rehearsal:
        rehearsal.teacher.to(device)
    average = AveragedModel(network, avg_fn=_recent_mean, use_buffers=True)
    descent = Descent(network, hardware, schedule)
    parts: dict[str, Any] = {"network": network, "average": average, **descent.optimisers}
    done = _resume(checkpoint, source, parts) if checkpoint.exists() else 0
    _log.info("training on the %s from step %d to %d", device.type.upper(), done, schedule.steps)

    recent = []
    for step, batch in _batches(source, network, hardware, schedule, done):
        images, taught, *wanted = (part.to(device) for part in batch)
        blocks = as_blocks(images)
        with hardware.autocast():
            outputs = network(blocks)
            forgetting = rehearsal.cost(blocks, outputs, taught) if rehearsal else 0
        cost = losses(outputs, wanted)
        descent.step(cost.sum() + forgetting, step)
        if step % 4 == 1:
            average.update_parameters(network)
        recent.append(cost.detach().cpu().numpy())
        if step % _SAVE_EVERY == 0 or step == schedule.steps:
            unfinished = checkpoint.with_suffix(".partial")
            states = {name: part.state_dict() for name, part in parts.items()}
            states["false_boxes"] = {path: b.tolist() for path, b in source.false_boxes.items()}
            torch.save({"step": step, "classes": network.names, **states}, unfinished)
            unfinished.replace(checkpoint)
            _log.info("step %d: centre %.3f, box %.3f, class %.3f", step, *np.mean(recent, 0))
            recent.clear()
    assert isinstance(average.module, Network)
    return average.module.cpu().eval()


def _batches(
    source: CropSource, network: Network, hardware: Hardware, schedule: Schedule, done: int
) -> Iterator[tuple[int, list[torch.Tensor]]]:
    """The steps that are left, in rounds. Each round starts by mining the network's false boxes."""
    # On a CPU, drawing a batch costs a fifth of a step, which is not worth a process's memory.
    workers = min((os.cpu_count() or 1) - 1, _MOST_WORKERS) if hardware.device.type != "cpu" else 0
    for start in range(done - done % _MINE_EVERY, schedule.steps, _MINE_EVERY):
        if start >= done:
            mine(network, source, hardware, np.random.default_rng(start))
        steps = range(max(start, done) + 1, min(start + _MINE_EVERY, schedule.steps) + 1)
        loader = DataLoader(
            Batches(source, schedule.batch, schedule.steps),
            None,
            sampler=steps,
            num_workers=workers,
        )
        yield from zip(steps, loader, strict=True)


def _resume(checkpoint: Path, source: CropSource, parts: dict[str, Any]) -> int:
    saved, names = torch.load(checkpoint, map_location="cpu"), source.names
    if saved.get("classes") != names:
        raise InputError(
            f"{checkpoint} is of a training with other classes than {', '.join(names)}. "
            "Give another --out."
        )
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    source.false_boxes = {path: np.array(b) for path, b in saved.get("false_boxes", {}).items()}
    return int(saved["step"])
