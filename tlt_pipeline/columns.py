"""What several stages derive from a table's columns."""

import numpy as np
import pandas as pd

from tlt_pipeline.imaging.types import Floats


def day_ordinals(table: pd.DataFrame) -> Floats:
    """As `date.toordinal` counts them."""
    since = table["date"].astype("datetime64[s]").to_numpy() - np.datetime64("0000-12-31")
    return since / np.timedelta64(1, "D")


def days_since_start(table: pd.DataFrame) -> Floats:
    days = day_ordinals(table)
    return days - days.min()


def units(table: pd.DataFrame) -> pd.Series:
    """What is independent: the plot, or the plant of which it is one view."""
    return table["plant"].fillna(table["plot"])


def rounded(table: pd.DataFrame, decimals: int) -> pd.DataFrame:
    return table.round(dict.fromkeys(table.select_dtypes("float64"), decimals))
