"""A season of simulated 50 MP photos: the authors' recipe, a plain script, and `tlt run`.

Run: python -m benchmarks.speed [SESSIONS] [--stages]
With --stages, tlt runs up to its features and without Dagster, as a bare GPU machine needs.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
import scipy
import torch
from matplotlib.colors import rgb_to_hsv
from PIL import Image

from benchmarks.common import peak_gb, scratch, show, store_mb, timed_process, tlt_run
from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.models.quiet import transformers
from tlt_pipeline.models.runtime import IMAGENET_MEAN, IMAGENET_STD, choose_runtime, gains_from_int8
from tlt_pipeline.models.weights import hub_weights
from tlt_pipeline.patches.stage import load_grid
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.simulate import Design, render_season

DESIGN = Design(seed=7, replicates=1, sessions=4, photo_px=(8688, 5792), bogs=0, tracked_plots=0)
PLAIN_MODEL = "facebook/dinov2-with-registers-base"
TIMED_PHOTOS, EPOCHS, SIZE = 3, 8, (2016, 1344)
STAGES_ONLY = (
    "import sys, pathlib; from benchmarks.common import run_stages; "
    "run_stages(*map(pathlib.Path, sys.argv[1:3]), 'patch_features', "
    "**dict(one.split('=') for one in sys.argv[3:]))"
)

Job = tuple[Path, Floats]
"""A photo, and the cells that tlt keeps of it."""


@torch.inference_mode()
def embedded(model: Any, picture: Pixels | Floats, cells: Floats) -> Floats:
    patches = np.array([picture[y : y + 224, x : x + 224] for x, y in cells * 224])
    batch = torch.tensor((patches / 255 - IMAGENET_MEAN) / IMAGENET_STD, dtype=torch.float32)
    parts = batch.permute(0, 3, 1, 2).to(model.device).split(32)
    return torch.cat([model(part).pooler_output for part in parts]).cpu().numpy()


def plain_script(model: Any, file: Path, cells: Floats) -> None:
    """It neither calibrates, aligns nor trains."""
    embedded(model, np.asarray(Image.open(file).convert("RGB").resize(SIZE)), cells)


def recipe_epoch(model: Any, file: Path, cells: Floats) -> None:
    """What the authors do to a photo in each epoch: float64, their frame filter, the backbone."""
    picture = cv2.resize(
        np.asarray(Image.open(file).convert("RGB"), float), SIZE, interpolation=cv2.INTER_AREA
    )
    _, saturation, value = (
        scipy.ndimage.gaussian_filter(one, 7)
        for one in np.moveaxis(rgb_to_hsv((picture / 255).clip(0, 1)), -1, 0)
    )
    scipy.ndimage.gaussian_filter(((saturation < 0.3) & (value > 0.4)).astype(float), 7)
    embedded(model, picture, cells)


def seconds_per_patch(work: Callable[..., None], weights: Path, jobs: list[Job]) -> tuple[float, float]:
    """With the peak memory in GB. Its start-up is not timed."""
    model = transformers.AutoModel.from_pretrained(weights).to(choose_runtime("auto").device).eval()
    embedded(model, np.zeros((224, 224, 3)), np.zeros((1, 2), int))
    started = time.perf_counter()
    for job in jobs:
        work(model, *job)
    return (time.perf_counter() - started) / sum(len(cells) for _, cells in jobs), peak_gb()


def stages_run(folder: Path, data: Path, *settings: str) -> list[Any]:
    return [sys.executable, "-c", STAGES_ONLY, folder, data, *settings]


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, so that its memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(folder: Path, work: Path, stages_only: bool) -> None:
    paths = {"tlt": ["features.int8=true"], "tlt, all blocks": ["features.blocks=12"]}
    if gains_from_int8(choose_runtime("auto")):
        paths["tlt, all blocks, no int8"] = ["features.blocks=12", "features.int8=false"]
    paths["tlt, small backbone"] = ["features.backbone=dinov2-small"]
    for name in ("dinov2-base", "dinov2-small"):
        hub_weights(name, None)
    weights, rows, stages, plains = hub_weights(PLAIN_MODEL, None).path, [], [], []
    for name, settings in paths.items():
        seconds, peak = timed_process(
            (stages_run if stages_only else tlt_run)(folder, work / name, *settings)
        )
        season = DataDirectory(work / name).open_folder(folder, {})
        jobs = jobs_of(season)
        rows.append((name, seconds / len(jobs), peak, store_mb(work / name)))
        per_photo = {stage: one.seconds / len(jobs) for stage, one in season.current_stages().items()}
        stages.append({"way": name} | per_photo)
        # After each, since a shared machine's pace drifts.
        plains.append(apart(seconds_per_patch, plain_script, weights, spread(jobs, TIMED_PHOTOS)))
    patches = np.mean([len(cells) for _, cells in jobs])
    plain, plain_peak = np.mean(plains, axis=0) * (patches, 1)
    epoch, recipe_peak = apart(seconds_per_patch, recipe_epoch, weights, spread(jobs, TIMED_PHOTOS))
    recipe = EPOCHS * epoch * patches
    table = pd.DataFrame(
        [("authors' recipe", recipe, recipe_peak, 0), ("plain script", plain, plain_peak, 0), *rows],
        columns=["way", "s per photo", "peak GB", "store MB"],
    )
    table["times the recipe"], table["times plain"] = (one / table["s per photo"] for one in (recipe, plain))
    show("Seconds per photo, by stage", stages)
    show("The plain script, each time", [{"s per photo": one * patches} for one, _ in plains])
    show(f"{len(jobs)} plot photos of {patches:.0f} patches, {choose_runtime('auto')}", table)


def jobs_of(season: Season) -> list[Job]:
    grids = {one.path: load_grid(season, one.patches_key) for one in rows_of(season.table("patches"))}
    return [(season.folder / path, grid.cells[fates == "kept"]) for path, (grid, fates) in grids.items()]


def main() -> None:
    sessions = next((int(word) for word in sys.argv[1:] if word.isdigit()), DESIGN.sessions)
    with scratch() as work:
        apart(render_season, replace(DESIGN, sessions=sessions), work / "simulated", work / "truth")
        compare(work / "simulated", work, "--stages" in sys.argv)


if __name__ == "__main__":
    main()
