"""Charts of the map, of the tracks and forecasts on it, and of the plots' leads."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from tlt_pipeline.imaging.types import Pixels
from tlt_pipeline.report.charts import Colours, chart, date_axis, day_numbers, new_figure, variety_legend

MOST_LINES = 60
MOST_LEADS = 48
THUMBNAIL_PT = 17


@chart
def map_of_berries(points: pd.DataFrame, thumbnails: Sequence[Pixels]) -> Figure:
    """The thumbnails are RGBA, one for each point."""
    figure, axes = new_figure(7.5, 4.8)
    axes.scatter(points["map_x"], points["map_y"], 0)
    for place, pixels in zip(points[["map_x", "map_y"]].to_numpy(), thumbnails, strict=True):
        picture = OffsetImage(pixels, zoom=THUMBNAIL_PT / len(pixels))
        axes.add_artist(AnnotationBbox(picture, tuple(place), frameon=False, pad=0))
    axes.set(xticks=[], yticks=[], xlabel="Map x (no unit)", ylabel="Map y (no unit)")
    return figure


@chart
def place_by_date(
    tracks: pd.DataFrame, rollouts: pd.DataFrame, forecasts: pd.DataFrame, colours: Colours
) -> Figure:
    figure = Figure((7.5, 4.8), layout="constrained")
    subjects = [rows for _, rows in tracks.fillna({"track": ""}).groupby(["plot", "track"])]
    subjects = subjects[:: -(-len(subjects) // MOST_LINES)]
    ahead = dict(list(forecasts.fillna({"track": ""}).groupby(["plot", "track"])))
    for axes, axis in zip(figure.subplots(2, sharex=True), ("map_x", "map_y"), strict=True):
        for variety, rows in rollouts.groupby("variety"):
            colour, band = colours[str(variety)], (rows[f"{axis}_low"], rows[f"{axis}_high"])
            axes.fill_between(day_numbers(rows), *band, color=colour, alpha=0.18, lw=0)
            axes.plot(day_numbers(rows), rows[axis], color=colour, lw=2.2)
        for rows in subjects:
            colour = colours[rows["variety"].iloc[0]]
            axes.plot(day_numbers(rows), rows[axis], color=colour, lw=0.6, marker=".", ms=2.5, alpha=0.7)
            if (future := ahead.get((rows["plot"].iloc[0], rows["track"].iloc[0]))) is not None:
                line = pd.concat([rows.tail(1), future])
                axes.plot(day_numbers(line), line[axis], color=colour, lw=0.8, ls="--")
                band = future[f"{axis}_low"].iloc[-1], future[f"{axis}_high"].iloc[-1]
                axes.vlines(day_numbers(future)[-1], *band, color=colour, lw=1.5, alpha=0.4)
        axes.set_ylabel(f"Map {axis[-1]} (no unit)")
    axes.set_xlabel("Date")
    date_axis(axes.xaxis)
    variety_legend(figure, tracks, colours)
    return figure


@chart
def lead_chart(leads: pd.DataFrame, colours: Colours) -> Figure:
    """Of many plots, those that are furthest from their variety."""
    leads = leads.loc[leads["lead_days"].abs().nlargest(MOST_LEADS).index].sort_values("lead_days")
    figure, axes = new_figure(6, 1.5 + 0.19 * len(leads))
    rows, tints = np.arange(len(leads)), leads["variety"].map(colours).tolist()
    axes.barh(rows, 2 * leads["band_days"], 1, -leads["band_days"], color="#ececec")
    axes.axvline(0, color="#888888", lw=0.8)
    axes.hlines(rows, leads["lead_days_low"], leads["lead_days_high"], tints, lw=1.4)
    axes.scatter(leads["lead_days"], rows, np.where(leads["off_course"], 70, 22), tints, zorder=3)
    axes.set_yticks(rows, leads["plot"].str[:30], fontsize=8)
    axes.use_sticky_edges = False
    axes.set(xlabel="Days ahead of its variety (+) or behind (-)", ylim=(-0.7, len(leads) - 0.3))
    variety_legend(figure, leads, colours)
    return figure
