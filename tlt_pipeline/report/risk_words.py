"""Risk dates, heat, and plots that are off course, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.wording import count, short_day, some_of

MOST_NAMED = 7


def risk_in_brief(plot: Any) -> tuple[str, str]:
    """For a row of the risk table: the answer, and how sure it is."""
    if plot.status == "too early":
        return "too early to say", ""
    if plot.status == "already":
        return f"already on {short_day(plot.first_date_past)}", "its first photos"
    interval = f"{short_day(plot.risk_date_low)} to {short_day(plot.risk_date_high)}"
    if plot.status == "observed":
        return f"since {short_day(plot.risk_date)}", interval
    verb = "expected" if plot.risk_date > plot.last_date else "likely since"
    return f"{verb} {short_day(plot.risk_date)}", interval


def off_course_sentences(risk: pd.DataFrame) -> Iterator[str]:
    for plot in rows_of(risk[risk["off_course"]]):
        early = plot.status == "already" or (plot.lead_days or 0) > 0
        days = f"{count(round(abs(plot.lead_days)), 'day')} " if plot.lead_days else ""
        others = "plots" if plot.peers > 1 else "plot; either of the two may be the odd one"
        yield f"{plot.plot} is {days}{'ahead of' if early else 'behind'} the other {plot.variety} {others}."


def risk_findings(season: Season) -> Iterator[str]:
    risk = season.table("ripeness", "risk").sort_values("risk_date", kind="stable", na_position="first")
    for title, statuses in (
        ("At risk of overheating", ["observed", "already"]),
        ("Risk forecast", ["forecast"]),
    ):
        plots = rows_of(risk[risk["status"].isin(statuses)])
        if len(plots) > MOST_NAMED:
            first = f"{plots[0].plot}, {risk_in_brief(plots[0])[0]}"
            yield f"{title}: {count(len(plots), 'plot')}, the first {first}."
        elif named := [f"{plot.plot} {'{} ({})'.format(*risk_in_brief(plot))}" for plot in plots]:
            yield f"{title}: {', '.join(named)}."
    if len(early := risk.loc[risk["status"] == "too early", "plot"]):
        yield f"Too early to say when at risk: {some_of(early, MOST_NAMED)}."


def heat_and_course_findings(season: Season) -> Iterator[str]:
    risk, varieties, heat = (season.table("ripeness", name) for name in ("risk", "varieties", "heat_days"))
    if len(heat := heat[heat["red"] != "possible"]):
        last = heat["date"].max()
        where = some_of(heat.loc[heat["date"] == last, "plot"])
        yield f"Red and hot: {count(heat['date'].nunique(), 'day')}, the last on {short_day(last)} ({where})."
    if len(ranked := varieties.dropna(subset="rank")) > 1:
        yield f"Varieties, earliest first: {some_of(ranked['variety'], MOST_NAMED)}."
    if risk["off_course"].any():
        yield f"Ripening off course: {some_of(risk.loc[risk['off_course'], 'plot'], MOST_NAMED)}."
