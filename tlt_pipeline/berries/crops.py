"""The berries' stored cutouts, for the backbone and for the report."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.berries.cutout import Cutout
from tlt_pipeline.calibration.stage import load_correction
from tlt_pipeline.imaging.types import Pixels
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.store import Record, digest


def berries_with_light(season: Season) -> pd.DataFrame:
    """The berries that have a stored cutout, each with what `load_correction` needs."""
    berries = season.table("berries")
    return with_light(season, berries[berries["source"] != "detected"])


def with_light(season: Season, table: pd.DataFrame) -> pd.DataFrame:
    light = season.table("calibration")[["path", "correction_key", "exposure_gain"]]
    return table.merge(light, on="path", how="left")


def tracked_photos(season: Season) -> pd.DataFrame:
    """One row per picture with tracked berries. Its `berries` are in the order of the berries table."""
    by_path: dict[str, list[Any]] = {}
    for berry in rows_of(berries_with_light(season).dropna(subset="track")):
        by_path.setdefault(berry.path, []).append(berry)
    rows = [
        (path, berries[0].plot, berries[0].date, berries, len(berries), _crops_key(berries))
        for path, berries in by_path.items()
    ]
    return pd.DataFrame(rows, columns=["path", "plot", "date", "berries", "crops", "crops_key"])


def cut_tracked_berries(season: Season, photo: Any) -> Pixels:
    """(n, 224, 224, 3) in calibrated colour, for a row of `tracked_photos`."""
    correction = load_correction(season, photo.berries[0])
    return np.array([cutout.crop(correction) for cutout in load_cutouts(season, photo.berries)])


def load_cutouts(season: Season, berries: Sequence[Any]) -> Iterator[Cutout]:
    key, record = None, Record()
    for berry in berries:
        if berry.masks_key != key:
            key, record = berry.masks_key, season.store.read(berry.masks_key)
        yield Cutout.load(record, berry.index_key)


def _crops_key(berries: Sequence[Any]) -> str:
    return digest([(b.masks_key, b.index_key, b.correction_key, b.exposure_gain) for b in berries])
