"""Where training runs, and in what precision."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: torch.dtype

    @classmethod
    def best(cls) -> "Hardware":
        on_gpu = torch.cuda.is_available()
        # Where the processor lacks bfloat16, PyTorch emulates it slowly.
        halved = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if on_gpu
            else torch.cpu._is_avx512_bf16_supported()
        )
        return cls(
            torch.device("cuda" if on_gpu else "cpu"), torch.bfloat16 if halved else torch.float32
        )

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == torch.bfloat16)
