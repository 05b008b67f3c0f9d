"""A crop's row of features: the backbone's summary, the mean of its patch tokens, and its tints."""

import numpy as np

from tlt_pipeline.imaging.tints import TINTS
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.sampling import spread

WEIGHTS = (1, 0.5, 2)
FLOORS = (0.01, 0.01, 0.5)
"""Of a part's mean spread. Most tints are nearly always absent, and would be blown up into noise."""
MOST_ROWS = 4000


def backbone_width(features: Floats) -> int:
    return (features.shape[1] - TINTS) // 2


def standard_scale(features: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """What to take from each column, and what to divide it by, going by the rows with these numbers."""
    sample = features[spread(rows.tolist(), MOST_ROWS)].astype("f4")
    parts = np.split(sample.std(axis=0), backbone_width(features) * np.array([1, 2]))
    spreads = [
        (part + floor * part.mean() + 1e-6) / weight
        for part, floor, weight in zip(parts, FLOORS, WEIGHTS, strict=True)
    ]
    return sample.mean(axis=0), np.concatenate(spreads)
