"""`tlt run` on simulated seasons of 35 and of 350 plots, each on 52 dates, and again with nothing to do.

Run: python -m benchmarks.scaling [BACKBONE]
With the backbone `toy`, a tiny untrained ViT, the backbone costs nothing and so hides no other cost.
"""

import sys
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import scratch, show, timed_process, tlt_run
from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.parallel import map_ahead
from tlt_pipeline.simulate import Design, render_season

PLOTS, DATES, VARIETIES, SIDE_PX = (35, 350), 52, 7, 160


def cut_season(plots: int, work: Path) -> Path:
    """Each plot is a small, shaken window on a few large simulated photos, which is far quicker to make."""
    if not (source := work / "source").exists():
        render_season(Design(1, 1, 1, 1, DATES, (1120, 747), bogs=0, tracked_plots=0), source, work / "truth")
    (folder := work / f"simulated-{plots}").mkdir()
    pictures = [decode(file)[..., ::-1].copy() for file in sorted(source.glob("*/P001.jpg"))]

    def cut(job: tuple[int, int]) -> None:
        plot, session = job
        corner = np.random.default_rng([plots, plot]).uniform((160, 110), (730, 410)) + np.random.default_rng(
            job
        ).normal(0, 2, 2)
        (file := folder / str(date(2024, 6, 1) + timedelta(2 * session)) / f"P{plot}.jpg").parent.mkdir(
            exist_ok=True
        )
        cv2.imwrite(
            str(file), cv2.getRectSubPix(pictures[session], (SIDE_PX, SIDE_PX), tuple(corner + SIDE_PX / 2))
        )

    list(map_ahead(cut, product(range(plots), range(DATES))))
    (folder / "plots.csv").write_text(
        "plot,variety\n" + "".join(f"P{plot},V{plot % VARIETIES}\n" for plot in range(plots))
    )
    (folder / "season.toml").write_text('simulated = true\nalignment.matcher = "sift"\n')
    return folder


def toy_backbone(folder: Path) -> str:
    from tlt_pipeline.models.quiet import transformers

    config = transformers.ViTConfig(
        hidden_size=384, num_hidden_layers=1, num_attention_heads=6, intermediate_size=384, patch_size=56
    )
    transformers.ViTModel(config).save_pretrained(folder)
    return str(folder)


def timed_run(folder: Path, backbone: str) -> tuple[float, float]:
    return timed_process(
        tlt_run(folder, folder.with_name(f"{folder.name}-data"), f"features.backbone={backbone}")
    )


def measure(work: Path, backbone: str) -> None:
    backbone, rows = toy_backbone(work / "toy") if backbone == "toy" else backbone, []
    for plots in PLOTS:
        seconds, peak = timed_run(folder := cut_season(plots, work), backbone)
        rows.append(
            {
                "plots": plots,
                "ms per photo": 1000 * seconds / plots / DATES,
                "peak GB": peak,
                "nothing to do, s": timed_run(folder, backbone)[0],
            }
        )
        print(rows[-1], file=sys.stderr)
    show("Whole runs", rows)


if __name__ == "__main__":
    with scratch() as folder:
        measure(folder, "".join(sys.argv[1:2]) or "dinov2-small")
