"""How each plot looks on each date: the mean of its patches' frozen features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tlt_pipeline.columns import day_ordinals, units
from tlt_pipeline.features import load_features
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season


@dataclass(frozen=True)
class Looks:
    """One plot through the season."""

    plot: str
    variety: str | None
    unit: str
    days: Floats
    """As ordinals, rising."""
    features: Floats
    paths: list[str]
    """A photo of each day."""

    def on(self, days: Floats) -> Floats:
        """Between its own dates, it is taken to change evenly."""
        place = np.interp(days, self.days, np.arange(len(self.days)))
        before, after = self.features[np.floor(place).astype(int)], self.features[np.ceil(place).astype(int)]
        return before + (place % 1)[:, None].astype("f4") * (after - before)


def plot_looks(season: Season) -> list[Looks]:
    photos = season.table("patch_features").merge(season.table("photos", "plots"), on="plot")
    photos = photos.assign(day=day_ordinals(photos), unit=units(photos)).sort_values("path")
    return [_looks(season, of_plot) for _, of_plot in photos.groupby("plot")]


def _looks(season: Season, photos: pd.DataFrame) -> Looks:
    visits: dict[float, list] = {}
    for photo in rows_of(photos.sort_values("day", kind="stable")):
        visits.setdefault(photo.day, []).append(photo)
    features = [
        np.vstack([load_features(season, one.features_key, one.tints_key) for one in visit]).mean(0, "f4")
        for visit in visits.values()
    ]
    paths = [visit[0].path for visit in visits.values()]
    return Looks(photo.plot, photo.variety, photo.unit, np.array(list(visits)), np.array(features), paths)
