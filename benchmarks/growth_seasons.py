"""The seasons that the growth benchmarks share."""

from pathlib import Path
from typing import Any

from benchmarks.common import real_data, run_stages
from tlt_pipeline.season import Season
from tlt_pipeline.simulate import Design, render_season

SEEDS = (0, 1, 2)
FIRST_SIMULATED_SEED = 104
"""Seeds 21 and 101 to 103 chose the settings."""
LEAD_DAYS = 7


def early_plot(seed: int) -> str:
    """Of another variety for each seed."""
    return ("P003", "P005", "P001")[seed]


def season_folder(name: str, seed: int, work: Path) -> Path:
    if name != "simulated":
        return real_data() / "seasons" / name
    number = FIRST_SIMULATED_SEED + seed
    if not (folder := work / f"simulated-{number}").exists():
        early = ((early_plot(seed), LEAD_DAYS),)
        design = Design(
            number, replicates=4, sessions=13, photo_px=(896, 597), bogs=0, tracked_plots=0, lead_days=early
        )
        render_season(design, folder, work / f"truth-{number}")
    return folder


def run(folder: Path, work: Path, until: str, seed: int, **settings: Any) -> Season:
    usual = {"features.backbone": "dinov2-small", "features.int8": False, "training.seed": seed}
    return run_stages(folder, work / "data", until, **usual | settings)
