"""The detector's network: a narrow ResNet, a top-down path and one head.

It holds only plain convolutions, additions and ReLU, which ONNX Runtime runs fastest in INT8. Fine
maps are costly, so the stem reads blocks of 4 by 4 pixels as channels, and the head works at stride
8 and speaks for 2 by 2 cells.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from aerial_track_range.common.classes import groups_of
from aerial_track_range.detection.centre_head import PLACES

BLOCK_PX = 4
WIDTHS = (32, 64, 128, 128)
BLOCKS = (2, 2, 2)
NECK_WIDTHS = (96, 64)
_STEM_WIDTH, _HEAD_WIDTH = 48, 64


def conv(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padded: bool = True
) -> nn.Sequential:
    padding = kernel // 2 if padded else 0
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs)
    )


class Block(nn.Module):
    """ResNet's basic residual block."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = conv(inputs, outputs, stride=stride)
        self.second = conv(outputs, outputs)
        self.skip = conv(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + self.skip(x)).relu_()


class Merge(nn.Module):
    """Adds a coarse feature map to the next finer one."""

    def __init__(self, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.coarse = conv(coarse, outputs, 1)
        self.fine = conv(fine, outputs, 1)
        self.mix = conv(outputs, outputs)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        raised = functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.mix((raised + self.fine(fine)).relu_()).relu_()


def as_blocks(images: Tensor) -> Tensor:
    """The network's input, from BGR bytes laid out as images by rows by columns by 3."""
    count, rows, columns, _ = images.shape
    blocks = images.reshape(count, rows // BLOCK_PX, BLOCK_PX, columns // BLOCK_PX, 3 * BLOCK_PX)
    return blocks.transpose(2, 3).flatten(3).float().mul_(1 / 255).permute(0, 3, 1, 2)


class Network(nn.Module):
    """Takes `as_blocks` of images and gives the three maps that `detection.centre_head` decodes."""

    def __init__(self, names: tuple[str, ...]) -> None:
        super().__init__()
        self.names = names
        # Two 2 by 2 kernels, of which only the first is padded, keep the map centred.
        self.stem = conv(3 * BLOCK_PX**2, _STEM_WIDTH, 2)
        self.detail = conv(_STEM_WIDTH, WIDTHS[0], 2, padded=False)
        self.stages = nn.ModuleList()
        inputs = WIDTHS[0]
        for width, blocks in zip(WIDTHS[1:], BLOCKS, strict=True):
            rest = (Block(width, width, 1) for _ in range(blocks - 1))
            self.stages.append(nn.Sequential(Block(inputs, width, 2), *rest))
            inputs = width
        self.merges = nn.ModuleList()
        for fine, width in zip(WIDTHS[-2:0:-1], NECK_WIDTHS, strict=True):
            self.merges.append(Merge(inputs, fine, width))
            inputs = width
        self.head = conv(inputs, _HEAD_WIDTH)
        self.centres = nn.Conv2d(_HEAD_WIDTH, len(groups_of(names)) * PLACES**2, 1)
        self.shapes = nn.Conv2d(_HEAD_WIDTH, 4 * PLACES**2, 1)
        self.kinds = nn.Conv2d(_HEAD_WIDTH, len(names) * PLACES**2, 1)
        assert self.centres.bias is not None and self.shapes.bias is not None
        nn.init.constant_(self.centres.bias, -4.0)
        self.shapes.bias.data = torch.tensor([0.0, 0.0, 1.5, 1.5]).repeat_interleave(PLACES**2)

    def forward(self, blocks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self.detail(self.stem(blocks).relu_()).relu_()
        levels = []
        for stage in self.stages:
            x = stage(x)
            levels.append(x)
        for merge, fine in zip(self.merges, levels[-2::-1], strict=True):
            x = merge(x, fine)
        x = self.head(x).relu_()
        # bfloat16 has too few digits for box sizes.
        with torch.autocast(blocks.device.type, enabled=False):
            # Traced, a cast would stand between two INT8 layers.
            x = x if x.dtype == torch.float32 else x.float()
            return self.centres(x), self.shapes(x), self.kinds(x)
