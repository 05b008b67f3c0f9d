"""The two ways to train: the paper's, and the default."""

from dataclasses import dataclass
from math import ceil, inf


@dataclass(frozen=True)
class Recipe:
    rich_features: bool
    """The mean patch token and the tints beside the class token, and all standardised."""
    balanced_losses: bool
    """Absolute error and class-balanced cross-entropy, for the paper's squared error and one-hot BCE."""
    pools_photos: bool
    """A patch takes the mean answer of its photo's patches."""
    drops_untold_heads: bool
    """The map's encoder is not taught what cannot be told of unseen plots."""
    dropout: float
    learning_rate: float
    weight_decay: float
    one_cycle: bool
    batch_size: int
    epochs: int
    step_limits: tuple[float, float]
    umap_neighbours: int
    umap_min_dist: float
    umap_starts_from_labels: bool

    def steps(self, crops: int) -> int:
        least, most = self.step_limits
        return int(min(max(self.epochs * ceil(crops / self.batch_size), least), most))


RECIPES = {
    "paper": Recipe(
        rich_features=False,
        balanced_losses=False,
        pools_photos=False,
        drops_untold_heads=False,
        dropout=0,
        learning_rate=0.005,
        weight_decay=0,
        one_cycle=False,
        batch_size=32,
        epochs=8,
        step_limits=(1, inf),
        umap_neighbours=6,
        umap_min_dist=0.05,
        umap_starts_from_labels=False,
    ),
    "tuned": Recipe(
        rich_features=True,
        balanced_losses=True,
        pools_photos=True,
        drops_untold_heads=True,
        dropout=0.2,
        learning_rate=0.002,
        weight_decay=0.05,
        one_cycle=True,
        batch_size=128,
        epochs=30,
        step_limits=(250, 900),
        # More neighbours keep successive dates together on the map.
        umap_neighbours=30,
        umap_min_dist=0.3,
        umap_starts_from_labels=True,
    ),
}
