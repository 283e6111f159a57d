"""The detector's network: a narrow ResNet, a top-down path and one head at stride 4.

It holds only plain convolutions, additions and ReLU, which ONNX Runtime runs fastest in INT8.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from aerial_track_range.classes import CLASSES, GROUPS

WIDTHS = (64, 96, 128, 128)
BLOCKS = (1, 2, 2, 1)
NECK_WIDTHS = (32, 64, 96)


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class Block(nn.Module):
    """ResNet's basic residual block."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = _conv(inputs, outputs, stride=stride)
        self.second = _conv(outputs, outputs)
        self.skip = _conv(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu()) + self.skip(x)).relu()


class Merge(nn.Module):
    """Adds a coarse feature map to the next finer one."""

    def __init__(self, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.coarse = _conv(coarse, outputs, 1)
        self.fine = _conv(fine, outputs, 1)
        self.mix = _conv(outputs, outputs)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        raised = functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.mix((raised + self.fine(fine)).relu()).relu()


class Network(nn.Module):
    """Takes BGR in 0..1 and gives the three maps that `detection.centre_head` decodes."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _conv(3, WIDTHS[0], 7, 2)
        self.stages = nn.ModuleList()
        inputs = WIDTHS[0]
        for level, (width, blocks) in enumerate(zip(WIDTHS, BLOCKS, strict=True)):
            rest = (Block(width, width, 1) for _ in range(blocks - 1))
            self.stages.append(nn.Sequential(Block(inputs, width, 2 if level else 1), *rest))
            inputs = width
        self.merges = nn.ModuleList()
        for fine, width in zip(WIDTHS[-2::-1], NECK_WIDTHS[::-1], strict=True):
            self.merges.append(Merge(inputs, fine, width))
            inputs = width
        self.head = _conv(inputs, inputs)
        self.centres = nn.Conv2d(inputs, len(GROUPS), 1)
        self.shapes = nn.Conv2d(inputs, 4, 1)
        self.kinds = nn.Conv2d(inputs, len(CLASSES), 1)
        assert self.centres.bias is not None and self.shapes.bias is not None
        nn.init.constant_(self.centres.bias, -4.0)
        self.shapes.bias.data = torch.tensor([0.0, 0.0, 1.5, 1.5])

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = functional.max_pool2d(self.stem(image).relu(), 2)
        levels = []
        for stage in self.stages:
            x = stage(x)
            levels.append(x)
        for merge, fine in zip(self.merges, levels[-2::-1], strict=True):
            x = merge(x, fine)
        x = self.head(x).relu()
        # bfloat16 has too few digits for box sizes.
        with torch.autocast(image.device.type, enabled=False):
            x = x.float()
            return self.centres(x), self.shapes(x), self.kinds(x)
