"""Every trait by variety, with the plot as the unit."""

from typing import Any

import pandas as pd

from tlt_pipeline.columns import rounded, units
from tlt_pipeline.schemas import make_table
from tlt_pipeline.traits.dictionary import TRAITS
from tlt_pipeline.traits.mixed_model import analyse


def variety_tables(traits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    named = traits.dropna(subset="variety")
    named = named.assign(
        unit=units(named),
        treatment=named["treatment"].fillna(""),
        # Blocks are often numbered anew in each replicate.
        block=named["rep"].fillna("") + "\n" + named["block"].fillna(""),
    )
    rows: dict[str, list[dict[str, Any]]] = {
        "variety_traits": [],
        "trait_models": [],
        "treatment_effects": [],
    }
    for trait in (trait for trait in TRAITS if trait.by_variety):
        # Whole bogs and marked plots are not one trial, so the kind that has more of this trait is taken.
        plots = max(
            (named[named["kind"] == kind] for kind in ("plot", "drone")),
            key=lambda of: of[trait.name].count(),
        )
        status = plots[f"{trait.name}_status"] if trait.has_status else pd.Series(None, plots.index, "str")
        each = (
            plots.assign(value=plots[trait.name], status=status)
            .groupby(["variety", "unit"], as_index=False)
            .agg({"value": "mean", **dict.fromkeys(("treatment", "block", "status"), "first")})
        )
        each["status"] = each["status"].where(each["value"].isna())
        varieties = each.groupby("variety").agg(
            plots=("value", "count"), plots_left_out=("status", "count"), status=("status", "first")
        )
        # The mean of the few that have come so far would flatter a late variety.
        varieties["status"] = varieties["status"].where(varieties["plots_left_out"] >= varieties["plots"])
        measured = each[each["variety"].map(varieties["status"]).isna()].dropna(subset="value")
        about = {"trait": trait.name}
        if len(measured):
            analysis = analyse(measured)
            varieties = varieties.join(analysis.means)
            rows["trait_models"].append(
                about | analysis.summary | {"plots": len(measured), "varieties": len(analysis.means)}
            )
            rows["treatment_effects"] += [about | effect for effect in analysis.effects]
        known = varieties[varieties["plots"] + varieties["plots_left_out"] > 0]
        rows["variety_traits"] += known.reset_index().assign(**about).to_dict("records")  # type: ignore[arg-type]
    tables = {name: make_table(name, of_name) for name, of_name in rows.items()}
    return {name: rounded(table, 4) for name, table in tables.items()}
