"""What the report shows of traits: the varieties' table, the field map, and the test against samples."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tlt_pipeline.names.spelling import natural_order
from tlt_pipeline.photos.stage import used_photos
from tlt_pipeline.report import charts
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.traits.dictionary import TRAITS, Trait
from tlt_pipeline.wording import short_day

BETTER_UNIT = {"berries_per_photo": "berries_per_m2", "berry_diameter_px": "berry_diameter_mm"}
LATEST_RED = Trait("latest_red_share", "Latest red share", "share", "", kind="share")
MOST_SAMPLE_CHARTS = 6


def traits_section(season: Season, latest: Sequence[Any]) -> dict[str, Any]:
    """`latest` holds each plot's latest row of ripeness."""
    plots, year = season.table("traits"), used_photos(season)["date"].min().year
    plots[LATEST_RED.name] = plots["plot"].map({row.plot: row.red_share for row in latest}).astype(float)
    means = {(row.variety, row.trait): row for row in rows_of(season.table("traits", "variety_traits"))}

    def is_shown(trait: Trait) -> bool:
        better = BETTER_UNIT.get(trait.name)
        return not better or plots[better].count() < plots[trait.name].count()

    # A column that only says "not reached" is worth having once.
    valued = {row.trait for row in means.values() if row.mean is not None or row.trait == TRAITS[0].name}
    tabled = [trait for trait in TRAITS if is_shown(trait) and trait.name in valued]
    mapped = [trait for trait in (*TRAITS, LATEST_RED) if is_shown(trait) and plots[trait.name].count() > 1]
    fits = season.table("traits", "sample_predictions")
    return {
        "traits": tabled,
        "trait_text": trait_text,
        "year": year,
        "variety_means": means,
        "variety_plots": [
            (variety, max(row.plots + row.plots_left_out for row in means.values() if row.variety == variety))
            for variety in sorted({variety for variety, _ in means}, key=natural_order)
        ],
        "trait_models": {row.trait: row for row in rows_of(season.table("traits", "trait_models"))},
        "treatment_effects": rows_of(season.table("traits", "treatment_effects")),
        "field": _field(plots, mapped, year) if mapped else None,
        "sample_scores": rows_of(season.table("traits", "sample_scores")),
        "sample_charts": [
            _sample_chart(rows) for _, rows in list(fits.groupby("measure"))[:MOST_SAMPLE_CHARTS]
        ],
    }


def trait_text(trait: Trait, value: float, year: int | None = None, sign: str = "") -> str:
    """Without the season's `year`, the value is a difference or an error."""
    if year and trait.kind != "number":
        return (
            f"{value:.0%}"
            if trait.kind == "share"
            else short_day(date(year - 1, 12, 31) + timedelta(round(value)))
        )
    value *= 100 if trait.kind == "share" else 1
    decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 2
    return f"{value:{sign},.{decimals}f}" + {"share": " points", "day": " days", "number": ""}[trait.kind]


def _field(plots: pd.DataFrame, traits: Sequence[Trait], year: int) -> dict[str, Any]:
    plots = plots.iloc[sorted(range(len(plots)), key=lambda row: natural_order(plots["plot"].iloc[row]))]
    rows, columns, is_placed = _places(plots)
    layers = []
    for trait in traits:
        values, known = plots[trait.name], plots[trait.name].dropna()
        reasons = plots.get(f"{trait.name}_status", pd.Series(None, plots.index)).fillna("no data")
        cells = [
            [reason, None] if np.isnan(value) else [trait_text(trait, value, year), colour]
            for value, reason, colour in zip(
                values, reasons, charts.scale_colours(values.to_numpy()), strict=True
            )
        ]
        label = trait.label + ("" if trait.kind != "number" else f", {trait.unit}")
        layers.append(
            {
                "label": label,
                "cells": cells,
                "ends": [trait_text(trait, end, year) for end in (known.min(), known.max())],
            }
        )
    return {
        "plots": list(zip(rows_of(plots), rows.tolist(), columns.tolist(), strict=True)),
        "columns": int(columns.max()),
        "placed": int(is_placed.sum()),
        "layers": layers,
    }


def _places(plots: pd.DataFrame) -> tuple[Any, Any, Any]:
    """Each plot's row and column, from 1, and whether it has its own. The others follow below, by name."""

    def ranks(names: pd.Series) -> Any:
        return pd.Index(sorted(set(names), key=natural_order)).get_indexer(pd.Index(names)) + 1

    is_placed = plots[["row", "column"]].notna().all(axis=1).to_numpy()
    placed = plots[is_placed].fillna({"rep": "", "block": ""})
    if placed.duplicated(["row", "column"]).any():
        # Rows may be numbered anew in each block.
        placed = placed.assign(row=placed["rep"] + " " + placed["block"] + " " + placed["row"])
        if placed.duplicated(["row", "column"]).any():
            placed, is_placed = placed[:0], np.zeros(len(plots), bool)
    rows, columns = np.zeros((2, len(plots)), int)
    rows[is_placed], columns[is_placed] = ranks(placed["row"]), ranks(placed["column"])
    width = columns.max() or int(np.ceil(np.sqrt(2 * len(plots))))
    below, across = np.divmod(np.arange((~is_placed).sum()), width)
    rows[~is_placed], columns[~is_placed] = rows.max() + 1 + is_placed.any() + below, across + 1
    return rows, columns, is_placed


@charts.chart
def _sample_chart(fits: pd.DataFrame) -> Figure:
    figure, axes = charts.new_figure(3.8, 3.6)
    measure, middle = fits["measure"].iloc[0].replace("_", " ")[:30], fits["value"].mean()
    axes.axline((middle, middle), slope=1, color="#999999", lw=1)
    axes.scatter(fits["predicted"], fits["value"], 14, "#333333", alpha=0.7, lw=0)
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel=f"{measure}, from the photos", ylabel=f"{measure}, as sampled")
    return figure
