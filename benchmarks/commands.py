"""What users wait for: each command as a process of its own, start-up included.

Run: python -m benchmarks.commands [sessions] [raw] [flights] [tracks]
It uses the small backbone, so that other costs show.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from benchmarks.common import real_data, scratch, show, timed_process, tlt_run
from tests.commands import eventually, free_port, running, tlt_command
from tlt_pipeline.demo import NAME, keep_one_click_per_track
from tlt_pipeline.history import History
from tlt_pipeline.imaging.colour_spaces import srgb_to_linear
from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.simulate import Design, render_season

SMALL = "features.backbone=dinov2-small"
DNG_TAGS = {
    262: 32803,  # a colour filter array
    271: "Simulated",
    33421: (2, 2),
    33422: bytes([0, 1, 1, 2]),
    50706: bytes([1, 4, 0, 0]),
}


def timed(case: str, command: list[Any], results: Path | None = None) -> dict[str, Any]:
    seconds, peak = timed_process(command)
    stages = json.loads((results / "run.json").read_bytes())["stages"] if results else {}
    slowest = sorted(stages, key=lambda stage: -stages[stage]["seconds"])[:4]
    parts = ", ".join(f"{stage} {stages[stage]['seconds']:.0f}" for stage in slowest)
    return {"case": case, "seconds": seconds, "peak GB": peak, "slowest stages": parts}


def run(case: str, folder: Path, *settings: str) -> dict[str, Any]:
    data = folder.with_name("data")
    return timed(case, tlt_run(folder, data, SMALL, *settings), data / "results" / folder.name)


def sessions(work: Path) -> list[dict[str, Any]]:
    """The real brassica season, whose last two sessions come later."""
    source, folder, data = real_data() / "seasons/brassica", work / "brassica", work / "data"
    photos = sorted(source.glob("*/*.jpg"))
    later = sorted({photo.name.split("_")[0][-10:] for photo in photos})[-2:]
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns(*(f"*{day}*" for day in later)))

    def add(day: str) -> None:
        for photo in source.glob(f"*/*{day}*"):
            (copy := folder / photo.relative_to(source)).parent.chmod(0o755)
            shutil.copy(photo, copy)

    os.environ.update(NUMBA_CACHE_DIR=str(work / "numba"), MPLCONFIGDIR=str(work / "matplotlib"))
    rows = [
        timed("tlt --help", [sys.executable, "-m", "tlt_pipeline", "--help"]),
        timed("tlt scan", tlt_command("scan", folder, data=data)),
        run("The first run on a machine", folder),
        run("Nothing to do", folder),
        timed("tlt status", tlt_command("status", data=data)),
    ]
    add(later[0])
    rows.append(run("One more session", folder))
    with running(tlt_command("ui", "--port", free_port(), "--settle", 0, data=data), work / "ui.log"):
        time.sleep(40)  # until it has started
        add(later[1])
        started = time.time()
        eventually(lambda: (History.of(data / "manifests/brassica").finished_at or 0) > started, 900)
    return [*rows, {"case": "One more, found by tlt ui", "seconds": time.time() - started}]


def raw(work: Path) -> list[dict[str, Any]]:
    """Simulated 50 MP photos, as JPEG and as uncompressed DNG."""
    design = Design(11, 1, 1, 2, 3, (8688, 5792), bogs=0, tracked_plots=0)
    render_season(design, jpeg := work / "jpeg", work / "truth-jpeg")
    shutil.copytree(jpeg, dng := work / "dng")
    levels = (srgb_to_linear(np.arange(256) / 255) * 65535).astype("u2")
    for file in dng.glob("*/*.jpg"):
        pixels = decode(file)
        mosaic = pixels[..., 1].copy()
        mosaic[::2, ::2], mosaic[1::2, 1::2] = pixels[::2, ::2, 0], pixels[1::2, 1::2, 2]
        Image.fromarray(cv2.LUT(mosaic, levels)).save(file.with_suffix(".dng"), "TIFF", tiffinfo=DNG_TAGS)
        file.unlink()
    return [run(f"6 photos of 50 MP, {folder.name}", folder) for folder in (jpeg, dng)]


def flights(work: Path) -> list[dict[str, Any]]:
    """Simulated 20 MP photos, searched by the demo's detector."""
    demo = tlt_command("demo", data=work / "data")
    demo += [f"--set=models_dir={os.environ['TLT_MODELS_DIR']}"] if "TLT_MODELS_DIR" in os.environ else []
    rows = [timed("tlt demo", demo, work / "data/results" / NAME), timed("tlt demo again", demo)]
    for photos in (2, 20):
        design = Design(
            12, sessions=0, bogs=1, flights=2, photos_per_flight=photos // 2, drone_px=(5472, 3648)
        )
        render_season(design, folder := work / f"flights-{photos}", work / f"truth-flights-{photos}")
        shutil.rmtree(folder / "clicks")
        shutil.rmtree(work / "data/store")
        rows.append(run(f"{photos} drone photos of 20 MP", folder, f"detector.model={NAME}"))
    return rows


def tracks(work: Path) -> list[dict[str, Any]]:
    rows = []
    for plots in (2, 20):
        design = Design(plots, 1, 1, plots, 2, (1344, 896), bogs=0, tracked_plots=plots, tracks_per_plot=25)
        render_season(design, folder := work / f"tracks-{plots}", work / f"truth-tracks-{plots}")
        keep_one_click_per_track(folder / "clicks/berries.csv")
        clicks = len((folder / "clicks/berries.csv").read_text().splitlines()) - 1
        rows.append(run(f"{clicks} tracks on 2 dates", folder))
    return rows


if __name__ == "__main__":
    for part in (sessions, raw, flights, tracks):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with scratch() as folder:
                show(part.__name__, part(folder))
