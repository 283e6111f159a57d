"""Hard negative mining (Sung and Poggio, 1998): finds where the network sees too much."""

import numpy as np
import torch

from aerial_track_range.common.arrays import Image
from aerial_track_range.common.classes import group_of, groups_of
from aerial_track_range.common.images import shrunk
from aerial_track_range.detection import own_network
from aerial_track_range.detection.centre_head import CentreHead
from aerial_track_range.detection.detections import Detections
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.training.crops import CropSource
from aerial_track_range.training.hardware import Hardware
from aerial_track_range.training.network import Network, as_blocks

_IMAGES_A_ROUND = 300
# Well under the score at which a box is shown, since another flight's bush will score higher.
_LEAST_SCORE = 0.02
_BOXES_AN_IMAGE = 16


def mine(
    network: Network, source: CropSource, hardware: Hardware, rng: np.random.Generator
) -> None:
    """Renews `source.false_boxes` for some of its images, mostly those that are often drawn."""
    network.eval()
    count = min(_IMAGES_A_ROUND, len(source.images))
    for index in rng.choice(len(source.images), count, replace=False, p=source.chances):
        item, taught = source.images[index]
        image = source.pixels(item)
        small = shrunk(image, own_network.SIDE_PX["accurate"])
        found = found_by(network, small, hardware, _LEAST_SCORE).placed(
            [len(image) / len(small)] * 2
        )
        labelled = np.array(groups_of(source.names))[taught]
        false = np.isin([group_of(name) for name in found.classes], labelled)
        false &= ~box_math.shared_area(found.boxes[:, None], item.boxes).any(axis=1)
        source.false_boxes[str(item.path)] = found.boxes[false][:_BOXES_AN_IMAGE]
    network.train()


@torch.no_grad()
def found_by(network: Network, image: Image, hardware: Hardware, least: float) -> Detections:
    """Best first, at the image's own scale."""
    pixels = torch.from_numpy(own_network.padded(image)[None]).to(hardware.device)
    with hardware.autocast():
        centres, shapes, kinds = (maps[0].cpu().numpy() for maps in network(as_blocks(pixels)))
    return CentreHead(np.array(network.names)).decode(centres, shapes, kinds, least)
