"""Both recipes on the same features and splits, with three seeds; then forecasts and leads.

Run: python -m benchmarks.growth [time] [heads] [rot] [forecasts] [leads] [next_year]
"""

import shutil
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import scratch, show
from benchmarks.growth_seasons import SEEDS, early_plot, run, season_folder
from benchmarks.rot import rot_scores
from tlt_pipeline.encoder.crops import list_crops, load_crops
from tlt_pipeline.encoder.recipes import RECIPES
from tlt_pipeline.encoder.splits import splits
from tlt_pipeline.encoder.trial import Trial
from tlt_pipeline.results import publish
from tlt_pipeline.settings import FeatureSettings

SEASONS = ("brassica", "meadow", "simulated")
MIDSEASON_DATES, EARLY_DATES = 11, 3


def time(work: Path) -> None:
    tables = [
        run(season_folder(name, seed, work), work, "encoder", seed, **{"training.recipe": recipe})
        .table("encoder", "metrics")
        .assign(season=name)
        for name, seed, recipe in product(SEASONS, SEEDS, RECIPES)
    ]
    errors = pd.concat(tables).query("metric in ('mae_days', 'mae_days_alone')")
    means = errors.pivot_table("value", ["season", "split"], ["recipe", "metric"])
    table = means["tuned"].set_axis(["tuned", "tuned, each patch alone"], axis=1).ffill(axis=1)
    table.insert(0, "paper", means["paper", "mae_days"])
    table.insert(1, "paper, time head alone", _time_head_alone(work))
    table["guess"] = errors.groupby(["season", "split"])["baseline"].mean()
    better = table[["paper", "paper, time head alone"]].min(axis=1)
    ratios = np.log(table.div(better, axis=0)).groupby("season").mean().mean()
    show("Time: mean absolute error in days", table.reset_index())
    show("Geometric mean of the ratio to the better of the paper's two", [np.exp(ratios)])


def _time_head_alone(work: Path) -> pd.Series:
    """The paper's recipe tells the date better without its other heads."""
    settings = {"training.recipe": "paper", "training.heads": "time"}
    tables = [
        run(season_folder(name, seed, work), work, "encoder", seed, **settings)
        .table("encoder", "metrics")
        .assign(season=name)
        for name, seed in product(SEASONS, SEEDS)
    ]
    return pd.concat(tables).query("metric == 'mae_days'").groupby(["season", "split"])["value"].mean()


def heads(work: Path) -> None:
    rows = []
    for name, seed in product(("brassica", "simulated"), SEEDS):
        season = run(season_folder(name, seed, work), work, "patch_features", seed)
        crops = list_crops(season, "patch")
        # Of brassica's varieties, only one has a second plant.
        tests = {
            split: folds
            for split, folds in splits(crops).items()
            if split in ("date", "side") or (split, name) == ("plot", "simulated")
        }
        for recipe, taught in product(
            RECIPES, (["variety"], ["time", "variety"], ["time", "variety", "treatment"])
        ):
            trial = Trial("patch", crops, load_crops(season, crops), RECIPES[recipe], seed)
            for split, models in trial.train(taught, tests).items():
                about = {"season": name, "split": split, "recipe": recipe, "heads": len(taught)}
                rows += [row | about for row in trial.score(models, tests[split])]
    accuracy = pd.DataFrame(rows).query("head == 'variety' and metric == 'accuracy'")
    show(
        "Variety accuracy, by the number of heads",
        accuracy.pivot_table("value", ["recipe", "season", "split"], "heads").reset_index(),
    )


def rot(work: Path) -> None:
    scores = rot_scores(FeatureSettings(backbone="dinov2-small", int8=False), list(RECIPES))
    show("Rot, on strawberries", scores.pivot_table("value", ["recipe", "scored"], "metric").reset_index())


def forecasts(work: Path) -> None:
    tables = [
        run(season_folder(name, seed, work), work, "trajectories", seed, **{"training.recipe": recipe})
        .table("trajectories", "backtest")
        .assign(season=name, recipe=recipe)
        for name, recipe, seed in product(("brassica", "simulated"), RECIPES, SEEDS)
    ]
    _show_backtests("Forecasts", pd.concat(tables))


def _show_backtests(title: str, table: pd.DataFrame) -> None:
    table["over no change"] = table["error"] / table["error_no_change"]
    table["over variety mean"] = table["error"] / table["error_variety_mean"]
    show(title, table.drop(columns=["scale", "error_no_change", "error_variety_mean"]))


def leads(work: Path) -> None:
    rows = []
    for seed in SEEDS:
        table = run(season_folder("simulated", seed, work), work, "trajectories", seed).table(
            "trajectories", "leads"
        )
        table = table.set_index("plot")
        early, rest = table.loc[early_plot(seed)], table.drop(early_plot(seed))
        rows.append(
            {"seed": seed, "lead": early["lead_days"], "flagged": early["off_course"], "ordinary": len(rest)}
            | {"of them flagged": rest["off_course"].sum(), "their spread": rest["lead_days"].std()}
        )
    show("A plot planted early", rows)


def next_year(work: Path) -> None:
    """One simulated season's model on another, whole and from its first weeks; and an earlier map."""
    first = run(season_folder("simulated", 0, work), work, "trajectories", 0)
    publish(first)
    named = {"training.model": first.name}
    second = run(season_folder("simulated", 1, work), work, "trajectories", 0, **named)
    _show_backtests("Forecasts by another season's model", second.table("trajectories", "backtest"))
    seen = second.table("trajectories", "tracks")
    early = run(_first_dates(second.folder, EARLY_DATES), work, "trajectories", 0, **named)
    both = early.table("trajectories", "forecasts").merge(seen, on=["plot", "date"], suffixes=("", "_seen"))
    start = early.table("trajectories", "tracks").groupby("plot").last().loc[both["plot"]]
    true = both[["map_x_seen", "map_y_seen"]].to_numpy()
    errors = {
        name: np.linalg.norm(t[["map_x", "map_y"]] - true, axis=1).mean()
        for name, t in (("error", both), ("no change", start))
    }
    show(f"From its first {EARLY_DATES} dates", [errors | {"days ahead": both["days_ahead"].mean()}])

    keys, points = ["path", "cell"], first.table("latent_map", "map_points")
    before = run(_first_dates(first.folder, MIDSEASON_DATES), work, "latent_map", 0).table(
        "latent_map", "map_points"
    )
    both = points.merge(before, on=keys)
    show(
        "Correlation of places before and after two more dates",
        [{axis: both[f"{axis}_x"].corr(both[f"{axis}_y"]) for axis in ("map_x", "map_y")}],
    )


def _first_dates(folder: Path, dates: int) -> Path:
    later = [path.name for path in sorted(folder.glob("20*"))[dates:]]
    copy = folder.with_name(f"{folder.name}-first-{dates}")
    return Path(shutil.copytree(folder, copy, ignore=shutil.ignore_patterns(*later), dirs_exist_ok=True))


def main() -> None:
    with scratch() as work:
        for part in (time, heads, rot, forecasts, leads, next_year):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(work)


if __name__ == "__main__":
    main()
