"""The boxes that a trained detector proposes in augmented crops, with the truth about each."""

from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Floats, Image, Ints, Rows
from aerial_track_range.common.images import shrunk
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.patches import patches
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.training.augment import compressed
from aerial_track_range.training.crops import Crop, CropSource, Style
from aerial_track_range.training.hardware import Hardware
from aerial_track_range.training.mining import found_by
from aerial_track_range.training.network import Network

STORED_PX = 56
"""A little over the verifier's own side, so that the teacher gets some more detail."""
# In use, the second look has the full image and the first one a copy at about this scale.
_CROP_PX, _FIRST_LOOK_PX = 448, 320
# The detector has learnt its training images, so their false boxes score far lower than a new
# flight's will.
_LEAST_SCORE = 0.002
_RIGHT_A_CROP, _WRONG_A_CROP = 4, 6
# Harsh changes of light can leave nothing to see of an object, and so teach the verifier to guess.
_PLAIN_SHARE = 0.6
# These crops are drawn only for what is pasted in. They need no first look, so they cost little.
_UNSEARCHED_SHARE = 0.6
# A box is right from half overlap on. The step is softened, since the labels are a little loose.
_WRONG_OVERLAP, _RIGHT_OVERLAP = 0.3, 0.6
# Of a label's edges, in its sides, so that it is no better placed than a detector's box.
_LABEL_SLIP = 0.08


@dataclass(frozen=True)
class Candidates(Rows):
    """`right` runs from 0 to 1 for each group, or is NaN if unknown; `kinds` is -1 if unknown."""

    patches: Image
    right: Floats
    kinds: Ints


def gather(network: Network, source: CropSource, count: int, hardware: Hardware) -> Candidates:
    """At least `count` of them."""
    network.to(hardware.device).eval()
    rng, parts, total = np.random.default_rng(0), [], 0
    while total < count:
        plain = rng.random() < _PLAIN_SHARE
        if rng.random() >= _UNSEARCHED_SHARE:
            crop = source.draw(rng, Style(_CROP_PX, _CROP_PX / _FIRST_LOOK_PX, plain))
            found = found_by(network, shrunk(crop.image, _FIRST_LOOK_PX), hardware, _LEAST_SCORE)
            found, labels = found.placed([_CROP_PX / _FIRST_LOOK_PX] * 2), 1
        elif len((crop := source.draw(rng, Style(plain=plain))).clutter):
            crop, found, labels = _coarsened(crop, rng), Detections.none(), _RIGHT_A_CROP
        else:
            continue
        parts.append(_chosen(crop, found, labels, source, rng))
        total += len(parts[-1])
    return Candidates.of_all(parts)


def _coarsened(crop: Crop, rng: np.random.Generator) -> Crop:
    """As in compressed video from further away, where most false boxes are a dozen pixels tall."""
    small = shrunk(crop.image, round(len(crop.image) * rng.uniform(0.55, 1)))
    scale, image = len(small) / len(crop.image), compressed(small, int(rng.integers(50, 95)))
    return replace(crop, image=image, boxes=scale * crop.boxes, clutter=scale * crop.clutter)


def _chosen(
    crop: Crop, found: Detections, labels: int, source: CropSource, rng: np.random.Generator
) -> Candidates:
    """A few right and wrong boxes, from those found, the clutter's and that many labels'.

    Labels stand in for what the detector missed, and keep a poor one from stalling this. It has
    learnt the drawn clutter, but not the real things that the clutter stands for.
    """
    labelled = rng.permutation(np.flatnonzero(crop.kinds >= 0))[:labels]
    given = np.vstack([crop.clutter, crop.boxes[labelled]])
    given += rng.normal(0, _LABEL_SLIP, given.shape) * np.tile(box_math.sizes(given), 2)
    boxes = box_math.clipped(np.vstack([given, found.boxes]), *crop.image.shape[1::-1])
    claimed = np.r_[
        np.zeros(len(crop.clutter), int), crop.kinds[labelled], source.kinds(found.classes.tolist())
    ]
    right, kinds = _truth(boxes, crop, source.group_of_kind)
    own = right[np.arange(len(boxes)), source.group_of_kind[claimed]]
    own[box_math.areas(boxes) <= 4] = np.nan
    rows = np.r_[
        rng.permutation(np.flatnonzero(own >= 0.5))[:_RIGHT_A_CROP],
        np.flatnonzero(own < 0.5)[:_WRONG_A_CROP],
    ]
    kinds[kinds >= len(source.names)] = -1
    return Candidates(patches(crop.image, boxes[rows], STORED_PX), right[rows], kinds[rows])


def _truth(boxes: Floats, crop: Crop, group_of_kind: Ints) -> tuple[Floats, Ints]:
    objects, kinds = crop.boxes[crop.kinds >= 0], crop.kinds[crop.kinds >= 0]
    overlaps = box_math.iou(boxes[:, None], objects)
    member = group_of_kind[kinds] == np.arange(len(crop.taught))[:, None]
    best = (overlaps[:, None] * member).max(axis=2, initial=0)
    right = np.interp(best, (_WRONG_OVERLAP, _RIGHT_OVERLAP), (0, 1)).astype(np.float32)
    ignored = box_math.shared_area(boxes[:, None], crop.boxes[crop.kinds < 0]).sum(axis=1)
    unknown = ~crop.taught | (ignored > 0.3 * box_math.areas(boxes))[:, None]
    right[unknown & (right < 0.5)] = np.nan
    nearest = np.column_stack([overlaps, np.full(len(boxes), 0.5)]).argmax(axis=1)
    return right, np.r_[kinds, -1][nearest]
