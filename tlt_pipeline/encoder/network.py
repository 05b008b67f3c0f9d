"""The encoder, and the heads that it is trained through."""

import safetensors.torch
import torch
from torch import Tensor, nn

from tlt_pipeline.imaging.types import Floats

HEAD_WIDTH = 256


class Encoder(nn.Module):
    """n → n/2 → ReLU → n/4, where n is the backbone's width. It reads the first `inputs` features."""

    mean: Tensor
    spread: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))
        self.first, self.second = nn.Linear(inputs, width // 2), nn.Linear(width // 2, width // 4)

    def forward(self, features: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        """`kept` is dropout's mask, which training draws from a generator of its own."""
        standard = (features[:, : len(self.mean)].float() - self.mean) / self.spread
        return self.second(self.first(standard).relu() * kept)

    @torch.no_grad()
    def latents(self, features: Floats) -> Tensor:
        return torch.cat([self(part) for part in torch.from_numpy(features).split(2048)])

    @torch.no_grad()
    def turn_to(self, other: "Encoder", features: Floats) -> None:
        """Give the other's latent vectors for these features, as nearly as a linear map can."""
        own, wanted = self.latents(features).double(), other.latents(features).double()
        centred = own - own.mean(dim=0)
        spread = centred.T @ centred
        ridge = (1e-3 * spread.diagonal().mean() + 1e-9) * torch.eye(len(spread))
        turn = torch.linalg.solve(spread + ridge, centred.T @ wanted).T
        self.second.weight.copy_(turn @ self.second.weight.double())
        self.second.bias.copy_(turn @ (self.second.bias - own.mean(dim=0)) + wanted.mean(dim=0))

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(self.state_dict())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Encoder":
        state = safetensors.torch.load(data)
        encoder = cls(len(state["mean"]), 2 * len(state["first.bias"]))
        encoder.load_state_dict(state)
        return encoder


def head(encoder: Encoder, outputs: int) -> nn.Module:
    latent = encoder.second.out_features
    return nn.Sequential(nn.Linear(latent, HEAD_WIDTH), nn.ReLU(), nn.Linear(HEAD_WIDTH, outputs))
