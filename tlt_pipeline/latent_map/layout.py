"""Lay latent vectors out with UMAP, the same way up whichever photos have come so far."""

import warnings
from functools import cache
from importlib import import_module
from inspect import isfunction
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from tlt_pipeline.columns import days_since_start
from tlt_pipeline.encoder.recipes import Recipe
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.names.spelling import natural_order

EPOCHS = 200


def lay_out(latents: Floats, crops: pd.DataFrame, recipe: Recipe, seed: int, by_date: bool) -> Floats:
    """(n, 2), centred and of unit spread."""
    from sklearn.neighbors import NearestNeighbors

    days = days_since_start(crops)
    time = (days - days.mean()) / (days.std() or 1)
    upward = _upward(crops, time)
    start = "spectral"
    if recipe.umap_starts_from_labels and by_date:
        # Varieties form islands. From any other start, each island's season runs in a direction of its own.
        start = np.column_stack([time, upward])  # type: ignore[assignment]
    # Exact neighbours take a second. UMAP's own search would first compile for minutes.
    neighbours = min(recipe.umap_neighbours, len(latents) - 1)
    distances, indices = NearestNeighbors(n_neighbors=neighbours).fit(latents).kneighbors(latents)
    # It warns of optional packages, and of graphs in several pieces, which separate dates are.
    with warnings.catch_warnings(action="ignore"):
        layout = (
            _umap()
            .UMAP(
                n_neighbors=neighbours,
                min_dist=recipe.umap_min_dist,
                n_epochs=EPOCHS,
                init=start,
                precomputed_knn=(indices, distances),
                force_approximation_algorithm=True,
                random_state=seed,
                n_jobs=1,
                compatibility_layout=True,
            )
            .fit_transform(latents)
        )
    return _oriented(layout, time, upward)


@cache
def _umap() -> Any:
    """UMAP's first import would compile for two minutes, nearly all of it code that is not used here.

    Without its signature, numba compiles a function only when it is called.
    """
    import numba

    eager: Any = numba.njit

    def on_demand(*arguments: Any, **options: Any) -> Any:
        return eager(*filter(isfunction, arguments), **options)

    with patch.object(numba, "njit", on_demand):
        return import_module("umap")


def _upward(crops: pd.DataFrame, time: Floats) -> Floats:
    """What should rise up the map: the varieties in alphabetical order, or else treatments, or mid-season."""
    height = -(time**2)
    for column in ("treatment", "variety"):
        if len(names := sorted(set(crops[column].dropna()), key=natural_order)) > 1:
            height = pd.Index(names).get_indexer(crops[column]).astype(float)
    return (height - height.mean()) / (height.std() + 1e-9)


def _oriented(layout: Floats, time: Floats, upward: Floats) -> Floats:
    """Turned or mirrored so that time runs to the right, and `upward` up, as nearly as both can."""
    layout = layout - layout.mean(axis=0)
    left, _, right = np.linalg.svd(layout.T @ np.column_stack([time, upward]))
    return layout @ left @ right / (layout.std() or 1)
