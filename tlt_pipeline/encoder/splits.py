"""Ways to hold crops out. Each split is a list of folds, and each fold marks the crops that it tests on."""

import numpy as np
import pandas as pd

from tlt_pipeline.columns import units
from tlt_pipeline.imaging.types import Mask
from tlt_pipeline.names.spelling import natural_order
from tlt_pipeline.sampling import spread

# The paper trains on seven of nine columns.
SIDE_FROM = 7 / 9
EVERY_NTH_DATE = 4
MOST_FOLDS = 5


def splits(crops: pd.DataFrame) -> dict[str, list[Mask]]:
    """Those that these crops allow: each must leave two dates to learn from."""
    days = sorted(set(crops["date"]))
    candidates = {
        "side": [crops["across"].astype(float) > SIDE_FROM + 1e-9],
        # Never the first date or the last: this split asks for dates between known ones.
        "date": [crops["date"].isin(days[min(2, len(days) - 2) : -1 : EVERY_NTH_DATE])],
        "plot": _folds(crops, units(crops), ["variety", "treatment"]),
        "variety": [crops["variety"].isin(to_withhold(crops, 2) or to_withhold(crops, 1))],
        "track": _folds(crops, crops["plot"] + "\n" + crops["track"].astype("str"), ["rotten", "plot"]),
    }
    usable = {
        name: [fold.to_numpy(bool) for fold in folds if fold.any() and crops.loc[~fold, "date"].nunique() > 1]
        for name, folds in candidates.items()
    }
    return {name: folds for name, folds in usable.items() if folds}


def to_withhold(crops: pd.DataFrame, number: int) -> list[str]:
    """So many varieties, from all over the alphabet. None, unless as many as two are left to learn from."""
    varieties = sorted(set(crops["variety"].dropna()), key=natural_order)
    return spread(varieties, number) if len(varieties) >= number + 2 else []


def _folds(crops: pd.DataFrame, groups: pd.Series, shared: list[str]) -> list[pd.Series]:
    """Whole groups, dealt out in turn so that each fold has its share of each value of `shared`."""
    if groups.nunique() < 2:
        return []
    order = crops[shared].groupby(groups).last().sort_values(shared, kind="stable").index
    fold_of = groups.map(pd.Series(np.arange(len(order)) % MOST_FOLDS, order))
    return [fold_of == fold for fold in range(min(MOST_FOLDS, len(order)))]
