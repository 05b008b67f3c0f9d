"""What less arithmetic costs on the real seasons: int8, fewer blocks, and the small backbone.

Run: python -m benchmarks.shortcuts
"""

from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.common import scratch, show
from benchmarks.growth_seasons import SEEDS, run, season_folder
from benchmarks.rot import rot_scores
from tlt_pipeline.models.weights import BASE_BLOCKS
from tlt_pipeline.settings import FeatureSettings

PATHS = (*product(("dinov2-base", "dinov2-small"), (False, True), [BASE_BLOCKS]), ("dinov2-base", True, 8))
SCORES = "metric == 'mae_days' or (metric == 'accuracy' and head == 'variety')"


def measure(work: Path, backbone: str, int8: bool, blocks: int) -> None:
    work /= f"{backbone}-{int8}-{blocks}"
    settings = {"features.backbone": backbone, "features.int8": int8, "features.blocks": blocks}
    # The real seasons chose the number of blocks, so another one checks it.
    names = ["brassica", "meadow"] + ["simulated"] * (backbone == "dinov2-base" and int8)
    tables = [
        run(season_folder(name, 0, work), work, "encoder", seed, **settings)
        .table("encoder", "metrics")
        .query(SCORES)
        .assign(season=name)
        for name, seed in product(names, SEEDS)
    ]
    rot = rot_scores(FeatureSettings(backbone=backbone, int8=int8, blocks=blocks), ["tuned"]).query(
        "scored == 'all' and metric == 'balanced_accuracy'"
    )
    scores = pd.concat([*tables, rot.assign(season="strawberry", split="crop")])
    summary = scores.groupby(["season", "split", "metric"])["value"].agg(["mean", "std"]).reset_index()
    show(f"{backbone}, {blocks} blocks, {'int8' if int8 else 'without int8'}", summary)


if __name__ == "__main__":
    with scratch() as folder:
        for path in PATHS:
            measure(folder, *path)
