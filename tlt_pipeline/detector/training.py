"""Fit the network to lessons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from tlt_pipeline.detector import losses
from tlt_pipeline.detector.examples import Examples
from tlt_pipeline.detector.lesson import Lesson
from tlt_pipeline.detector.network import Network
from tlt_pipeline.models.runtime import Runtime

BATCH_SIZE = 12
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    split_weight: float = 0
    shape_weight: float = 0
    recoloured_share: float = 0.4
    learning_rate: float = LEARNING_RATE


def untrained(pretrained: Path | None, runtime: Runtime, seed: int) -> Network:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return Network(pretrained).on(runtime.device)


def train(
    network: Network,
    runtime: Runtime,
    lessons: Sequence[Lesson],
    recipe: Recipe,
    on_step: Callable[[], object] = lambda: None,
) -> None:
    """One cycle of the learning rate. The pretrained encoder learns at half of it."""
    examples = Examples(lessons, recipe.recoloured_share, recipe.seed)
    fresh = [value for name, value in network.named_parameters() if not name.startswith("encoder.")]
    groups = [{"params": list(network.encoder.parameters())}, {"params": fresh}]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    rates = [recipe.learning_rate / 2, recipe.learning_rate]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rates, recipe.steps, pct_start=max(0.1, 2 / recipe.steps)
    )
    terms = {losses.centre_loss: 1.0, losses.mask_loss: 1.0}
    terms |= {losses.split_loss: recipe.split_weight, losses.shape_loss: recipe.shape_weight}
    network.train()
    for _ in range(recipe.steps):
        batch = [examples.draw() for _ in range(BATCH_SIZE)]
        maps = network(runtime.normalised([example.pixels for example in batch]))
        targets = losses.Targets(batch, runtime.device)
        optimiser.zero_grad()
        torch.stack(
            [weight * term(maps, targets) for term, weight in terms.items() if weight]
        ).sum().backward()
        optimiser.step()
        schedule.step()
        on_step()
    network.eval()
