"""The simulated season that `tlt demo` runs."""

import shutil
from pathlib import Path

import pandas as pd

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.errors import InputError
from tlt_pipeline.parallel import progress

NAME = "simulated-demo"
SETTINGS = """simulated = true

# The small backbone and the few steps keep the demo short on any CPU.
[features]
backbone = "dinov2-small"

[detector]
steps = 200
"""


def render_demo(data: DataDirectory) -> Path:
    """The demo season's folder. It is rendered once, and appears only when it is whole."""
    folder, partial = data.root / "seasons" / NAME, data.root / "seasons" / f".{NAME}"
    with data.lock("demo"):
        if not folder.exists():
            if NAME in data.seasons():
                raise InputError(f"A season is already named {NAME}. Give the demo another --data.")
            shutil.rmtree(partial, ignore_errors=True)
            _render(partial, data.root / "truth" / NAME)
            partial.rename(folder)
    return folder


def _render(folder: Path, truth: Path) -> None:
    # Importing the simulator takes half a second, which a second run is spared.
    from tlt_pipeline.simulate import Design, photo_count, render_season

    design = Design(
        photo_px=(1344, 896),
        treatments=1,
        sessions=6,
        flights=4,
        tracks_per_plot=5,
        clicks_per_drone_photo=12,
    )
    with progress("simulating", photo_count(design), "photos") as bar:
        render_season(design, folder, truth, bar.update)
    keep_one_click_per_track(folder / "clicks/berries.csv")
    for file in (folder / "clicks").iterdir():
        # Each flight's second photo is left to the detector.
        clicks = pd.read_csv(file)
        clicks[~clicks["photo"].str.endswith("DJI_0002.JPG")].to_csv(file, index=False)
    (folder / "season.toml").write_text(SETTINGS)


def keep_one_click_per_track(file: Path) -> None:
    """The simulator clicks a track on every date. A person clicks it once, when the berry is grown."""
    clicks = pd.read_csv(file).sort_values("photo", kind="stable")
    clicks[clicks["track"].isna() | ~clicks["track"].duplicated(keep="last")].to_csv(file, index=False)
