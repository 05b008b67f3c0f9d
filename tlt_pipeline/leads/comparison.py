"""Compare each plot with the others of its variety, and flag those outside the band of ordinary plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import scipy

from tlt_pipeline.columns import rounded
from tlt_pipeline.leads.looks import Looks
from tlt_pipeline.leads.pace import Lead, Pace
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import make_table

MOST_PEERS = 12
LEAST_UNITS_FOR_SCATTER = 8
BAND_SPREADS, INTERVAL_SPREADS = 3, 1.645
SCALE_DOUBT = 0.2
"""The pace of growth is itself estimated, so a lead is doubtful in proportion."""
UNLIKE_SPREADS, UNLIKE_RATIO = 4, 1.5


@dataclass(frozen=True)
class Comparison:
    lead: Lead | None
    peers: list[Looks]
    distances: pd.Series
    """By day, to the most similar peer."""


def leads_table(plots: Sequence[Looks], pace: Pace, check: str | None, least_days: float) -> pd.DataFrame:
    varieties: dict[str | None, list[Looks]] = {}
    for plot in plots:
        varieties.setdefault(plot.variety, []).append(plot)
    compared = [_compare(plot, varieties[plot.variety], pace) for plot in plots]
    with_lead = [(plot.unit, one.lead.days) for plot, one in zip(plots, compared, strict=True) if one.lead]
    scatter = 0.0
    if len(dict(with_lead)) >= LEAST_UNITS_FOR_SCATTER:
        scatter = scipy.stats.median_abs_deviation([days for _, days in with_lead], scale="normal")
    rows = []
    for plot, one, unlike_from in zip(plots, compared, _unlike_from(plots, compared), strict=True):
        row: dict[str, Any] = {"plot": plot.plot, "variety": plot.variety, "peers": len(one.peers)}
        if unlike_from:
            row |= _evidence(plot, one, "unlike", unlike_from)
        if lead := one.lead:
            doubt = max(lead.error_days, scatter) if scatter else _widened(lead.error_days, len(plot.days))
            band = max(least_days, BAND_SPREADS * doubt)
            half = INTERVAL_SPREADS * np.hypot(doubt, SCALE_DOUBT * lead.days)
            row |= {
                "lead_days": lead.days,
                "lead_days_low": lead.days - half,
                "lead_days_high": lead.days + half,
            }
            row["band_days"] = band
            if abs(lead.days) > band:
                row |= _evidence(plot, one, "ahead" if lead.days > 0 else "behind", lead.clearest_day)
        if check and (
            lead := (one if plot.variety == check else _compare(plot, varieties[check], pace)).lead
        ):
            row["lead_over_check_days"] = lead.days
        rows.append(row | {"off_course": "reason" in row})
    table = make_table("leads", rows)
    return rounded(table, 1)


def _widened(error_days: float, dates: int) -> float:
    """By Student's t: with too few plots to show their scatter, the error rests on a few dates alone."""
    return error_days * scipy.special.stdtrit(dates - 1, scipy.special.ndtr(BAND_SPREADS)) / BAND_SPREADS


def _compare(plot: Looks, variety: Sequence[Looks], pace: Pace) -> Comparison:
    peers = spread([other for other in variety if other.unit != plot.unit], MOST_PEERS)
    leads: dict[str, list[Lead]] = {}
    distances = np.full(len(plot.days), np.nan)
    for peer in peers:
        shared = (peer.days[0] <= plot.days) & (plot.days <= peer.days[-1])
        differences = plot.features[shared] - peer.on(plot.days[shared])
        distances[shared] = np.fmin(distances[shared], np.linalg.norm(differences / pace.spread, axis=1))
        if lead := pace.lead(plot.days[shared], differences):
            leads.setdefault(peer.unit, []).append(lead)
    by_day = pd.Series(distances, plot.days)
    if not leads:
        return Comparison(None, peers, by_day)
    votes = [np.mean([lead.days for lead in of_unit]) for of_unit in leads.values()]
    # With the plot itself in the median, one stray among three does not make the other two look astray.
    days = float(np.median(votes + [0] * (len(votes) == 2 and plot.variety == peers[0].variety)))
    every = [lead for of_unit in leads.values() for lead in of_unit]
    # A pair's error is that of two plots, and the peers' part of it averages out.
    error = float(np.median([lead.error_days for lead in every]) * ((1 + 1 / len(votes)) / 2) ** 0.5)
    return Comparison(
        Lead(days, error, min(every, key=lambda lead: abs(lead.days - days)).clearest_day), peers, by_day
    )


def _unlike_from(plots: Sequence[Looks], compared: Sequence[Comparison]) -> list[float | None]:
    """For each plot, the first of two dates running on which it lies unusually far from its peers."""
    distances = (pd.concat([one.distances for one in compared], axis=1, sort=True) + 1e-6).apply(np.log)
    units = distances.notna().T.groupby([plot.unit for plot in plots]).any().sum()
    excess = distances.sub(distances.median(axis=1), axis=0)[units >= LEAST_UNITS_FOR_SCATTER]
    limit = max(np.log(UNLIKE_RATIO), UNLIKE_SPREADS * 1.4826 * excess.abs().stack().median())
    firsts = []
    for _, of_plot in excess.items():
        far = of_plot.dropna() > limit
        firsts.append(next(iter(far.index[far & far.shift(-1, fill_value=False)]), None))
    return firsts


def _evidence(plot: Looks, comparison: Comparison, reason: str, day: float) -> dict[str, Any]:
    """The plot's photo of that day, and that of the most usual peer among those seen nearest to it."""
    gaps = [abs(peer.days - day).min() for peer in comparison.peers]
    peers = [peer for peer, gap in zip(comparison.peers, gaps, strict=True) if gap == min(gaps)]
    looks = np.vstack([peer.on(np.array([day])) for peer in peers])
    usual = peers[np.linalg.norm(looks - np.median(looks, axis=0), axis=1).argmin()]
    path, peer_path = (one.paths[abs(one.days - day).argmin()] for one in (plot, usual))
    return {"reason": reason, "date": date.fromordinal(int(day)), "path": path, "peer_path": peer_path}
