"""What a season's labels let the encoder learn."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.settings import HEADS

UNKNOWN = -1
_COLUMNS = {"variety": "variety", "treatment": "treatment", "rot": "rotten"}


@dataclass(frozen=True)
class Labels:
    values: dict[str, Floats]
    """By head: each crop's days since the first date, or else its class number or UNKNOWN."""

    @classmethod
    def of(cls, crops: pd.DataFrame, heads: Collection[str] = HEADS) -> "Labels":
        """A label with one value has no head."""
        values = {"time": days_since_start(crops)} if "time" in heads else {}
        for head, column in _COLUMNS.items():
            if head in heads and crops[column].nunique() > 1:
                values[head] = pd.factorize(crops[column], sort=True)[0]
        return cls(values)

    def __getitem__(self, rows: Floats) -> "Labels":
        return Labels({head: values[rows] for head, values in self.values.items()})

    @property
    def classes(self) -> dict[str, Floats]:
        return {head: values for head, values in self.values.items() if head != "time"}


def day_ordinals(table: pd.DataFrame) -> Floats:
    """As `date.toordinal` counts them."""
    return (table["date"].astype("datetime64[s]").to_numpy() - np.datetime64("0000-12-31")) / np.timedelta64(
        1, "D"
    )


def days_since_start(table: pd.DataFrame) -> Floats:
    days = day_ordinals(table)
    return days - days.min()


def units(table: pd.DataFrame) -> pd.Series:
    """What is independent: the plot, or the plant of which it is one view."""
    return table["plant"].fillna(table["plot"])
