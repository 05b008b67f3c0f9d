"""Seeded gradient descent on the CPU. Fits run side by side, so none uses torch's shared random numbers."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import torch
from torch import Tensor, nn

from tlt_pipeline.encoder.recipes import Recipe
from tlt_pipeline.models.runtime import one_core
from tlt_pipeline.parallel import map_ahead


def side_by_side[Item, Result](fit: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    with one_core():
        yield from map_ahead(one_core()(fit), items)


def minimise(
    model: nn.Module, loss: Callable[[Tensor], Tensor], rows: int, recipe: Recipe, random: torch.Generator
) -> None:
    """Start the model afresh, and train it. `loss` takes a batch's row numbers."""
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            for values in layer.parameters():
                nn.init.uniform_(values, -(layer.in_features**-0.5), layer.in_features**-0.5, random)
    steps = recipe.steps(rows)
    optimiser = torch.optim.AdamW(
        model.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = None
    if recipe.one_cycle:
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, steps, pct_start=0.1)
    for batch in islice(_batches(rows, recipe.batch_size, random), steps):
        optimiser.zero_grad()
        loss(batch).backward()
        optimiser.step()
        if schedule:
            schedule.step()


def _batches(rows: int, size: int, random: torch.Generator) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(rows, generator=random).tensor_split(-(-rows // size))
