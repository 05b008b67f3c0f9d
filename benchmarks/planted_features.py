"""A simulated season of cached features, without photos: growth, variety, ground, light and noise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.graph import leading_to
from tlt_pipeline.imaging.tints import TINTS
from tlt_pipeline.patches.grid import Grid
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.stages import stage_function
from tlt_pipeline.store import digest

FITS = ("encoder", "latent_map", "trajectories")
PHASES = np.linspace(-10, 120, 7)


@dataclass(frozen=True)
class Planting:
    """By default, the size of the paper's data."""

    varieties: int = 8
    plots_each: int = 2
    days: tuple[int, ...] = tuple(np.linspace(0, 108, 52).round().astype(int).tolist())
    patches: int = 37
    width: int = 768
    year: int = 2024
    lead_days: Mapping[str, float] = field(default_factory=dict)
    browned_from_day: Mapping[str, int] = field(default_factory=dict)


def plant(planting: Planting, work: Path, **settings: Any) -> Season:
    """Every stage before the encoder has run. Plots are named V0-0, V0-1 and so on."""
    (folder := work / f"simulated-{planting.year}").mkdir(exist_ok=True)
    season = DataDirectory(work / "data").open_folder(folder, {"simulated": True, **settings})
    columns, random = 2 * planting.width + TINTS, np.random.default_rng(planting.year)
    lasting = np.random.default_rng(0).normal(size=(len(PHASES) + 1 + planting.varieties, columns))
    growth, [brown], varieties = np.split(lasting, [len(PHASES), len(PHASES) + 1])
    grid = vars(Grid.over((224 * planting.patches, 224), 224 * planting.patches)) | {
        "to_grid": np.eye(3).tolist()
    }
    season.store.put(
        key := digest("grid", planting.patches), {"grid": grid | {"fates": ["kept"] * planting.patches}}
    )
    lights, photos, plots = 0.15 * random.normal(size=(len(planting.days), columns)), [], []
    for variety, number in product(range(planting.varieties), range(planting.plots_each)):
        plot, ground = f"V{variety}-{number}", 0.3 * varieties[variety] + 0.1 * random.normal(size=columns)
        plots.append(
            {"plot": plot, "variety": f"V{variety}", "treatment": ("control", "treated")[number % 2]}
        )
        for day, light in zip(planting.days, lights, strict=True):
            look = np.exp(-0.5 * ((day + planting.lead_days.get(plot, 0) - PHASES) / 20) ** 2) @ growth
            look += ground + light + brown * (day >= planting.browned_from_day.get(plot, np.inf))
            features = (look + 0.7 * random.normal(size=(planting.patches, columns))).astype("f2")
            name = digest(str(planting), plot, day)
            season.store.put(name, {"features": features[:, :-TINTS], "tints": features[:, -TINTS:]})
            photos.append(
                {
                    "path": f"{plot}/{day}.jpg",
                    "plot": plot,
                    "date": date(planting.year, 6, 1) + timedelta(day),
                }
                | dict.fromkeys(("crops_key", "features_key", "tints_key"), name)
                | dict.fromkeys(("dropped_frame", "dropped_card", "dropped_outside"), 0)
                | {
                    "crops": planting.patches,
                    "patches": planting.patches,
                    "aligned": True,
                    "patches_key": key,
                }
            )
    rows = {"plots": plots, "patches": photos, "patch_features": photos}
    for stage in leading_to("encoder")[:-1]:
        name = {"photos": "plots", "berry_detector": "detector_scores"}.get(stage, stage)
        outcome = Outcome(tables={name: make_table(name, rows.get(name, ()))})
        season.run(stage, lambda _, outcome=outcome: outcome)
    return season


def fit(season: Season) -> Season:
    for stage in FITS:
        season.run(stage, stage_function(stage))
    return season
