"""The report of 350 plots on 52 dates, and the review page on a 50 MP photo, in headless Chromium.

Run: python -m benchmarks.pages [report] [review]
"""

import sys
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import run_stages, scratch, show
from tests.browser import opened
from tests.commands import eventually, free_port, running, tlt_command
from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.demo import render_demo
from tlt_pipeline.graph import UPSTREAM
from tlt_pipeline.results import REPORT, publish
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.simulate import Design, render_season
from tlt_pipeline.simulate.truth import visible
from tlt_pipeline.stages import stage_function

PLOTS, TRACKED_PLOTS, DATES, VARIETIES = 350, 100, 52, 50
COPIED = (
    "photos",
    "calibration",
    "alignment",
    "patches",
    "patch_features",
    "berry_detector",
    "berries",
    "berry_features",
)
CLICKS = 25


def multiplied(small: Season, folder: Path) -> Season:
    """The demo's plots and dates, repeated, with 500 tracks. The later stages then run on them."""
    large = replace(
        small,
        name=folder.name,
        folder=folder,
        manifest_dir=small.manifest_dir.with_name(folder.name),
        results_dir=small.results_dir.with_name(folder.name),
    )
    photos = small.table("photos")
    sessions = sorted(set(photos.loc[photos["kind"] == "plot", "date"]))
    sources = {f"Q{plot}": f"P00{plot % 3 + (1 if plot < TRACKED_PLOTS else 4)}" for plot in range(PLOTS)}
    rows = [
        (
            f"{sessions[number * len(sessions) // DATES]}/{source}.jpg",
            f"{number}/{plot}.jpg",
            plot,
            date(2024, 6, 4) + timedelta(2 * number),
        )
        for plot, source in sources.items()
        for number in range(DATES)
    ]
    copies = pd.DataFrame(rows, columns=["path", "new_path", "new_plot", "new_date"])
    for path in [*photos["path"], *copies["new_path"]]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
    for source, path in [*zip(photos["path"], photos["path"], strict=True), *(row[:2] for row in rows)]:
        (folder / path).symlink_to(small.folder / source)

    def repeated(name: str, table: pd.DataFrame) -> pd.DataFrame:
        if name == "plots":
            trial = [
                {
                    "plot": plot,
                    "variety": f"V{n % VARIETIES}",
                    "rep": n // VARIETIES,
                    "row": n // 25,
                    "column": n % 25,
                }
                for n, plot in enumerate(sources)
            ]
            return pd.concat([table, make_table(name, trial)], ignore_index=True)
        if "path" not in table:
            return table
        more = copies.merge(table)
        more = more.assign(path=more["new_path"], plot=more["new_plot"], date=more["new_date"])
        return pd.concat([table, make_table(name, more)], ignore_index=True)

    for stage, summary in small.current_stages().items():
        if stage in COPIED:
            outcome = Outcome(
                tables={name: repeated(name, small.table(stage, name)) for name in summary.rows},
                facts=summary.facts,
            )
            large.run(stage, lambda _, outcome=outcome: outcome)
    for stage in (stage for stage in UPSTREAM if stage not in COPIED):
        large.run(stage, stage_function(stage))
    return large


def report(work: Path) -> None:
    small = run_stages(render_demo(DataDirectory(work / "demo")), work / "demo", "encoder")
    publish(large := multiplied(small, work / "simulated-large"))
    file = large.results_dir / REPORT
    with opened(file.as_uri()) as page:
        seconds = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart") / 1000
    made = large.current_stages()["report"].seconds
    show(
        f"The report of {PLOTS} plots",
        [{"MB": file.stat().st_size / 1e6, "opens in, s": seconds, "made in, s": made}],
    )


def review(work: Path) -> None:
    folder, truth, port = work / "simulated-50mp", work / "truth-50mp", free_port()
    render_season(Design(9, 1, 1, 1, 1, size := (8688, 5792), bogs=0, tracked_plots=0), folder, truth)
    berries = visible(pd.read_csv(truth / "berries.csv")).query("visible_share > 0.7")
    # Apart, or a click would choose the berry before it.
    berries = berries[~(berries[["x_px", "y_px"]] // 900).duplicated()].head(CLICKS)
    with running(
        tlt_command("review", folder, "--port", port, "--no-browser", data=work / "data"), log := work / "log"
    ):
        eventually(lambda: "Reviewing" in log.read_text())
        with opened(f"http://127.0.0.1:{port}/") as page:
            page.wait_for_selector(".leaflet-tile-loaded")
            shown = page.evaluate("performance.now()") / 1000
            page.wait_for_selector("body[data-prepared]")
            prepared, box, waits = (
                page.evaluate("performance.now()") / 1000,
                page.locator("#map").bounding_box(),
                [],
            )
            page.keyboard.press("2")
            for number, point in enumerate(berries[["x_px", "y_px"]].to_numpy(), 1):
                offset = (point - np.divide(size, 2)) * box["width"] / size[0]
                started = time.perf_counter()
                page.mouse.click(box["x"] + box["width"] / 2 + offset[0], box["height"] / 2 + offset[1])
                page.wait_for_selector(f"body[data-masks='{number}']")
                waits.append(time.perf_counter() - started)
    row = {"photo shows, s": shown, "prepared, s": prepared, "first mask, s": waits[0]}
    show("Review", [row | {"later masks, median": np.median(waits[1:]), "worst": max(waits[1:])}])


if __name__ == "__main__":
    with scratch() as folder:
        for part in (report, review):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(folder)
