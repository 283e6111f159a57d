"""The training loop: a linear schedule, averaged weights, and resumption."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel

from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.loss import losses, targets
from aerial_track_range.training.muon import Muon
from aerial_track_range.training.network import Network
from aerial_track_range.training.pretrained import load_backbone

_BATCH = 16
_MUON_RATE, _ADAM_RATE = 0.01, 3e-3
_WARM_UP_STEPS = 100
_SAVE_EVERY = 250

_log = logging.getLogger(__name__)


def _recent_mean(
    mean: torch.Tensor, value: torch.Tensor, count: torch.Tensor | int
) -> torch.Tensor:
    """Over the last tenth of a short run, and about 200 steps of a long one."""
    return mean + (value - mean) * max(0.02, 10 / (10 + int(count)))


def fit(source: CropSource, checkpoint: Path, steps: int, pretrained: bool = True) -> Network:
    """Train until `steps`, going on from `checkpoint` where it exists; give the averaged net."""
    torch.manual_seed(0)
    network = Network()
    if pretrained and not checkpoint.exists():
        load_backbone(network)
    network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = AveragedModel(network, avg_fn=_recent_mean, use_buffers=True)
    # Where the processor lacks bfloat16, PyTorch emulates it slowly.
    half_precision = torch.cpu._is_avx512_bf16_supported()
    named = dict(network.named_parameters())
    filters = [named.pop(name) for name in list(named) if name.endswith(".0.weight")]
    muon = Muon(filters, torch.bfloat16 if half_precision else torch.float32)
    adam = torch.optim.Adam(named.values(), fused=True)
    parts: dict[str, Any] = {"network": network, "average": average, "muon": muon, "adam": adam}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    recent = []
    for step in range(done + 1, steps + 1):
        rng = np.random.default_rng(step)
        crops = [source.draw(rng) for _ in range(_BATCH)]
        images = torch.from_numpy(np.stack([crop.image for crop in crops])).permute(0, 3, 1, 2)
        wanted = [torch.from_numpy(np.stack(t)) for t in zip(*map(targets, crops), strict=True)]
        with torch.autocast("cpu", torch.bfloat16, enabled=half_precision):
            outputs = network(images / 255)
        cost = losses(outputs, wanted)
        network.zero_grad()
        cost.sum().backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for optimiser, peak in ((muon, _MUON_RATE), (adam, _ADAM_RATE)):
            optimiser.param_groups[0]["lr"] = peak * min(step / _WARM_UP_STEPS, 1 - step / steps)
            optimiser.step()
        if step % 4 == 1:
            average.update_parameters(network)
        recent.append(cost.detach().numpy())
        if step % _SAVE_EVERY == 0 or step == steps:
            unfinished = checkpoint.with_suffix(".partial")
            torch.save({"step": step} | {n: p.state_dict() for n, p in parts.items()}, unfinished)
            unfinished.replace(checkpoint)
            _log.info("step %d: centre %.3f, box %.3f, class %.3f", step, *np.mean(recent, 0))
            recent.clear()
    assert isinstance(average.module, Network)
    return average.module.eval()
