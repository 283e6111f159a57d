"""Starts the narrow backbone from the strongest channels of an ImageNet ResNet-18."""

from functools import partial

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from aerial_track_range.training.network import WIDTHS, Block, Network, as_blocks

SOURCE = "timm/resnet18.a1_in1k"


def copy_layer(
    weights: dict[str, Tensor],
    layer: nn.Module,
    conv: str,
    norm: str,
    outputs: Tensor,
    inputs: Tensor,
) -> None:
    """Copies those channels of a convolution and its batch norm."""
    kernel = weights[f"{conv}.weight"][outputs][:, inputs]
    gain, bias = weights[f"{norm}.weight"][outputs], weights[f"{norm}.bias"][outputs]
    # Unit-length filters and unit-sized gains let one learning rate suit every layer.
    kernel = kernel / kernel.flatten(1).norm(dim=1).clamp(min=1e-6)[:, None, None, None]
    scale = gain.abs().mean()
    state = {"0.weight": kernel, "1.weight": gain / scale, "1.bias": bias / scale}
    layer.load_state_dict(state, strict=False)


def load_backbone(network: Network) -> None:
    """Copy the channels that later layers weigh most; batch norm absorbs the change of scale."""
    weights = load_file(hf_hub_download(SOURCE, "model.safetensors"))

    def strongest(count: int, norms: list[str], readers: list[str]) -> Tensor:
        gain = torch.stack([weights[f"{name}.weight"].abs() for name in norms]).sum(0)
        use = torch.stack([weights[f"{n}.weight"].square().sum((0, 2, 3)).sqrt() for n in readers])
        return (gain * use.sum(0)).topk(count).indices

    copy = partial(copy_layer, weights)
    # The 7 by 7 filters of the first layer fit in the stem's 2 by 2 blocks.
    filters = functional.pad(weights["conv1.weight"].flip(1), (1, 0, 1, 0))
    weights["conv1.weight"] = as_blocks(filters.permute(0, 2, 3, 1))
    width, inputs = network.get_parameter("stem.0.weight").shape[:2]
    copy(
        network.stem,
        "conv1",
        "bn1",
        strongest(width, ["bn1"], ["layer1.0.conv1"]),
        torch.arange(inputs),
    )
    stream = strongest(WIDTHS[0], ["layer1.1.bn2"], ["layer2.0.conv1"])
    for level, stage in enumerate(network.stages, start=2):
        for index, block in enumerate(stage.children()):
            assert isinstance(block, Block)
            name, before = f"layer{level}.{index}", stream
            width = block.get_parameter("first.1.weight").numel()
            if index == 0:
                skip = f"{name}.downsample"
                stream = strongest(width, [f"{name}.bn2", f"{skip}.1"], [f"layer{level}.1.conv1"])
                copy(block.skip, f"{skip}.0", f"{skip}.1", stream, before)
            inner = strongest(width, [f"{name}.bn1"], [f"{name}.conv2"])
            copy(block.first, f"{name}.conv1", f"{name}.bn1", inner, before)
            copy(block.second, f"{name}.conv2", f"{name}.bn2", stream, inner)
