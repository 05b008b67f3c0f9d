"""What the benchmarks share."""

import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.graph import leading_to
from tlt_pipeline.parallel import worker_count
from tlt_pipeline.season import Season
from tlt_pipeline.stages import stage_function


def real_data() -> Path:
    if "TLT_REAL_DATA" not in os.environ:
        sys.exit("Set TLT_REAL_DATA to the folder of real photos; docs/benchmarks.md lists its contents.")
    return Path(os.environ["TLT_REAL_DATA"]).resolve()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tlt-benchmark-") as folder:
        yield Path(folder)


def run_stages(folder: Path, data: Path, until: str, **settings: Any) -> Season:
    """Run a season's stages without Dagster. XFeat's weights come from TLT_MODELS_DIR, if it is set."""
    if "TLT_MODELS_DIR" in os.environ:
        settings["models_dir"] = os.environ["TLT_MODELS_DIR"]
    season = DataDirectory(data).open_folder(folder, settings)
    for stage in leading_to(until):
        season.run(stage, stage_function(stage))
    return season


def tlt_run(folder: Path, data: Path, *settings: str) -> list[Any]:
    settings += (f"models_dir={os.environ['TLT_MODELS_DIR']}",) if "TLT_MODELS_DIR" in os.environ else ()
    return [
        sys.executable,
        "-m",
        "tlt_pipeline",
        "run",
        folder,
        "--data",
        data,
        *(f"--set={one}" for one in settings),
    ]


def timed_process(command: list[Any]) -> tuple[float, float]:
    """Seconds, and the peak memory in GB."""
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("The run failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def store_mb(data: Path) -> float:
    return sum(file.stat().st_size for file in data.glob("store/*/*")) / 1e6


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def show(title: str, rows: Any) -> None:
    print(f"\n{title} ({platform.machine()}, {worker_count()} cores)")
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format), flush=True)
