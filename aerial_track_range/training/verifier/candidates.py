"""The boxes that a trained detector proposes in augmented crops, with the truth about each."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Image, Ints, Rows
from aerial_track_range.common.images import shrunk
from aerial_track_range.detection.patches import patches
from aerial_track_range.geometry import boxes as box_math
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
_RIGHT_A_CROP, _WRONG_A_CROP = 4, 5
# A box is right from half overlap on. The step is softened, since the labels are a little loose.
_WRONG_OVERLAP, _RIGHT_OVERLAP = 0.3, 0.6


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
        crop = source.draw(rng, Style(_CROP_PX, _CROP_PX / _FIRST_LOOK_PX))
        found = found_by(network, shrunk(crop.image, _FIRST_LOOK_PX), hardware, _LEAST_SCORE)
        boxes = box_math.clipped(found.boxes * _CROP_PX / _FIRST_LOOK_PX, _CROP_PX, _CROP_PX)
        groups = source.group_of_kind[source.kinds(found.classes.tolist())]
        # Labels stand in for what the detector missed, and keep a poor one from stalling this.
        labelled = rng.permutation(np.flatnonzero(crop.kinds >= 0))[:1]
        boxes = np.vstack([boxes, crop.boxes[labelled]])
        groups = np.r_[groups, source.group_of_kind[crop.kinds[labelled]]]
        right, kinds = _truth(boxes, crop, source.group_of_kind)
        own = np.where(box_math.areas(boxes) > 4, right[np.arange(len(boxes)), groups], np.nan)
        rows = np.r_[
            rng.permutation(np.flatnonzero(own >= 0.5))[:_RIGHT_A_CROP],
            np.flatnonzero(own < 0.5)[:_WRONG_A_CROP],
        ]
        kinds[kinds >= len(source.names)] = -1
        parts.append(
            Candidates(patches(crop.image, boxes[rows], STORED_PX), right[rows], kinds[rows])
        )
        total += len(rows)
    return Candidates.of_all(parts)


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
