"""Charts of the map, and of the tracks and forecasts on it."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tlt_pipeline.report.charts import (
    Colours,
    chart,
    date_axis,
    day_numbers,
    new_figure,
    variety_legend,
)

MOST_POINTS = 6000
MOST_LINES = 60


@chart
def map_by_date(points: pd.DataFrame) -> Figure:
    figure, axes = new_figure(5.4, 4.4)
    points = points.sample(min(len(points), MOST_POINTS), random_state=0)
    size = 5 if len(points) > 1000 else 14
    dots = axes.scatter(points["map_x"], points["map_y"], size, day_numbers(points), lw=0, rasterized=True)
    date_axis(figure.colorbar(dots, location="bottom", label="Date", aspect=40).ax.xaxis)
    _map_axes(axes)
    return figure


@chart
def map_tracks(
    points: pd.DataFrame, tracks: pd.DataFrame, rollouts: pd.DataFrame, colours: Colours
) -> Figure:
    figure, axes = new_figure(5.4, 4.4)
    points = points.sample(min(len(points), MOST_POINTS), random_state=0)
    axes.scatter(points["map_x"], points["map_y"], 5, "#dddddd", lw=0, rasterized=True)
    for rows in _some_subjects(tracks):
        axes.plot(rows["map_x"], rows["map_y"], color=colours[rows["variety"].iloc[0]], lw=0.7, alpha=0.6)
    for variety, rows in rollouts.groupby("variety"):
        ends = {"marker": "o", "markevery": [-1]}
        axes.plot(rows["map_x"], rows["map_y"], color=colours[str(variety)], lw=2.6, **ends)  # type: ignore[arg-type]
    _map_axes(axes)
    variety_legend(figure, tracks, colours)
    return figure


@chart
def place_by_date(tracks: pd.DataFrame, forecasts: pd.DataFrame, colours: Colours) -> Figure:
    figure = Figure((7.5, 4.6), layout="constrained")
    subjects = _some_subjects(tracks)
    ahead = dict(list(forecasts.fillna({"track": ""}).groupby(["plot", "track"])))
    for axes, axis in zip(figure.subplots(2, sharex=True), ("map_x", "map_y"), strict=True):
        for rows in subjects:
            colour = colours[rows["variety"].iloc[0]]
            axes.plot(day_numbers(rows), rows[axis], color=colour, lw=1, marker=".", ms=3)
            if (future := ahead.get((rows["plot"].iloc[0], rows["track"].iloc[0]))) is not None:
                line = pd.concat([rows.tail(1), future])
                axes.plot(day_numbers(line), line[axis], color=colour, lw=1, ls="--")
                band = future[f"{axis}_low"], future[f"{axis}_high"]
                axes.fill_between(
                    day_numbers(future), *band, color=colour, alpha=min(0.15, 0.8 / len(subjects)), lw=0
                )
        axes.set_ylabel(f"Map {axis[-1]} (no unit)")
    axes.set_xlabel("Date")
    date_axis(axes.xaxis)
    variety_legend(figure, tracks, colours)
    return figure


def _some_subjects(tracks: pd.DataFrame) -> list[pd.DataFrame]:
    subjects = [rows for _, rows in tracks.fillna({"track": ""}).groupby(["plot", "track"])]
    return subjects[:: -(-len(subjects) // MOST_LINES)]


def _map_axes(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[], xlabel="Map x", ylabel="Map y")
