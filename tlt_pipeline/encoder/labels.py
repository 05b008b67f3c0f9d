"""What a season's labels let the encoder learn."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from tlt_pipeline.columns import days_since_start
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
