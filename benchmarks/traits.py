"""Variety order and heritability, from a replicated simulated trial's photos and a few clicks.

Run: python -m benchmarks.traits [SEED]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import run_stages, scratch, show
from tlt_pipeline.simulate import Design, render_season
from tlt_pipeline.simulate.design import trial_plots
from tlt_pipeline.simulate.truth import visible
from tlt_pipeline.traits.mixed_model import analyse

PLOT_SPREAD_DAYS, BLOCK_DAYS, TREATED_LEAD_DAYS, ALL_LEAD_DAYS = 4, 2, 3, 10
CLICKED_PLOT = "P001"
SETTINGS = """simulated = true
features.backbone = "dinov2-small"
patches.long_side_px = 224
alignment.matcher = "sift"
detector.photos = "all"
"""


def render_trial(seed: int, work: Path) -> tuple[Path, Path]:
    """Every berry of one plot is clicked on its last dates. Samples are the truth's red share, with noise."""
    folder, truth, random = (
        work / f"simulated-trial-{seed}",
        work / f"truth-{seed}",
        np.random.default_rng(seed),
    )
    design = Design(seed, varieties=6, replicates=3, sessions=9, photo_px=(896, 597), bogs=0, tracked_plots=0)
    leads = {
        plot.name: ALL_LEAD_DAYS
        + random.normal(0, PLOT_SPREAD_DAYS)
        + BLOCK_DAYS * ((plot.rep or 0) - 2)
        + TREATED_LEAD_DAYS * (plot.treatment == "treated")
        for plot in trial_plots(design)
    }
    render_season(replace(design, lead_days=tuple(leads.items())), folder, truth)
    berries = visible(pd.read_csv(truth / "berries.csv")).query("plot == @CLICKED_PLOT")
    berries = berries[berries["date"].isin(sorted(set(berries["date"]))[-6::2])]
    clicks = berries[["path", "x_px", "y_px"]].round()
    (folder / "clicks").mkdir(exist_ok=True)
    pd.concat([clicks, clicks[["path"]].drop_duplicates().assign(label="complete")]).to_csv(
        folder / "clicks/berries.csv", index=False
    )
    samples = pd.read_csv(truth / "ripeness.csv").groupby("plot").tail(4)
    samples = samples.assign(anthocyanin=40 * samples["red_share"] + random.normal(0, 3, len(samples)))
    samples["yield"] = random.normal(300, 30, len(samples))
    samples[["plot", "date", "anthocyanin", "yield"]].round(1).to_csv(folder / "samples.csv", index=False)
    (folder / "season.toml").write_text(SETTINGS)
    return folder, truth


def measure(seed: int, work: Path) -> None:
    folder, truth = render_trial(seed, work)
    season = run_stages(folder, work / "data", "traits")
    planted = pd.read_csv(truth / "plots.csv")
    true = analyse(planted.assign(value=planted["red_day"], block=planted["rep"].astype(str)))
    means, models, effects = (
        season.table("traits", name).query("trait == 'red_50_day'")
        for name in ("variety_traits", "trait_models", "treatment_effects")
    )
    means = means.set_index("variety").assign(
        true=true.means["mean"], planted=planted.groupby("variety")["variety_red_day"].first()
    )
    errors = season.table("traits").set_index("plot")["red_50_day"] - planted.set_index("plot")["red_day"]
    show("Day half red", means.sort_values("mean").reset_index().drop(columns=["trait", "status"]))
    summary = {
        "plot error": errors.abs().mean(),
        "heritability": models["heritability"].item(),
        "of the true dates": true.summary["heritability"],
        "treatment": effects["effect"].item(),
        "its error": effects["standard_error"].item(),
        "in the true dates": true.effects[0]["effect"],
    }
    show("Recovered", [summary])
    show("Samples; the yields are noise", season.table("traits", "sample_scores"))


if __name__ == "__main__":
    with scratch() as folder:
        measure(int(sys.argv[1]) if sys.argv[1:] else 107, folder)
