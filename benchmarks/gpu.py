"""The backbone alone, and a season of the TLC data set's size up to its features. It needs no Dagster.

Run: python -m benchmarks.gpu [DATES]
"""

import sys
import time
from dataclasses import replace
from datetime import date, timedelta
from itertools import cycle, islice
from pathlib import Path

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


def repeat(rendered: Path, folder: Path, dates: int) -> None:
    """Rendering takes longer than the run, so sessions come again. A last byte makes each file new."""
    for number, session in enumerate(islice(cycle(sorted(rendered.glob("20*"))), dates)):
        (copy := folder / str(date(2024, 6, 1) + timedelta(2 * number))).mkdir(parents=True)
        for photo in session.iterdir():
            (copy / photo.name).write_bytes(photo.read_bytes() + bytes([number]))


def to_features(folder: Path, data: Path, gpu_decoding: bool) -> dict[str, float]:
    seconds, peak = timed_process(stages_run(folder, data, f"features.gpu_decoding={gpu_decoding}"))
    season = DataDirectory(data).open_folder(folder, {})
    return {
        **{"GPU decoding": gpu_decoding, "plot photos": len(season.table("patches")), "seconds": seconds},
        **{"peak GB": peak, "store MB": store_mb(data)},
        **{stage: one.seconds for stage, one in season.current_stages().items()},
    }


def main() -> None:
    with scratch() as work:
        apart(render_season, RENDERED, work / "rendered", work / "truth")
        repeat(work / "rendered", folder := work / "simulated", int(sys.argv[1]) if sys.argv[1:] else DATES)
        show(
            "To features", [to_features(folder, work / f"data-{on_gpu}", on_gpu) for on_gpu in (False, True)]
        )
    show("The backbone", [{"patches per second": apart(patches_per_second)}])


if __name__ == "__main__":
    main()
