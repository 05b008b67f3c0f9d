"""Red share and risk date on simulated flights, from clicks in a corner of one photo per bog and date.

Run: python -m benchmarks.flights [SEED...]
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.common import run_stages, scratch, show
from tlt_pipeline.simulate import Design, render_season
from tlt_pipeline.simulate.albedo import FIRST_RED_CLASS
from tlt_pipeline.simulate.truth import visible

SEEDS = (101, 102)
"""Seeds 21 to 24 chose the detector's settings."""


def render_flights(seed: int, work: Path, clicks: int = 20) -> tuple[Path, Path]:
    folder, truth = work / f"flights-{seed}", work / f"truth-{seed}"
    design = Design(
        seed,
        sessions=0,
        bogs=3,
        flights=7,
        photos_per_flight=3,
        drone_px=(912, 684),
        clicks_per_drone_photo=clicks,
    )
    render_season(design, folder, truth)
    for file in (folder / "clicks").iterdir():
        rows = pd.read_csv(file)
        rows[rows["photo"].str.endswith("0001.JPG")].to_csv(file, index=False)
    return folder, truth


def errors(ripeness: pd.DataFrame, truth: Path) -> pd.DataFrame:
    """By bog and date. The truth counts a rotten berry in the class that it would have had."""
    berries = visible(pd.read_csv(truth / "berries.csv"))
    true = berries.assign(red=berries["albedo_class"] >= FIRST_RED_CLASS).groupby(["plot", "date"])["red"]
    found = ripeness.astype({"date": str}).set_index(["plot", "date"])
    return pd.DataFrame(
        {
            "true": true.mean(),
            "error": found["red_share"] - true.mean(),
            "count ratio": found["berries"] / true.size(),
        }
    )


def main() -> None:
    rows = []
    for seed in map(int, sys.argv[1:] or SEEDS):
        with scratch() as work:
            folder, truth = render_flights(seed, work)
            season = run_stages(folder, work / "data", "ripeness")
            found = errors(season.table("ripeness"), truth)
            show(f"Seed {seed}", found.reset_index())
            show("Held-out clicks", season.table("berry_detector", "detector_scores"))
        error = found["error"].abs()
        rows.append(
            {"seed": seed, "flights": len(error), "within 0.03": (error <= 0.03).sum(), "mean": error.mean()}
            | {"worst": error.max(), "worst while green": error[found["true"] < 0.05].max()}
        )
    show("Error of the red share", rows)


if __name__ == "__main__":
    main()
