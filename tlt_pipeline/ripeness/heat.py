"""Degree days, and the days on which a plot is both red and hot."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.temperatures import to_fahrenheit
from tlt_pipeline.wording import count, day_text

# Wisconsin's model of the cranberry plant: one sine a day, cut off at the top.
BASE_F, CUTOFF_F = 41, 85
LONGEST_BRIDGED_DAYS = 3
DAYS_AFTER_LAST_PHOTO = 45


def degree_days_f(low_f: Floats, high_f: Floats) -> Floats:
    """Each day's own."""
    mean, swing = (high_f + low_f) / 2, np.maximum((high_f - low_f) / 2, 1e-9)

    def above(level: float) -> Floats:
        angle = np.arcsin(np.clip((level - mean) / swing, -1, 1))
        return ((mean - level) * (np.pi / 2 - angle) + swing * np.cos(angle)) / np.pi

    return above(BASE_F) - above(CUTOFF_F)


def season_start(first_photo: date, month_day: str) -> date:
    """The last such day before the photos, which south of the equator lies in the year before."""
    start = date.fromisoformat(f"{first_photo.year}-{month_day}")
    return start if start <= first_photo else start.replace(year=start.year - 1)


def weather_table(
    daily: pd.DataFrame, start: date, last_photo: date, hot_c: float
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each day of the season that the weather spans, and what its user should know about gaps."""
    daily = daily[(daily.index >= start) & (daily.index <= last_photo + timedelta(DAYS_AFTER_LAST_PHOTO))]
    if daily.empty:
        return make_table("weather"), [
            f"The weather table has no day of this season, from {day_text(start)}."
        ]
    daily = daily.reindex(pd.date_range(daily.index[0], daily.index[-1]).date)
    missing = daily["tmax_c"].isna()
    bridged = to_fahrenheit(daily.interpolate())
    total = pd.Series(degree_days_f(*bridged.to_numpy().T), daily.index).cumsum()
    lost = missing.groupby((~missing).cumsum()).transform("sum").gt(LONGEST_BRIDGED_DAYS) & missing
    warnings = []
    if daily.index[0] > start:
        warnings.append(
            f"The weather table starts on {day_text(daily.index[0])}. Degree days count from then, and "
            f"do not compare with those counted from {day_text(start)}."
        )
    if missing.any():
        ending = f" Degree days end before {day_text(lost.idxmax())}." if lost.any() else ""  # type: ignore[arg-type]
        warnings.append(
            f"The weather table lacks {count(int(missing.sum()), 'day')}, which may have been hot.{ending}"
        )
    table = daily.round(2).assign(
        date=daily.index,
        degree_days_f=total.mask(lost.cummax()).round(1),
        hot=daily["tmax_c"] >= hot_c - 1e-6,
    )
    return make_table("weather", table), warnings


def heat_days(risk: pd.DataFrame, weather: pd.DataFrame) -> pd.DataFrame:
    """Hot days from each plot's risk date on. Those that only its interval reaches are `possible`."""
    hot = rows_of(weather[weather["hot"]])
    rows = []
    for plot in rows_of(risk[risk["status"] != "too early"]):
        likely = plot.risk_date or plot.first_date_past
        basis = "forecast" if plot.status == "forecast" else "observed"
        rows += [
            {"plot": plot.plot, "date": day.date, "tmax_c": day.tmax_c}
            | {"red": basis if day.date >= likely else "possible"}
            for day in hot
            if day.date >= (plot.risk_date_low or likely)
        ]
    return make_table("heat_days", rows)
