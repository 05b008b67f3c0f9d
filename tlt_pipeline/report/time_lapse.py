"""Each plot's photos, warped into its reference frame."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from tlt_pipeline.alignment.stage import aligned_photos, homography_numbers, to_reference
from tlt_pipeline.imaging.geometry import fit_within, rescaling, size_of
from tlt_pipeline.imaging.types import Pixels, Size
from tlt_pipeline.names.spelling import natural_order
from tlt_pipeline.report.pictures import calibrated_preview, webp_address
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.store import Record, digest

VERSION = 2
# Together these keep the frames under about 12 MB in a season of any size.
MOST_FRAMES, MOST_PER_PLOT = 2100, 60
LONG_SIDES_PX = {120: 640, 300: 420, 800: 260, MOST_FRAMES: 150}


def time_lapses(season: Season) -> list[dict[str, Any]]:
    photos = aligned_photos(season, "plot")
    sizes = {photo.path: (photo.width_px, photo.height_px) for photo in rows_of(photos)}
    plots = sorted(
        (rows_of(rows) for _, rows in photos.groupby("plot") if len(rows) > 1),
        key=lambda p: natural_order(p[0].plot),
    )
    most = int(np.clip(MOST_FRAMES // max(1, len(plots)), 2, MOST_PER_PLOT))
    chosen = [spread(plot, most) for plot in plots]
    frames = [photo for plot in chosen for photo in plot]
    long_side = next(side for limit, side in LONG_SIDES_PX.items() if min(len(frames), MOST_FRAMES) <= limit)
    keys = {photo.path: _frame_key(photo, sizes[photo.reference_path], long_side) for photo in frames}
    season.fill(
        "time-lapses",
        {keys[photo.path]: photo for photo in frames},
        partial(_frame, season, sizes, long_side),
    )

    def describe(plot: Sequence[Any], shown: Sequence[Any]) -> dict[str, Any]:
        return {
            "plot": plot[0].plot,
            "photos": len(plot),
            "aligned": sum(photo.h11 is not None for photo in plot),
            "frames": [(photo, season.store.read(keys[photo.path])["address"]) for photo in shown],
        }

    return list(map(describe, plots, chosen))


def _frame_key(photo: Any, reference_size: Size, long_side: int) -> str:
    placing = homography_numbers(photo), reference_size, long_side
    return digest("frame", VERSION, photo.inspection_key, photo.correction_key, photo.exposure_gain, placing)


def _frame(season: Season, sizes: dict[str, Size], long_side: int, photo: Any) -> Record:
    return {"address": webp_address(aligned_picture(season, sizes, long_side, photo), 40)}


def aligned_picture(season: Season, sizes: dict[str, Size], long_side: int, photo: Any) -> Pixels:
    picture = calibrated_preview(season, photo, long_side)
    if (homography := to_reference(photo)) is not None:
        reference = sizes[photo.reference_path]
        size = fit_within(reference, long_side)
        placing = rescaling(reference, size) @ homography @ rescaling(size_of(picture), sizes[photo.path])
        picture = cv2.warpPerspective(picture, placing, size, flags=cv2.INTER_CUBIC, borderValue=(40, 40, 40))
    return picture
