"""The backbone alone, and a season of the TLC data set's size up to its features. It needs no Dagster.

Run: python -m benchmarks.gpu [DATES]
"""

import shutil
import sys
import time
from dataclasses import replace
from datetime import date, timedelta
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import scratch, show, store_mb, timed_process
from benchmarks.speed import DESIGN, apart, stages_run
from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.features import in_batches, load_backbone
from tlt_pipeline.models.weights import hub_weights
from tlt_pipeline.simulate import render_season

RENDERED = replace(DESIGN, varieties=8, sessions=3)
DATES, BATCHES = 52, 200


def patches_per_second() -> float:
    """With all its blocks, from bytes in the computer's memory to features there."""
    backbone = load_backbone(hub_weights("dinov2-base", None), "auto", int8=False)
    crops = np.random.default_rng(0).integers(0, 256, (backbone.runtime.batch_size, 224, 224, 3), "u1")
    list(in_batches(backbone, [crops] * 4))
    started = time.perf_counter()
    return sum(map(len, in_batches(backbone, [crops] * BATCHES))) / (time.perf_counter() - started)


def simulated_season(work: Path, dates: int = DATES) -> Path:
    """Rendering takes longer than the run, so sessions come again. A last byte makes each file new."""
    apart(render_season, RENDERED, rendered := work / "rendered", work / "truth")
    for number, session in enumerate(islice(cycle(sorted(rendered.glob("20*"))), dates)):
        (copy := work / "simulated" / str(date(2024, 6, 1) + timedelta(2 * number))).mkdir(parents=True)
        for photo in session.iterdir():
            (copy / photo.name).write_bytes(photo.read_bytes() + bytes([number]))
    for name in ("plots.csv", "season.toml"):
        shutil.copy(rendered / name, work / "simulated")
    return work / "simulated"


def measured(command: list[Any], folder: Path, data: Path) -> dict[str, float]:
    seconds, peak = timed_process(command)
    season = DataDirectory(data).open_folder(folder, {})
    return {
        **{"plot photos": len(season.table("patches")), "seconds": seconds},
        **{"peak GB": peak, "store MB": store_mb(data)},
        **{stage: one.seconds for stage, one in season.current_stages().items()},
    }


def to_features(folder: Path, gpu_decoding: bool) -> dict[str, float]:
    data = folder.with_name(f"data-{gpu_decoding}")
    command = stages_run(folder, data, f"features.gpu_decoding={gpu_decoding}")
    return {"GPU decoding": gpu_decoding} | measured(command, folder, data)


def main() -> None:
    with scratch() as work:
        folder = simulated_season(work, *map(int, sys.argv[1:]))
        show("To features", [to_features(folder, on_gpu) for on_gpu in (False, True)])
    show("The backbone", [{"patches per second": apart(patches_per_second)}])


if __name__ == "__main__":
    main()
