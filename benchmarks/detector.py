"""The detector on real photos that it has not learned from, and its speed on a 20 MP photo.

Run: python -m benchmarks.detector [bog] [cherry] [speed]
"""

import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn

from benchmarks.common import peak_gb, real_data, run_stages, scratch, show
from benchmarks.detector_scores import boxes_hit, painted_bodies
from benchmarks.masks import mean_iou
from tlt_pipeline.berries.detected import load_found, search_photos
from tlt_pipeline.calibration.stage import calibrated_photos
from tlt_pipeline.detector.found import Found
from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.results import DETECTOR, publish
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season

UNET_TILE, TIMED_TILES = (456, 608), 4
MOSAIC = (8, 9)
"""The drone paper's photos are 72 of its tiles."""


def searched(season: Season, paths: set[str]) -> dict[str, Found]:
    photos = [photo for photo in rows_of(calibrated_photos(season)) if photo.path in paths]
    return {
        item.photo.path: load_found(season.store.read(item.key)) for item in search_photos(season, photos)
    }


def bog(work: Path) -> None:
    source, truth, rows = real_data() / "seasons/bog", real_data() / "truth/bog", []
    folder = Path(shutil.copytree(source, work / "bog", copy_function=shutil.copyfile, dirs_exist_ok=True))
    clicks = pd.read_csv(source / "clicks/berries.csv")
    for name, count in pd.read_csv(truth / "counts.csv").to_numpy():
        clicks[clicks["photo"] != name].to_csv(folder / "clicks/berries.csv", index=False)
        season = run_stages(folder, work / "data", "berry_detector")
        found, true = searched(season, {name})[name], decode(truth / name)[..., 0] > 0
        rows.append(
            {"left out": name, "true": count, "found": len(found), "count error": abs(len(found) / count - 1)}
            | {"mIoU": mean_iou(painted_bodies(found, true.shape), true)}
            | {"training s": season.current_stages()["berry_detector"].seconds}
        )
        print(rows[-1], file=sys.stderr)
    means = pd.DataFrame(rows).mean(numeric_only=True)
    show(f"Bog crops: count error {means['count error']:.1%}, mIoU {means['mIoU']:.3f}", rows)
    publish(season)


def cherry(work: Path) -> None:
    season = run_stages(real_data() / "seasons/cherry", work / "data", "berry_detector")
    boxes = pd.read_csv(real_data() / "truth/cherry/boxes.csv").query("split == 'test'").set_index("photo")
    found = searched(season, set(boxes.index))
    hits = sum(
        len(boxes_hit(berries.centres, boxes.loc[[name], ["x", "y", "width", "height"]].to_numpy()))
        for name, berries in found.items()
    )
    detections = sum(map(len, found.values()))
    row = {
        "F1": 2 * hits / (detections + len(boxes)),
        "precision": hits / detections,
        "recall": hits / len(boxes),
    }
    show("Cherry test tiles", [row | {"training s": season.current_stages()["berry_detector"].seconds}])


class UNet(nn.Module):
    """The drone paper's size: four levels down and four up, of 64 to 512 channels."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(self._block, (3, 64, 128, 256, 512), (64, 128, 256, 512, 512)))
        self.up = nn.ModuleList(map(self._block, (1024, 512, 256, 128), (256, 128, 64, 64)))
        self.head = nn.Conv2d(64, 2, 1)

    @staticmethod
    def _block(inputs: int, outputs: int) -> nn.Module:
        layers = (
            (nn.Conv2d(n, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(True))
            for n in (inputs, outputs)
        )
        return nn.Sequential(*(layer for trio in layers for layer in trio))

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        skips = []
        for block in self.down:
            skips.append(batch := block(nn.functional.max_pool2d(batch, 2) if skips else batch))
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            batch = block(
                torch.cat([skip, nn.functional.interpolate(batch, skip.shape[2:], mode="bilinear")], 1)
            )
        return self.head(batch)


def _timed_search(folder: Path, data: Path, detector: Path) -> dict[str, float]:
    season = run_stages(folder, data, "berries", **{"detector.model": str(detector)})
    photos = season.table("berries", "searched_photos")
    return {
        "tlt s per photo": season.current_stages()["berries"].seconds / len(photos),
        "berries per photo": photos["berries"].mean(),
        "peak GB": peak_gb(),
    }


def speed(work: Path) -> None:
    """Mosaics of the bog crops. tlt decodes them, finds the berries and classes them; the U-Net only runs."""
    detector, folder = work / "data/results/bog" / DETECTOR, work / "mosaics"
    if not detector.exists():
        publish(run_stages(real_data() / "seasons/bog", work / "data", "berry_detector"))
    crops = np.array([decode(file) for file in sorted((real_data() / "seasons/bog").glob("*.png"))])
    (folder / "drone/2024-09-01/A1").mkdir(parents=True)
    for seed in range(4):
        grid = crops[np.random.default_rng(seed).integers(len(crops), size=MOSAIC)]
        Image.fromarray(np.hstack(np.hstack(grid))).save(
            folder / f"drone/2024-09-01/A1/DJI_000{seed}.JPG", quality=95
        )
    (folder / "photos.csv").write_text(
        "path,kind\n" + "".join(f"DJI_000{seed}.JPG,drone\n" for seed in range(4))
    )
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        row = process.submit(_timed_search, folder, work / "data", detector).result()
    network, tile = UNet().eval(), torch.rand(1, 3, *UNET_TILE)
    with torch.inference_mode():
        network(tile)
        started = time.perf_counter()
        for _ in range(TIMED_TILES):
            network(tile)
    unet_s = (time.perf_counter() - started) / TIMED_TILES * np.prod(MOSAIC)
    show(
        "20 MP photos", [row | {"U-Net s per photo": unet_s, "times faster": unet_s / row["tlt s per photo"]}]
    )


def main() -> None:
    with scratch() as work:
        for part in (bog, cherry, speed):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(work)


if __name__ == "__main__":
    main()
