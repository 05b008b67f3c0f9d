"""What less arithmetic costs on the real seasons: int8, and the small backbone.

Run: python -m benchmarks.shortcuts
"""

from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.common import scratch, show
from benchmarks.growth_seasons import SEEDS, run, season_folder
from benchmarks.rot import rot_scores

PATHS = tuple(product(("dinov2-base", "dinov2-small"), (False, True)))
SCORES = "metric == 'mae_days' or (metric == 'accuracy' and head == 'variety')"


def measure(work: Path, backbone: str, int8: bool) -> None:
    work /= f"{backbone}-{int8}"
    settings = {"features.backbone": backbone, "features.int8": int8}
    tables = [
        run(season_folder(name, seed, work), work, "encoder", seed, **settings)
        .table("encoder", "metrics")
        .query(SCORES)
        .assign(season=name)
        for name, seed in product(("brassica", "meadow"), SEEDS)
    ]
    rot = rot_scores(backbone, int8, ["tuned"]).query("scored == 'all' and metric == 'balanced_accuracy'")
    scores = pd.concat([*tables, rot.assign(season="strawberry", split="crop")])
    summary = scores.groupby(["season", "split", "metric"])["value"].agg(["mean", "std"]).reset_index()
    show(f"{backbone}, {'int8' if int8 else 'without int8'}", summary)


if __name__ == "__main__":
    with scratch() as folder:
        for path in PATHS:
            measure(folder, *path)
