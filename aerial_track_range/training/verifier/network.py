"""The verifier: the first three stages of an ImageNet ResNet-18, on a patch."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from aerial_track_range.common.classes import groups_of
from aerial_track_range.detection.second_look import SIDE_PX
from aerial_track_range.training.network import Block, conv
from aerial_track_range.training.pretrained import SOURCE, copy_layer

_WIDTHS, _STRIDE_PX, _HIDDEN = (64, 128, 256), 16, 256


class Verifier(nn.Module):
    """Takes BGR bytes, as patches by rows by columns by 3.

    It gives a logit for each group that the patch is centred on a right box, then one for each
    class. Its batch is wrapped in a batch of one, as `OnnxModel` expects.
    """

    def __init__(self, names: tuple[str, ...]) -> None:
        super().__init__()
        self.names, self.groups = names, len(groups_of(names))
        self.stem = conv(3, _WIDTHS[0], 7, 2)
        self.blocks = nn.Sequential()
        for inputs, width in zip((_WIDTHS[0], *_WIDTHS), _WIDTHS, strict=False):
            self.blocks.extend([Block(inputs, width, width // inputs), Block(width, width, 1)])
        # Not pooled: an object that is off the centre is a neighbour's, or badly boxed.
        self.hidden = conv(_WIDTHS[-1], _HIDDEN, SIDE_PX // _STRIDE_PX, padded=False)
        self.logits = nn.Conv2d(_HIDDEN, self.groups + len(names), 1)

    def features(self, patches: Tensor) -> Tensor:
        x = self.stem((patches.float().permute(0, 3, 1, 2) - 115) / 58).relu_()
        return self.hidden(self.blocks(nn.functional.max_pool2d(x, 3, 2, 1))).relu_()

    def forward(self, patches: Tensor) -> Tensor:
        return self.logits(self.features(patches)).flatten(1)[None]

    def load_imagenet(self) -> None:
        weights = load_file(hf_hub_download(SOURCE, "model.safetensors"))
        weights["conv1.weight"] = weights["conv1.weight"].flip(1)  # from RGB to BGR
        layers: list[tuple[nn.Module, str, str]] = [(self.stem, "conv1", "bn1")]
        for index, block in enumerate(self.blocks.children()):
            assert isinstance(block, Block)
            name = f"layer{index // 2 + 1}.{index % 2}"
            layers += [(block.first, f"{name}.conv1", f"{name}.bn1")]
            layers += [(block.second, f"{name}.conv2", f"{name}.bn2")]
            if not isinstance(block.skip, nn.Identity):
                layers += [(block.skip, f"{name}.downsample.0", f"{name}.downsample.1")]
        for layer, filters, norm in layers:
            outputs, inputs = map(torch.arange, weights[f"{filters}.weight"].shape[:2])
            copy_layer(weights, layer, filters, norm, outputs, inputs)
