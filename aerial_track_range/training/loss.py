"""What the network should say for a crop, and the cost of saying otherwise."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.detection.centre_head import PLACES, STRIDE_PX
from aerial_track_range.training.crops import SIDE_PX, Crop

_CELLS = SIDE_PX // STRIDE_PX


def targets(crop: Crop, group_of_kind: Ints) -> tuple[Floats, ...]:
    """Per cell: centre heat and its weight by group; box, its weight and class of the owner.

    Each object is a Gaussian that peaks at 1. Its cells share one unit of box weight, so that
    small objects count as much as large ones.
    """
    heat = np.zeros((len(crop.taught), _CELLS, _CELLS), np.float32)
    heat_weight = np.ones_like(heat) * crop.taught[:, None, None]
    boxes = np.zeros((_CELLS, _CELLS, 4), np.float32)
    box_weight, owner, kinds = np.zeros((3, _CELLS, _CELLS), np.float32)
    cells = np.arange(_CELLS) + 0.5
    for index in np.argsort(crop.kinds):  # ignored regions first, so that objects in them count
        box, kind = crop.boxes[index] / STRIDE_PX, crop.kinds[index]
        x, y = (slice(int(box[axis]), int(np.ceil(box[axis + 2]))) for axis in (0, 1))
        if kind < 0:
            heat_weight[:, y, x] = 0
            continue
        centre, sigma = (box[:2] + box[2:]) / 2, np.maximum((box[2:] - box[:2]) / 6, 0.45)
        bell = np.outer(
            np.exp(-0.5 * ((cells[y] - centre[1]) / sigma[1]) ** 2),
            np.exp(-0.5 * ((cells[x] - centre[0]) / sigma[0]) ** 2),
        )
        bell /= bell.max()
        group, mass = group_of_kind[kind], bell.sum()
        heat[group, y, x] = np.maximum(heat[group, y, x], bell)
        heat_weight[group, y, x] = min(1.0, (3 / mass) ** 0.6)
        owned = bell > np.maximum(owner[y, x], 0.15)
        owner[y, x][owned] = bell[owned]
        boxes[y, x][owned] = box
        box_weight[y, x][owned] = bell[owned] / mass
        kinds[y, x][owned] = kind
    return heat, heat_weight, boxes, box_weight, kinds


def losses(outputs: tuple[Tensor, ...], wanted: list[Tensor]) -> Tensor:
    """Quality focal loss on centres, distance-IoU loss on boxes, cross-entropy on classes."""
    centres, shapes, kinds = (functional.pixel_shuffle(maps, PLACES) for maps in outputs)
    heat, heat_weight, boxes, box_weight, true_kinds = wanted
    objects = box_weight.sum().clamp(min=20)

    crop, row, column = box_weight.nonzero(as_tuple=True)
    weight, box = box_weight[crop, row, column], boxes[crop, row, column]
    shape = shapes[crop, :, row, column]
    half = shape[:, 2:].clamp(max=6).exp() / 2
    centre = torch.stack([column, row], 1) + 0.5 + shape[:, :2] * half.detach().sqrt()
    low, high = centre - half, centre + half
    shared = (high.minimum(box[:, 2:]) - low.maximum(box[:, :2])).clamp(min=0).prod(1)
    overlap = shared / (4 * half.prod(1) + (box[:, 2:] - box[:, :2]).prod(1) - shared)
    hull = (high.maximum(box[:, 2:]) - low.minimum(box[:, :2])).square().sum(1)
    apart = (centre - (box[:, :2] + box[:, 2:]) / 2).square().sum(1) / hull
    naming = functional.cross_entropy(
        kinds[crop, :, row, column],
        true_kinds[crop, row, column].long(),
        reduction="none",
        ignore_index=kinds.shape[1],
    )
    # Near a centre the heat is flattened, and lowered where the box is poor: so scores rank boxes.
    fits = ((overlap.detach() - 0.2) / 0.5).clamp(0.1, 1)[:, None]
    heat[crop, :, row, column] = (1.6 * heat[crop, :, row, column]).clamp(max=1) * fits
    focal = functional.binary_cross_entropy_with_logits(centres, heat, reduction="none")
    focal = focal * (centres.sigmoid() - heat).square() * heat_weight
    parts = [2 * focal.sum(), 2 * weight @ (1 - overlap + apart), 0.3 * weight @ naming]
    return torch.stack(parts) / objects
