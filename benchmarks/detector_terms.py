"""What the split term, the shape term and recolouring do for the detector, on data that scores nothing else.

Run: python -m benchmarks.detector_terms
"""

import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from benchmarks.common import real_data, run_stages, scratch, show
from benchmarks.detector_scores import boxes_hit, painted_bodies
from benchmarks.flights import render_flights
from benchmarks.masks import mean_iou
from tlt_pipeline.berries.models import BerryModels
from tlt_pipeline.calibration.stage import calibrated_photos
from tlt_pipeline.detector.finder import Finder, detector_runtime
from tlt_pipeline.detector.learning import balanced
from tlt_pipeline.detector.stage import teaching_marks
from tlt_pipeline.detector.teaching import Teaching, prepare_lessons
from tlt_pipeline.detector.training import Recipe, train, untrained
from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.models.weights import DETECTOR_ENCODER, hub_weights
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.simulate.truth import visible

STEPS, SEEDS, SIMULATED_SEED = 300, (0,), 22
VARIANTS: dict[str, dict[str, Any]] = {
    "neither": {"split_weight": 0, "shape_weight": 0},
    "split": {"split_weight": 0.2, "shape_weight": 0},
    "shape": {"split_weight": 0, "shape_weight": 1},
}
BOX = ["x", "y", "width", "height"]


def teaching_of(folder: Path, data: Path) -> Teaching:
    season = run_stages(folder, data, "calibration")
    photos = {photo.path: photo for photo in rows_of(calibrated_photos(season, "drone"))}
    models = BerryModels(season.settings, tracking=False)
    return prepare_lessons(season, models, photos, teaching_marks(season, photos))


def cherry(work: Path) -> tuple[Path, pd.DataFrame]:
    """A few clicked tiles teach, and those of other photos score. The test tiles are not seen."""
    folder = Path(
        shutil.copytree(real_data() / "seasons/cherry", work / "cherry", copy_function=shutil.copyfile)
    )
    boxes = pd.read_csv(real_data() / "truth/cherry/boxes.csv").query("split == 'clicked'")
    scoring = pd.factorize(boxes["photo"].str.split("_").str[0], sort=True)[0] % 4 == 0
    teaching = boxes[boxes["photo"].isin(boxes.loc[~scoring, "photo"].unique()[::8])]
    teaching[["photo", "x", "y"]].to_csv(folder / "clicks/berries.csv", index=False)
    return folder, boxes[scoring]


def simulated(work: Path) -> tuple[Path, pd.DataFrame]:
    folder, truth = render_flights(SIMULATED_SEED, work, clicks=12)
    berries = visible(pd.read_csv(truth / "berries.csv"))
    berries = berries[berries["path"].str.endswith("0002.JPG")].rename(
        columns={"path": "photo", "x_px": "x", "y_px": "y"}
    )
    side = 2 * berries["radius_px"]
    return folder, berries.assign(width=side, height=side, mask=f"{truth}/masks/" + berries["photo"] + ".png")


def tallies(finder: Finder, zoom: float, folder: Path, boxes: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for name, true in boxes.groupby("photo"):
        pixels = decode(folder / str(name))
        found = finder.find(pixels, zoom)
        hit = true.iloc[boxes_hit(found.centres, true[BOX].to_numpy())]
        measures = found.measures()
        row = {"hits": len(hit), "found": len(found), "true": len(true)}
        row["width over length"] = np.mean(measures[:, 4] / measures[:, 3]) if len(found) else None
        if "mask" in true:
            row["mIoU"] = mean_iou(
                painted_bodies(found, pixels.shape), cv2.imread(true["mask"].iloc[0], -1) > 0
            )
            row |= {
                "green hits": (hit["albedo_class"] == 1).sum(),
                "green": (true["albedo_class"] == 1).sum(),
            }
        yield row


def scored(teaching: Teaching, recipe: Recipe, folder: Path, boxes: pd.DataFrame) -> dict[str, float]:
    runtime = detector_runtime("auto")
    network = untrained(hub_weights(DETECTOR_ENCODER, None).path, runtime, recipe.seed)
    train(network, runtime, teaching.lessons, recipe)
    rows = pd.DataFrame(
        tallies(balanced(Finder(network, runtime), teaching.lessons), teaching.zooms["drone"], folder, boxes)
    )
    total = rows.sum()
    row = {
        "F1": 2 * total["hits"] / (total["found"] + total["true"]),
        "found over true": total["found"] / total["true"],
    }
    row |= rows.filter(["width over length", "mIoU"]).mean().to_dict()
    return row | ({"green recall": total["green hits"] / total["green"]} if "green" in total else {})


def main() -> None:
    with scratch() as work:
        for prepare in (cherry, simulated):
            folder, boxes = prepare(work)
            teaching = teaching_of(folder, work / "data")
            rows = [
                {"terms": name, "seed": seed}
                | scored(teaching, Recipe(STEPS, seed, **VARIANTS[name]), folder, boxes)
                for name, seed in product(VARIANTS, SEEDS)
            ]
            show(f"{prepare.__name__}, {teaching.clicks_on_ground} clicks", rows)
        for file in (folder / "clicks").iterdir():
            clicks = pd.read_csv(file)
            clicks[clicks["photo"].str.contains("2024-09")].to_csv(file, index=False)
        teaching = teaching_of(folder, work / "data")
        recipes = Recipe(STEPS, recoloured_share=0), Recipe(STEPS)
        show(
            "simulated, clicked only in September",
            [{"recoloured": r.recoloured_share} | scored(teaching, r, folder, boxes) for r in recipes],
        )


if __name__ == "__main__":
    main()
