"""Features of image patches from DINOv2 (Oquab et al., 2023), a frozen vision transformer."""

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from aerial_track_range.common.arrays import Floats, Image
from aerial_track_range.training.hardware import Hardware

SOURCE = "facebook/dinov2-small"
_SIDE_PX = 84
_TOKEN_PX, _LAYERS, _HEADS, _WIDTH = 14, 12, 6, 384
_GRID = _SIDE_PX // _TOKEN_PX
_IMAGENET_MEAN, _IMAGENET_SIGMA = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
_BATCH = 32


class Dino:
    def __init__(self) -> None:
        hardware = Hardware.best()
        weights = load_file(hf_hub_download(SOURCE, "model.safetensors"))
        # It was trained on a larger grid of tokens, so its table of positions is resampled.
        table = weights["embeddings.position_embeddings"]
        side = round((table.shape[1] - 1) ** 0.5)
        grid = table[:, 1:].mT.reshape(1, _WIDTH, side, side)
        weights["positions"] = functional.interpolate(grid, _GRID, mode="bicubic").flatten(2).mT
        weights["class"] = weights["embeddings.cls_token"] + table[:, :1]
        self._weights = {k: v.to(hardware.device, hardware.precision) for k, v in weights.items()}

    def features(self, patches: Image) -> Floats:
        """For each BGR patch, the class token beside the mean of the four tokens at its centre."""
        batches = torch.split(torch.from_numpy(patches), _BATCH) if len(patches) else ()
        rows = [self._features(batch).float().cpu().numpy() for batch in batches]
        return np.vstack([np.zeros((0, 2 * _WIDTH), np.float32), *rows])

    @torch.no_grad()
    def _features(self, patches: Tensor) -> Tensor:
        weights = self._weights

        def of(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"]

        def normalised(x: Tensor, name: str) -> Tensor:
            return functional.layer_norm(x, (_WIDTH,), *of(name), eps=1e-6)

        rgb = (patches.flip(-1) - torch.tensor(_IMAGENET_MEAN)) / torch.tensor(_IMAGENET_SIGMA)
        x = functional.interpolate(rgb.permute(0, 3, 1, 2), _SIDE_PX, mode="bicubic")
        x = x.to(weights["class"])
        x = functional.conv2d(x, *of("embeddings.patch_embeddings.projection"), _TOKEN_PX)
        x = x.flatten(2).mT + weights["positions"]
        x = torch.cat([weights["class"].expand(len(x), -1, -1), x], 1)
        for layer in (f"encoder.layer.{index}" for index in range(_LAYERS)):
            y = normalised(x, f"{layer}.norm1")
            query, key, value = (
                functional.linear(y, *of(f"{layer}.attention.attention.{part}"))
                .view(*x.shape[:2], _HEADS, -1)
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            y = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
            y = functional.linear(y.flatten(2), *of(f"{layer}.attention.output.dense"))
            x = x + y * weights[f"{layer}.layer_scale1.lambda1"]
            y = functional.linear(normalised(x, f"{layer}.norm2"), *of(f"{layer}.mlp.fc1"))
            y = functional.linear(functional.gelu(y), *of(f"{layer}.mlp.fc2"))
            x = x + y * weights[f"{layer}.layer_scale2.lambda1"]
        x = normalised(x, "layernorm")
        middle = slice(_GRID // 2 - 1, _GRID // 2 + 1)
        centre = x[:, 1:].reshape(-1, _GRID, _GRID, _WIDTH)[:, middle, middle].mean((1, 2))
        return torch.cat([x[:, 0], centre], 1)
