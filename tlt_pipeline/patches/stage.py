"""Choose each plot photo's patches. Only the choice is stored: the pixels are cut when they are needed."""

from functools import partial
from typing import Any

import cv2
import numpy as np
import pandas as pd

from tlt_pipeline.alignment.stage import aligned_photos, homography_numbers, to_reference
from tlt_pipeline.calibration.correction import correct_picture
from tlt_pipeline.calibration.stage import calibrated_photos, load_card, load_correction
from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.imaging.geometry import fit_within, rescaling, transform
from tlt_pipeline.imaging.types import Floats, Mask, Pixels
from tlt_pipeline.patches.frame import find_frame
from tlt_pipeline.patches.grid import PATCH_PX, Grid
from tlt_pipeline.photos.inspection import PREVIEW_PX, load_preview
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest

VERSION = 1
MIN_SHARE_INSIDE = 0.9
MAX_SHARE_COVERED = 0.01
CARD_WITH_BORDER = 1.15
DROPS = ("outside", "card", "frame")


def choose_patches(season: Season) -> Outcome:
    photos = rows_of(aligned_photos(season, "plot"))
    sizes = {photo.path: (photo.width_px, photo.height_px) for photo in photos}
    settings = season.settings.patches
    keys = [
        digest(
            *("patches", VERSION, settings.model_dump(), photo.inspection_key, photo.correction_key),
            *(photo.exposure_gain, sizes[photo.reference_path], homography_numbers(photo)),
        )
        for photo in photos
    ]
    computed = season.fill("patches", dict(zip(keys, photos, strict=True)), partial(_choose, season, sizes))
    rows = [
        photo._asdict() | season.store.read(key, "counts")["counts"] | {"patches_key": key}
        for photo, key in zip(photos, keys, strict=True)
    ]
    table = make_table("patches", rows)
    fresh = int(table.loc[table["patches_key"].isin(computed), "patches"].sum())
    return Outcome(fresh, int(table["patches"].sum()) - fresh, {"patches": table})


def patched_photos(season: Season) -> pd.DataFrame:
    """`calibrated_photos` of the plots, each with what `cut_patches` needs."""
    return calibrated_photos(season, "plot").merge(
        season.table("patches")[["path", "patches", "patches_key"]]
    )


def load_grid(season: Season, patches_key: str) -> tuple[Grid, Floats]:
    """A photo's grid, and each cell's fate: "kept", or one of DROPS."""
    stored = season.store.read(patches_key, "grid")["grid"]
    grid = Grid(np.array(stored["to_grid"]), stored["columns"], stored["rows"], tuple(stored["photo_size"]))
    return grid, np.array(stored["fates"])


def cut_patches(season: Season, photo: Any, positions: list[int] | None = None) -> Pixels:
    """(n, 224, 224, 3) in calibrated colour: all, or some. `photo` is a row of `patched_photos`."""
    grid, fates = load_grid(season, photo.patches_key)
    cells = grid.cells[fates == "kept"][positions or slice(None)]
    patches = grid.cut(decode(season.folder / photo.path, grid.long_side_needed_px), cells)
    return correct_picture(patches.reshape(-1, PATCH_PX, 3), load_correction(season, photo)).reshape(
        patches.shape
    )


def _choose(season: Season, sizes: dict[str, tuple[int, int]], photo: Any) -> Record:
    settings, size = season.settings.patches, sizes[photo.path]
    whole = np.ones(fit_within(size, PREVIEW_PX)[::-1], bool)
    grid, aligned = Grid.over(size, settings.long_side_px), False
    if (homography := to_reference(photo)) is not None:
        shared = Grid.over(sizes[photo.reference_path], settings.long_side_px).seen_from(size, homography)
        # A photo that shows little of the reference's ground is worth more with a grid of its own.
        if (shared.shares(whole) >= MIN_SHARE_INSIDE).mean() >= 1 / 3:
            grid, aligned = shared, True
    fates = np.where(grid.shares(whole) >= MIN_SHARE_INSIDE, "kept", "outside")
    covers = {"card": _card_mask(season, photo, whole)} if photo.shows_card else {}
    if settings.drop_frame:
        covers["frame"] = find_frame(
            correct_picture(load_preview(season, photo), load_correction(season, photo))
        )
    for cause, mask in covers.items():
        without = np.where((fates == "kept") & (grid.shares(mask) > MAX_SHARE_COVERED), cause, fates)
        # A coarse grid may be touched in every cell, and a marred patch is better than none.
        fates = without if (without == "kept").any() else fates
    counts = {f"dropped_{cause}": int((fates == cause).sum()) for cause in DROPS}
    return {
        "counts": counts | {"patches": int((fates == "kept").sum()), "aligned": aligned},
        "grid": vars(grid) | {"to_grid": grid.to_grid.tolist(), "fates": fates.tolist()},
    }


def _card_mask(season: Season, photo: Any, whole: Mask) -> Mask:
    outline = np.array(load_card(season, photo)["outline"])
    outline = outline.mean(axis=0) + CARD_WITH_BORDER * (outline - outline.mean(axis=0))
    points = transform(rescaling((photo.width_px, photo.height_px), whole.shape[::-1]), outline)
    return cv2.fillConvexPoly(np.zeros(whole.shape, "u1"), points.round().astype(np.int32), 1).view(bool)
