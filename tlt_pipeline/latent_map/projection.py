"""UMAP's layout as a function of the latent vector.

UMAP's own `transform` moves a point according to the rest of its batch, and can only be pickled.
A small network that is fitted to the layout does neither.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from torch import Tensor, nn

from tlt_pipeline.encoder.descent import minimise
from tlt_pipeline.encoder.recipes import RECIPES, Recipe
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.latent_map.layout import lay_out

WIDTH = 192
FITTING = replace(RECIPES["tuned"], learning_rate=0.005, weight_decay=0.01, step_limits=(600, 1500))


class Projection(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("spread", torch.tensor(1.0))
        self.layers = nn.Sequential(
            nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2)
        )

    def forward(self, latents: Tensor) -> Tensor:
        return self.layers((latents - self.mean) / self.spread)

    @torch.no_grad()
    def places(self, latents: Tensor) -> Floats:
        return self(latents).numpy().astype(np.float64).round(4)

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(self.state_dict())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Projection":
        state = safetensors.torch.load(data)
        projection = cls(len(state["mean"]))
        projection.load_state_dict(state)
        return projection


def fit_projection(
    latents: Tensor, crops: pd.DataFrame, recipe: Recipe, seed: int, by_date: bool
) -> Projection:
    """`by_date` says that the encoder was taught the dates."""
    layout = torch.tensor(lay_out(latents.numpy(), crops, recipe, seed, by_date), dtype=torch.float32)
    projection = Projection(latents.shape[1])
    projection.mean, projection.spread = latents.mean(dim=0), latents.std(dim=0).mean() + 1e-6

    def loss(rows: Tensor) -> Tensor:
        return (projection(latents[rows]) - layout[rows]).abs().mean()

    minimise(projection, loss, len(latents), FITTING, torch.Generator().manual_seed(seed))
    return projection
