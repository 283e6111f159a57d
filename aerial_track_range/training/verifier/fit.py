"""Trains the verifier on the truth about each candidate, and on a teacher's view of it.

The teacher is DINOv2, which has seen far more kinds of things than the labelled sets hold. The
verifier must predict the leading principal components of its features (Romero et al., 2015).
"""

import logging
import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerial_track_range.common.arrays import Image
from aerial_track_range.detection.second_look import SIDE_PX
from aerial_track_range.training.descent import Descent, Schedule
from aerial_track_range.training.hardware import Hardware
from aerial_track_range.training.verifier.candidates import Candidates
from aerial_track_range.training.verifier.dino import Dino
from aerial_track_range.training.verifier.network import Verifier

# The teacher takes as long over a patch as three passes of training, so it sees only some.
_TAUGHT_SHARE, _COMPONENTS = 0.1, 96
_CLASS_WEIGHT, _TEACHER_WEIGHT = 0.4, 1.0
_LOG_EVERY = 250

_log = logging.getLogger(__name__)


def hints(patches: Image) -> Tensor:
    """The teacher's components for the first of the patches, scaled to a mean square of 1."""
    features = torch.from_numpy(Dino().features(patches[: math.ceil(_TAUGHT_SHARE * len(patches))]))
    features -= features.mean(0)
    _, axes = torch.linalg.eigh(features.T @ features)
    components = features @ axes[:, -_COMPONENTS:]
    return components / components.square().mean().sqrt()


def fit(
    verifier: Verifier, found: Candidates, hinted: Tensor, schedule: Schedule, hardware: Hardware
) -> None:
    guess = nn.Conv2d(verifier.logits.in_channels, _COMPONENTS, 1)
    both = nn.ModuleList([verifier, guess])
    both.to(hardware.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    descent, rng, recent = Descent(both, hardware, schedule), np.random.default_rng(0), []
    order = np.resize(rng.permutation(len(found)), (schedule.steps, schedule.batch))
    for step, rows in enumerate(order, 1):
        batch, taught = found[rows], rows < len(hinted)
        patches, right, kinds = (
            torch.from_numpy(part).to(hardware.device)
            for part in (batch.patches, batch.right, batch.kinds)
        )
        with hardware.autocast():
            features = verifier.features(_varied(patches))
        logits, known = verifier.logits(features.float()).flatten(1), right.isfinite()
        verdict = functional.binary_cross_entropy_with_logits(
            logits[:, : verifier.groups][known], right[known], reduction="sum"
        )
        naming = functional.cross_entropy(
            logits[:, verifier.groups :], kinds, ignore_index=-1, reduction="sum"
        )
        missed = guess(features.float()).flatten(1)[taught] - hinted[rows[taught]].to(logits)
        hint = missed.square().mean(1).sum() / _TAUGHT_SHARE
        cost = torch.stack([verdict, _CLASS_WEIGHT * naming, _TEACHER_WEIGHT * hint]) / len(rows)
        descent.step(cost.sum(), step)
        recent.append(cost.detach().cpu().numpy())
        if step % _LOG_EVERY == 0:
            _log.info(
                "verifier step %d: verdict %.3f, class %.3f, teacher %.3f",
                step,
                *np.mean(recent, 0),
            )
            recent.clear()
    verifier.cpu().eval()


def _varied(patches: Tensor) -> Tensor:
    """At the verifier's size, mirrored or not, and in slightly other light."""
    x, count = patches.permute(0, 3, 1, 2).float(), len(patches)
    x = functional.interpolate(x, SIDE_PX, mode="bilinear").permute(0, 2, 3, 1)
    x[: count // 2] = x[: count // 2].flip(2)
    gain = (0.15 * torch.randn(count, 1, 1, 1) + 0.04 * torch.randn(count, 1, 1, 3)).exp().to(x)
    return (x * gain + 10 * torch.randn(count, 1, 1, 1).to(x)).clamp(0, 255)
