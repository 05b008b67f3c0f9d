"""Choose a few of many, the same ones each time."""

from collections.abc import Sequence

import numpy as np


def spread[Item](items: Sequence[Item], most: int) -> list[Item]:
    """Evenly chosen, with the first and the last."""
    return [items[round(index)] for index in np.linspace(0, len(items) - 1, min(most, len(items)))]
