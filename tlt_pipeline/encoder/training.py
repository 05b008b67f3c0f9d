"""Train the encoder through its heads, and ask them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from tlt_pipeline.encoder.descent import minimise
from tlt_pipeline.encoder.inputs import backbone_width, standard_scale
from tlt_pipeline.encoder.labels import UNKNOWN, Labels
from tlt_pipeline.encoder.network import Encoder, head
from tlt_pipeline.encoder.recipes import Recipe
from tlt_pipeline.imaging.types import Floats

CLASS_LOSS_WEIGHT = 0.3
ROT_NOISE = 2.5
"""In spreads of each feature. Without it the few rotten berries are learnt by heart, and others missed."""


@dataclass(frozen=True)
class Task:
    outputs: int
    loss: Callable[[Tensor, Tensor], Tensor]
    """Of a head's outputs, and the numbers of their rows."""
    answer: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Predictor:
    encoder: Encoder
    heads: nn.ModuleDict
    tasks: dict[str, Task]

    @torch.no_grad()
    def predict(self, features: Floats, pools: Floats | None = None) -> Labels:
        """The crops of one pool are answered together."""
        latents, answers = self.encoder.latents(features), {}
        for name, task in self.tasks.items():
            outputs = self.heads[name](latents).numpy()
            if pools is not None:
                outputs = pd.DataFrame(outputs).groupby(pools).transform("mean").to_numpy()
            answers[name] = task.answer(outputs)
        return Labels(answers)


def train(features: Floats, labels: Labels, recipe: Recipe, seed: int, taught: Floats) -> Predictor:
    """Only the rows with the numbers in `taught` are read."""
    width, random = backbone_width(features), torch.Generator().manual_seed(seed)
    encoder = Encoder(features.shape[1] if recipe.rich_features else width, width)
    if recipe.rich_features:
        encoder.mean, encoder.spread = map(torch.from_numpy, standard_scale(features, taught))
    tasks = {
        name: (_time_task if name == "time" else _class_task)(values, recipe)
        for name, values in labels[taught].values.items()
    }
    heads = nn.ModuleDict({name: head(encoder, task.outputs) for name, task in tasks.items()})
    inputs = torch.from_numpy(features)

    def loss(rows: Tensor) -> Tensor:
        batch = inputs[taught[rows.numpy()]]
        kept = (torch.rand(len(rows), width // 2, generator=random) >= recipe.dropout) / (1 - recipe.dropout)
        latents = dict.fromkeys(tasks, encoder(batch, kept))
        if "rot" in tasks and recipe.rich_features:
            noise = ROT_NOISE * encoder.spread * torch.randn(batch.shape, generator=random)
            latents["rot"] = encoder(batch + noise, kept)
        return torch.stack(
            [task.loss(heads[name](latents[name]), rows) for name, task in tasks.items()]
        ).sum()

    minimise(nn.ModuleList([encoder, heads]), loss, len(taught), recipe, random)
    return Predictor(encoder, heads, tasks)


def _time_task(days: Floats, recipe: Recipe) -> Task:
    zero, unit, power = (
        (days.mean(), days.std(), 1) if recipe.balanced_losses else (days.min(), np.ptp(days), 2)
    )
    true = torch.tensor((days - zero) / unit, dtype=torch.float32)
    limits = (days.min(), days.max()) if recipe.balanced_losses else (None, None)
    return Task(
        1,
        lambda outputs, rows: ((outputs[:, 0] - true[rows]).abs() ** power).mean(),
        lambda outputs: (outputs[:, 0] * unit + zero).clip(*limits),
    )


def _class_task(classes: Floats, recipe: Recipe) -> Task:
    counts = np.bincount(classes[classes != UNKNOWN], minlength=2)
    known, true = torch.from_numpy(classes != UNKNOWN), torch.from_numpy(classes.clip(0))
    # Trained with a head start for common classes, and asked without it, the head treats all alike.
    head_starts = torch.tensor(np.log(counts + 0.5), dtype=torch.float32)

    def loss(outputs: Tensor, rows: Tensor) -> Tensor:
        if recipe.balanced_losses:
            errors = CLASS_LOSS_WEIGHT * functional.cross_entropy(
                outputs + head_starts, true[rows], reduction="none"
            )
        else:
            one_hot = functional.one_hot(true[rows], len(counts)).float()
            errors = functional.binary_cross_entropy_with_logits(outputs, one_hot, reduction="none").mean(1)
        return (errors * known[rows]).mean()

    return Task(len(counts), loss, lambda outputs: np.where(counts > 0, outputs, -np.inf).argmax(axis=1))
