"""Each plot's traits. Nothing is extrapolated: a trait that the photos do not bracket is left blank."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import scipy

from tlt_pipeline.columns import day_ordinals, rounded
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.schemas import CLASS_COLUMNS, make_table
from tlt_pipeline.traits.dictionary import NOT_REACHED, PASSED

COUNTED_DATES = 3
SIZE_QUANTILE = 0.75


def plot_traits(
    plots: pd.DataFrame, ripeness: pd.DataFrame, berries: pd.DataFrame, leads: pd.DataFrame, year: int
) -> pd.DataFrame:
    """Days are counted from the start of `year`, and run on past its end."""
    courses = dict(list(ripeness[ripeness["in_curve"]].groupby("plot")))
    rows = [_ripening(courses[plot], year) if plot in courses else {} for plot in plots["plot"]]
    counted = ripeness[ripeness["counted"] == "detected"].groupby("plot").tail(COUNTED_DATES)
    parts: list[Any] = [
        counted.groupby("plot")[["berries_per_m2", "berries_per_photo"]].median(),
        _sizes(berries),
        _rot_shares(berries),
        leads.set_index("plot")[["lead_days", "lead_over_check_days"]],
    ]
    table = pd.concat([plots, pd.DataFrame(rows, plots.index, dtype=object)], axis=1)
    for part in parts:
        table = table.join(part, on="plot")
    table = make_table("traits", table)
    return rounded(table, 3)


def _ripening(course: pd.DataFrame, year: int) -> dict[str, Any]:
    new_years_eve = date(year - 1, 12, 31)
    days, berries = day_ordinals(course) - new_years_eve.toordinal(), course["classed"].to_numpy(float)
    # Pooling dips keeps one odd date from counting as a crossing.
    rising = scipy.optimize.isotonic_regression(course["red_share"].to_numpy(), weights=berries).x
    on = {share: _crossing(days, rising, berries, share) for share in (0.1, 0.25, 0.5, 0.75, 0.9)}
    classes, shares = np.arange(1, 6), course[CLASS_COLUMNS].to_numpy()
    uniformity = 1 - np.sqrt((shares @ classes**2 - (shares @ classes) ** 2).clip(0)) / 2
    final = course["red_share"].iloc[-1] if course["ripeness_ratio"].notna().any() else NOT_REACHED
    row = {
        **_trait("red_50_day", float, on[0.5]),
        **_trait("ripening_rate_points_per_day", lambda late, early: 50 / (late - early), on[0.75], on[0.25]),
        **_trait("ripening_10_90_days", np.subtract, on[0.9], on[0.1]),
        **_trait("uniformity", lambda day: np.interp(day, days, uniformity), on[0.5]),
        **_trait("final_red_share", float, final),
        "berries_classed": berries[-1],
    }
    return row | (
        {"red_50_date": new_years_eve + timedelta(round(row["red_50_day"]))} if "red_50_day" in row else {}
    )


def _crossing(days: Floats, rising: Floats, berries: Floats, share: float) -> float | str:
    if rising[-1] < share:
        return NOT_REACHED
    if (after := int(np.argmax(rising >= share))) == 0:
        return PASSED
    # Ripening is a straight line on this scale. A count of none stands for half a berry.
    around = np.s_[after - 1 : after + 1]
    least = np.minimum(0.5 / (berries[around] + 1), min(share, 1 - share) / 2)
    logits = scipy.special.logit(rising[around].clip(least, 1 - least))
    return float(np.interp(scipy.special.logit(share), logits, days[around]))


def _trait(name: str, measure: Callable[..., Any], *values: float | str) -> dict[str, Any]:
    """The trait, or else why one of the values that it needs is missing."""
    if reasons := [value for value in values if isinstance(value, str)]:
        return {f"{name}_status": reasons[0]}
    return {name: measure(*values)}


def _latest(berries: pd.DataFrame) -> pd.DataFrame:
    return berries[berries["date"] == berries.groupby("plot")["date"].transform("max")]


def _sizes(berries: pd.DataFrame) -> pd.DataFrame:
    whole = _latest(berries[(berries["mask"] != "disc") & ~berries["rotten"]])
    areas = whole.groupby("plot")[["area_mm2", "area_px"]].quantile(SIZE_QUANTILE)
    return (2 * (areas / np.pi) ** 0.5).set_axis(["berry_diameter_mm", "berry_diameter_px"], axis=1)


def _rot_shares(berries: pd.DataFrame) -> pd.Series:
    """Where nobody has marked rot, a share of 0 would be a claim."""
    judged = berries[(berries["source"] != "detected") & bool(berries["rotten"].any())]
    tracks = judged.groupby(["plot", "track"], as_index=False)[["rotten"]].any()
    each = pd.concat([tracks, _latest(judged[judged["track"].isna()])])
    return each.groupby("plot")["rotten"].mean().rename("rot_share")
