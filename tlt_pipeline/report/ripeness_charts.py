"""Charts of ripening and of risk."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tlt_pipeline.report.charts import (
    PALETTE,
    Colours,
    chart,
    date_axis,
    day_numbers,
    new_figure,
    variety_legend,
)
from tlt_pipeline.ripeness.curve import fitted_shares
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import CLASS_COLUMNS, rows_of
from tlt_pipeline.wording import short_day

MOST_PANELS, MOST_DATES = 12, 12
HOT_COLOUR = "#d55e00"


@chart
def red_share_curves(ripeness: pd.DataFrame, colours: Colours) -> Figure:
    figure, axes = new_figure(7.5, 3.8)
    few = ripeness["plot"].nunique() <= len(PALETTE)
    shapes = cycle("os^Dv<>P")
    for plot, rows in ripeness.groupby("plot"):
        colour, days = colours[rows["variety"].iloc[0]], day_numbers(rows)
        axes.plot(days, rows["red_share"], color=colour, marker=next(shapes), ms=5 * few, label=f" {plot}")
        if few:
            axes.fill_between(
                days, rows["red_share_low"], rows["red_share_high"], color=colour, alpha=0.08, lw=0
            )
    axes.set(ylim=(-0.03, 1.03), ylabel="Red share (classes 4 and 5)", xlabel="Date")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    date_axis(axes.xaxis)
    if few:
        figure.legend(loc="outside right upper", title="Plot")
    else:
        variety_legend(figure, ripeness, colours)
    return figure


@chart
def ripening_curves(
    ripeness: pd.DataFrame, risk: pd.DataFrame, heat: pd.DataFrame, threshold: float, colours: Colours
) -> Figure:
    """A panel for each plot of `risk`: its red shares, its curve, its risk date, and its red and hot days."""
    plots = spread(rows_of(risk), MOST_PANELS)
    columns = min(3, len(plots))
    rows = -(-len(plots) // columns)
    figure = Figure((max(5, 3.1 * columns), 0.5 + 2.1 * rows), layout="constrained")
    first = day_numbers(ripeness).min()
    last = max(day_numbers(ripeness).max(), *(dates.date2num(p.risk_date_high or p.last_date) for p in plots))
    for number, plot in enumerate(plots, 1):
        axes, colour = figure.add_subplot(rows, columns, number), colours[plot.variety]
        seen = ripeness[ripeness["plot"] == plot.plot]
        if plot.risk_date:
            day, low, high = dates.date2num([plot.risk_date, plot.risk_date_low, plot.risk_date_high])
            days = np.linspace(first, last + 3, 120)
            curve = fitted_shares(days, day, plot.pace_days, plot.final_red_share, threshold)
            past = days <= dates.date2num(plot.last_date)
            axes.plot(days[past], curve[past], days[~past], curve[~past], "--", color=colour, lw=1.2)
            axes.axvspan(low - 0.5, high + 0.5, color="#e4e4e4", lw=0, zorder=0)
            axes.axvline(day, color="#333333", lw=1)
        errors = seen[["red_share_low", "red_share_high"]].sub(seen["red_share"], axis=0).abs().to_numpy().T
        axes.errorbar(day_numbers(seen), seen["red_share"], errors, fmt="o", ms=4, color=colour)
        hot = day_numbers(heat[(heat["plot"] == plot.plot) & (heat["red"] != "possible")])
        axes.plot(hot, np.full(len(hot), 1.08), "v", ms=4, color=HOT_COLOUR)
        axes.set(xlim=(first - 3, last + 3), ylim=(-0.04, 1.14), yticks=(0, 0.5, 1))
        axes.set_title(plot.plot[:30], loc="left", fontsize=10)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        date_axis(axes.xaxis, most_ticks=4)
    figure.supylabel("Red share", fontsize=10)
    return figure


@chart
def class_shares(ripeness: pd.DataFrame, class_colours: Sequence[str]) -> Figure:
    """The drone paper's chart: five bars for each plot and date."""
    plots = spread(list(ripeness["plot"].unique()), MOST_PANELS)
    ripeness = ripeness[ripeness["plot"].isin(plots)]
    days = spread(sorted(set(ripeness["date"])), MOST_DATES)
    figure = Figure((1.6 + max(2.4, 0.85 * len(days)), 0.8 + 0.85 * len(plots)), layout="constrained")
    panels = figure.subplots(len(plots), sharex=True, squeeze=False)[:, 0]
    for axes, plot in zip(panels, plots, strict=True):
        rows = ripeness[(ripeness["plot"] == plot) & ripeness["date"].isin(days)]
        places = np.add.outer([days.index(day) for day in rows["date"]], 0.16 * np.arange(-2, 3))
        axes.bar(places.ravel(), rows[CLASS_COLUMNS].to_numpy().ravel(), 0.15, color=class_colours)
        axes.set(ylim=(0, 1), yticks=(0, 1), xlim=(-0.5, len(days) - 0.5))
        axes.set_ylabel(plot[:20], rotation=0, ha="right", va="center")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[-1].set_xticks(range(len(days)), [short_day(day) for day in days])
    figure.supylabel("Share of berries", fontsize=10)
    return figure
