"""The crops of one scale, patch or berry, with their labels and features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tlt_pipeline.features import load_features
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.patches.stage import load_grid
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.store import digest, table_digest

SCALES = ("patch", "berry")


def list_crops(season: Season, scale: str, photos: pd.DataFrame | None = None) -> pd.DataFrame:
    """One row per crop. Row `position` of its photo's features is its own.

    `photos` takes the place of the season's table of features, to read those of another backbone.
    """
    photos = season.table(f"{scale}_features") if photos is None else photos
    crops = photos.loc[photos.index.repeat(photos["crops"])].reset_index(drop=True)
    crops["position"] = crops.groupby("path").cumcount()
    if scale == "patch":
        crops = crops.assign(track=None, rotten=None).join(_cells(season, photos))
    else:
        berries = season.table("berries").dropna(subset="track")
        berries = berries.assign(position=berries.groupby("path").cumcount(), cell=None, across=np.nan)
        crops = crops.merge(berries[["path", "position", "track", "rotten", "cell", "across"]])
    plots = season.table("photos", "plots")[["plot", "variety", "treatment", "plant"]]
    return crops.merge(plots, on="plot", how="left")


def crops_digest(season: Season, scale: str, photos: pd.DataFrame | None = None) -> str:
    """Changes whenever `list_crops` would, and is much quicker."""
    tables = [
        season.table(f"{scale}_features") if photos is None else photos,
        season.table("photos", "plots")[["plot", "variety", "treatment", "plant"]],
    ]
    if scale == "berry":
        tables.append(season.table("berries").dropna(subset="track")[["path", "track", "rotten"]])
    return digest([table_digest(table) for table in tables])


def features_by_photo(season: Season, crops: pd.DataFrame) -> Iterator[Floats]:
    """The crops' features, in their order, a photo at a time."""
    keys, positions = crops[["features_key", "tints_key"]].to_numpy(), crops["position"].to_numpy()
    for rows in np.split(np.arange(len(crops)), np.flatnonzero(np.diff(crops["path"].factorize()[0])) + 1):
        yield load_features(season, *keys[rows[0]])[positions[rows]]


def load_crops(season: Season, crops: pd.DataFrame) -> Floats:
    return np.concatenate(list(features_by_photo(season, crops)))


def sample_crops(crops: pd.DataFrame, most: int, seed: int) -> pd.DataFrame:
    return crops.sample(min(most, len(crops)), random_state=seed).sort_index().reset_index(drop=True)


def _cells(season: Season, photos: pd.DataFrame) -> pd.DataFrame:
    """Each patch's piece of ground, where its photo is aligned, and how far across the grid it lies."""
    patches = {row.path: row for row in rows_of(season.table("patches"))}
    rows = []
    for path in photos["path"]:
        grid, fates = load_grid(season, patches[path].patches_key)
        for cell in np.flatnonzero(fates == "kept"):
            across = (cell % grid.columns + 1) / grid.columns if grid.columns > 1 else np.nan
            rows.append((cell if patches[path].aligned else None, across))
    return pd.DataFrame(rows, columns=["cell", "across"])
