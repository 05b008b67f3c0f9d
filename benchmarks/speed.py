"""From simulated 50 MP photos to features, beside a plain script with the same backbone.

Run: python -m benchmarks.speed [SESSIONS]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from benchmarks.common import run_stages, scratch, show
from tlt_pipeline.calibration.stage import calibrated_photos
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.models.quiet import transformers
from tlt_pipeline.models.runtime import IMAGENET_MEAN, IMAGENET_STD, choose_runtime
from tlt_pipeline.models.weights import hub_weights
from tlt_pipeline.patches.stage import cut_patches, load_grid
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.simulate import Design, render_season

DESIGN = Design(seed=7, replicates=1, sessions=4, photo_px=(8688, 5792), bogs=0, tracked_plots=0)
PLAIN_MODEL = "facebook/dinov2-with-registers-base"
PLAIN_EVERY = 6


@torch.inference_mode()
def plain_features(model: Any, patches: Pixels) -> Floats:
    batch = torch.tensor((patches / 255 - IMAGENET_MEAN) / IMAGENET_STD, dtype=torch.float32)
    parts = batch.permute(0, 3, 1, 2).to(model.device).split(32)
    return torch.cat([model(part).pooler_output for part in parts]).cpu().numpy()


def plain_script(model: Any, file: Path, cells: Floats) -> Floats:
    """It is told which patches to keep, and neither calibrates nor aligns."""
    pixels = np.asarray(Image.open(file).convert("RGB").resize((2016, 1344)))
    return plain_features(model, np.array([pixels[y : y + 224, x : x + 224] for x, y in cells * 224]))


def compare(folder: Path, data: Path) -> None:
    started = time.perf_counter()
    season = run_stages(folder, data, "patch_features")
    ours = time.perf_counter() - started
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    keys = season.table("patches")[["path", "patches_key"]].merge(season.table("patch_features"))
    photos = rows_of(calibrated_photos(season, "plot").merge(keys))

    runtime, weights = choose_runtime("auto"), hub_weights(PLAIN_MODEL, season.settings.models_dir)
    model = transformers.AutoModel.from_pretrained(weights.path).to(runtime.device).eval()
    plain_features(model, np.zeros((1, 224, 224, 3)))  # its start-up is not timed
    plain, timed_patches, cosines = 0.0, 0, []
    for photo in photos[::PLAIN_EVERY]:
        grid, fates = load_grid(season, photo.patches_key)
        started = time.perf_counter()
        timed_patches += len(plain_script(model, folder / photo.path, grid.cells[fates == "kept"]))
        plain += time.perf_counter() - started
        true = torch.from_numpy(plain_features(model, cut_patches(season, photo)))
        found = torch.from_numpy(season.store.read(photo.features_key)["features"][:, 0]).float()
        cosines += torch.cosine_similarity(true, found).tolist()
    patches = sum(photo.crops for photo in photos)
    plain *= patches / timed_patches

    stages = season.current_stages()
    show("Seconds per plot photo, by stage", [{name: s.seconds / len(photos) for name, s in stages.items()}])
    summary = {
        "runtime": str(runtime),
        "plain s/photo": plain / len(photos),
        "tlt s/photo": ours / len(photos),
        "times faster": plain / ours,
        "mean cosine": f"{np.mean(cosines):.5f}",
        "least cosine": f"{min(cosines):.5f}",
        "peak GB": peak_gb,
    }
    show(f"{len(photos)} plot photos and their cards, {patches} patches", [summary])


def main(sessions: int) -> None:
    design = replace(DESIGN, sessions=sessions)
    with scratch() as work:
        # In a process of its own, so that its memory is not counted.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(render_season, design, work / "simulated", work / "truth").result()
        compare(work / "simulated", work / "data")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else DESIGN.sessions)
