"""What the report's charts share. Each is an SVG picture."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.names.spelling import natural_order
from tlt_pipeline.report.pictures import data_address

Colours = Mapping[str, str]

UNNAMED = "no variety named"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933")
STYLE: Any = {
    "font.size": 10,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tlt",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def variety_colours(varieties: Iterable[str]) -> Colours:
    return dict(zip(sorted(set(varieties), key=natural_order), cycle(PALETTE))) | {UNNAMED: "#555555"}


def scale_colours(values: Floats) -> list[str]:
    """From dark for the least to light for the greatest, on a scale that needs no sense of hue."""
    shares = (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values) or 1)
    return [to_hex(colour) for colour in mpl.colormaps["viridis"](shares)]


def named(table: pd.DataFrame) -> pd.DataFrame:
    return table.fillna({"variety": UNNAMED})


def chart[**Arguments](draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def as_address(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        svg = io.BytesIO()
        with mpl.rc_context(STYLE), warnings.catch_warnings():
            # The browser draws the text, with fonts of its own.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            draw(*args, **kwargs).savefig(
                svg, format="svg", dpi=130, metadata=dict.fromkeys(("Date", "Creator"))
            )
        return data_address(svg.getvalue(), "svg+xml")

    return as_address


def new_figure(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def day_numbers(table: pd.DataFrame) -> Any:
    return dates.date2num(table["date"].astype("datetime64[s]").to_numpy())


def date_axis(axis: Any, most_ticks: int = 8) -> None:
    first, last = axis.get_view_interval()
    axis.set_major_locator(MaxNLocator(most_ticks, integer=True))
    axis.set_major_formatter(dates.DateFormatter("%d %b" if last - first < 365 else "%b %Y"))


def variety_legend(figure: Figure, table: pd.DataFrame, colours: Colours) -> None:
    shown = [name for name in colours if name in set(table["variety"])]
    # With more varieties than colours, a legend would mislead.
    if shown != [UNNAMED] and len(shown) <= len(PALETTE):
        lines = [Line2D([], [], color=colours[name], lw=3) for name in shown]
        figure.legend(lines, [f" {name[:30]}" for name in shown], loc="outside lower center", ncols=3)
