"""The detector's network: the first stages of a pretrained timm encoder, under a light feature pyramid."""

from pathlib import Path
from typing import NamedTuple

import timm
import torch
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn import functional

ARCHITECTURE = "mobilenetv3_large_100"
LEVELS, LEVEL_CHANNELS = (1, 2, 3), (24, 40, 112)
"""The encoder's features at strides of 4, 8 and 16 px."""
WIDTH = 48
CELL_PX, MASK_CELL_PX = 4, 2


class Maps(NamedTuple):
    """Each (n, height, width). The first two have cells of CELL_PX, and the masks of MASK_CELL_PX."""

    centre: Tensor
    """The logit that a berry's middle lies here."""
    log_radius: Tensor
    """Of that berry, over the usual one."""
    body: Tensor
    skin: Tensor


class Network(nn.Module):
    def __init__(self, pretrained: Path | None = None) -> None:
        super().__init__()
        checkpoint = pretrained and pretrained / "model.safetensors"
        self.encoder = timm.create_model(ARCHITECTURE, checkpoint_path=checkpoint)
        self.encoder.prune_intermediate_layers(LEVELS)
        self.lateral = nn.ModuleList(_convolution(channels, 1) for channels in LEVEL_CHANNELS)
        self.blend = nn.ModuleList(_convolution(WIDTH, 3) for _ in LEVELS[1:])
        self.head = nn.Conv2d(WIDTH, 10, 1)
        with torch.no_grad():
            # It starts out finding nothing, as nearly every cell holds nothing.
            self.head.weight.mul_(0.1)
            self.head.bias = nn.Parameter(torch.tensor([-4.5, 0] + [-3] * 8))

    def forward(self, batch: Tensor) -> Maps:
        """The sides of the (n, 3, height, width) batch are multiples of 16."""
        levels = self.encoder.forward_intermediates(batch, LEVELS, stop_early=True, intermediates_only=True)
        *finer, merged = (layer(level) for layer, level in zip(self.lateral, levels, strict=True))
        for blend, level in zip(self.blend, reversed(finer), strict=True):
            merged = blend(level + functional.interpolate(merged, scale_factor=2))
        output = self.head(merged)
        return Maps(*output[:, :2].unbind(1), *functional.pixel_shuffle(output[:, 2:], 2).unbind(1))

    def to_bytes(self, metadata: dict[str, str]) -> bytes:
        return save({name: value.cpu().contiguous() for name, value in self.state_dict().items()}, metadata)

    def on(self, device: torch.device) -> "Network":
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_bytes(cls, weights: bytes) -> "Network":
        network = cls()
        network.load_state_dict(load(weights))
        return network.eval()


def _convolution(channels: int, side: int) -> nn.Module:
    convolution = nn.Conv2d(channels, WIDTH, side, padding=side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(WIDTH), nn.ReLU(inplace=True))
