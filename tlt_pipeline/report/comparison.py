"""A page that sets seasons side by side, from their published tables."""

import json
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import dates
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from tlt_pipeline.errors import InputError, explain
from tlt_pipeline.names.spelling import natural_order, usual_spellings
from tlt_pipeline.report import charts
from tlt_pipeline.report.page import template
from tlt_pipeline.report.traits_section import trait_text
from tlt_pipeline.results import COMPARISON, LAST_FULL_RUN, REPORT, read_published
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.store import write_atomically
from tlt_pipeline.traits.dictionary import TRAITS

MOST_PANELS = 12
COMPARABLE = [trait for trait in TRAITS if trait.by_variety and trait.unit not in ("px", "a photo")]
LINES = list(zip(("-", "--", ":", "-."), "os^D", strict=True))


def finished_seasons(results: Path) -> dict[str, Path]:
    """The folder that holds each season's last report."""
    files = [*results.glob(f"[!.]*/{LAST_FULL_RUN}/{REPORT}"), *results.glob(f"[!.]*/{REPORT}")]
    found = {file.relative_to(results).parts[0]: file.parent for file in files}
    return {name: found[name] for name in sorted(found, key=natural_order)}


def compare_seasons(results: Path, names: Sequence[str]) -> Path:
    """All that have a report, unless some are named."""
    folders = finished_seasons(results)
    if missing := [name for name in names if name not in folders]:
        raise InputError(f"{results} holds no report of '{missing[0]}'. Run that season first.")
    if len(folders := {name: folders[name] for name in names or folders}) < 2:
        raise InputError(f"A comparison needs two seasons with a report in {results}. Run another.")
    try:
        write_atomically(results / COMPARISON, _page(results, folders).encode())
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise InputError(
            f"The tables in {results} cannot be compared ({explain(error)}). Run the seasons again."
        ) from error
    return results / COMPARISON


def _page(results: Path, folders: dict[str, Path]) -> str:
    seasons = [_describe(name, folder, results) for name, folder in folders.items()]

    def joined(table: str) -> pd.DataFrame:
        return pd.concat(
            [read_published(folder, table).assign(season=name) for name, folder in folders.items()]
        )

    plots, means = joined("plots"), joined("variety_traits")
    spelling = usual_spellings(plots["variety"].dropna())
    plots["variety"], means["variety"] = (table["variety"].map(spelling) for table in (plots, means))
    ripeness = joined("ripeness").query("in_curve").merge(plots[["season", "plot", "variety"]])
    return template("comparison.html").render(
        seasons=seasons,
        traits=[trait for trait in COMPARABLE if (means["trait"] == trait.name).any()],
        varieties=sorted(set(means["variety"]), key=natural_order),
        means={(row.season, row.variety, row.trait): row for row in rows_of(means)},
        colours=(colours := charts.variety_colours(spelling.values())),
        curves=_curves(ripeness, seasons, colours) if len(ripeness) else None,
        trait_text=trait_text,
    )


def _describe(name: str, folder: Path, results: Path) -> dict[str, Any]:
    photos = read_published(folder, "photos").query("status == 'ok'")
    settings = json.loads((folder / "run.json").read_bytes())["settings"]
    return {
        "name": name,
        "address": (folder / REPORT).relative_to(results).as_posix(),
        **{"first": photos["date"].min(), "last": photos["date"].max(), "dates": photos["date"].nunique()},
        **{"plots": photos["plot"].nunique(), "photos": len(photos), "simulated": settings["simulated"]},
        "calibrated": bool((read_published(folder, "calibration")["status"] != "none").any()),
        "classes": settings.get("albedo", {}).get("centres", "fixed"),
        "has_traits": (folder / "tables/traits.csv").exists(),
    }


@charts.chart
def _curves(ripeness: pd.DataFrame, seasons: Sequence[dict[str, Any]], colours: charts.Colours) -> Figure:
    """A panel for each variety, or for each plot that has none, with the years laid over each other."""
    ripeness = ripeness.assign(panel=ripeness["variety"].fillna(ripeness["plot"]))
    shared = ripeness.groupby("panel")["season"].nunique()
    panels = spread(sorted(shared.index[shared >= min(2, shared.max())], key=natural_order), MOST_PANELS)
    columns = min(3, len(panels))
    rows = -(-len(panels) // columns)
    figure, styles = (
        Figure((max(5, 3.1 * columns), 1.1 + 2.1 * rows), layout="constrained"),
        list(zip(seasons, cycle(LINES))),
    )
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number, sharex=figure.axes[0] if figure.axes else None)
        for season, (line, marker) in styles:
            own = ripeness[(ripeness["panel"] == panel) & (ripeness["season"] == season["name"])]
            means = own.groupby("date", as_index=False)[["red_share"]].mean()
            days = charts.day_numbers(means) - dates.date2num(season["first"].replace(month=1, day=1))
            axes.plot(
                days,
                means["red_share"],
                line,
                marker=marker,
                ms=4,
                color=colours.get(panel, colours[charts.UNNAMED]),
            )
        axes.set(ylim=(-0.04, 1.04), yticks=(0, 0.5, 1))
        axes.set_title(panel[:30], loc="left", fontsize=10)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        charts.date_axis(axes.xaxis, most_ticks=4)
    figure.supylabel("Red share", fontsize=10)
    keys = [Line2D([], [], color="#333333", ls=line, marker=marker) for _, (line, marker) in styles]
    figure.legend(
        keys,
        [f" {season['name'][:30]}" for season in seasons],
        loc="outside lower center",
        ncols=3,
        handlelength=3.5,
    )
    return figure
