"""Each plot's risk date, the varieties in order of ripening, and the plots that are off course."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import scipy

from tlt_pipeline.ripeness.curve import CONFIDENCE, Crossing, find_crossing
from tlt_pipeline.ripeness.shares import courses
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.settings import RipenessSettings

DATED = ("observed", "forecast")


def risk_tables(
    ripeness: pd.DataFrame, plots: pd.DataFrame, settings: RipenessSettings
) -> dict[str, pd.DataFrame]:
    finished = set(ripeness.dropna(subset="ripeness_ratio")["plot"])
    listed = {plot.plot: plot for plot in rows_of(plots)}
    crossings, rows = {}, {}
    for plot, course in courses(ripeness):
        final = course.shares[-1] if plot in finished else None
        crossings[plot] = find_crossing(course, settings.risk_threshold, final)
        rows[plot] = _dates(crossings[plot]) | {
            **{"plot": plot, "variety": listed[plot].variety, "finished": plot in finished},
            **{"last_date": _date(course.days[-1]), "off_course": False},
        }
    varieties: dict[str, list[str]] = {}
    for plot in crossings:
        if listed[plot].variety:
            varieties.setdefault(listed[plot].variety, []).append(plot)
    for of_variety in varieties.values():
        for plot in of_variety:
            # A treatment may shift ripening, and is no fault of the plot's.
            peers = [
                crossings[p]
                for p in of_variety
                if p != plot and listed[p].treatment == listed[plot].treatment
            ]
            rows[plot] |= _against_peers(crossings[plot], peers, settings.off_course_days)
    ranked = _ranked(
        {name: [crossings[plot] for plot in of_variety] for name, of_variety in varieties.items()}
    )
    return {"risk": make_table("risk", rows.values()), "varieties": make_table("varieties", ranked)}


def _date(day: float) -> date:
    return date.fromordinal(round(day))


def _dates(crossing: Crossing) -> dict[str, Any]:
    row: dict[str, Any] = {"status": crossing.status}
    if crossing.status in DATED:
        row |= {"risk_date": _date(crossing.day), "final_red_share": crossing.final_share}
        row |= {"risk_date_low": _date(crossing.low), "risk_date_high": _date(crossing.high)}
        row["pace_days"] = crossing.pace_days
    return row | {"first_date_past": crossing.first_past and _date(crossing.first_past)}


def _half_width(crossing: Crossing) -> float:
    return (crossing.high - crossing.low) / 2


def _against_peers(own: Crossing, peers: list[Crossing], least_days: float) -> dict[str, Any]:
    """The lead over the variety's other plots. It is off course if that is large, and no accident."""
    peers = [peer for peer in peers if peer.status in DATED]
    if not peers:
        return {}
    # With the plot itself in the median, one stray among three does not make the other two look astray.
    voters = [*peers, own] if len(peers) > 1 else peers
    usual = float(np.median([voter.day for voter in voters]))
    doubt = float(np.median([_half_width(peer) for peer in peers])) / len(peers) ** 0.5
    if own.status in DATED:
        lead = usual - own.day
        astray = abs(lead) >= least_days and abs(lead) > np.hypot(doubt, _half_width(own))
        return {"peers": len(peers), "lead_days": round(lead, 1), "off_course": astray}
    # A plot without a date is still off course if even its bound is.
    beyond = usual - own.day if own.status == "already" else own.low - usual
    return {"peers": len(peers), "off_course": beyond >= max(least_days, doubt)}


def _ranked(varieties: dict[str, list[Crossing]]) -> list[dict[str, Any]]:
    """Earliest first. A variety is ranked once more than half of its plots have a date."""
    rows = []
    for name, crossings in varieties.items():
        dated = [crossing for crossing in crossings if crossing.status in DATED]
        row: dict[str, Any] = {"variety": name, "plots": len(crossings), "plots_dated": len(dated)}
        row["plots_observed"] = sum(crossing.status == "observed" for crossing in dated)
        if 2 * len(dated) > len(crossings):
            days = np.array([crossing.day for crossing in dated])
            half = np.linalg.norm([_half_width(crossing) for crossing in dated]) / len(dated)
            if len(dated) > 1:
                half = max(
                    half, scipy.special.ndtri((1 + CONFIDENCE) / 2) * days.std(ddof=1) / len(dated) ** 0.5
                )
            row |= {"day": days.mean(), "risk_date": _date(days.mean())}
            row |= {"risk_date_low": _date(days.mean() - half), "risk_date_high": _date(days.mean() + half)}
        rows.append(row)
    rows.sort(key=lambda row: (row.get("day", np.inf), row["variety"]))
    return [row | {"rank": rank if "day" in row else None} for rank, row in enumerate(rows, 1)]
