"""The map as dots that show their own patch or berry when they are pointed at."""

from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.berries.crops import berries_with_light
from tlt_pipeline.calibration.correction import correct_picture
from tlt_pipeline.calibration.stage import load_correction
from tlt_pipeline.columns import days_since_start
from tlt_pipeline.imaging.geometry import resize
from tlt_pipeline.parallel import map_ahead
from tlt_pipeline.patches.stage import load_grid, patched_photos
from tlt_pipeline.photos.inspection import load_preview
from tlt_pipeline.report.charts import Colours, scale_colours
from tlt_pipeline.report.pictures import berry_pictures, webp_address
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.wording import day_text

MOST_DOTS, LEAST_PHOTOS = 500, 200
PATCH_PX = 96
SIZE, MARGIN = np.array([500, 380]), 12
POSITION = ["map_x", "map_y"]


def hover_map(
    season: Season, points: pd.DataFrame, rollouts: pd.DataFrame, colours: Colours
) -> dict[str, Any]:
    """For one scale's points, in the order of the map's table."""
    points = _sample(points.assign(position=points.groupby("path").cumcount()))
    pictures = (_patch_pictures if points["scale"].iloc[0] == "patch" else _berry_pictures)(season, points)
    every = np.vstack([points[POSITION], rollouts[POSITION]])

    def placed(table: pd.DataFrame) -> list[list[int]]:
        shares = (table[POSITION].to_numpy() - every.min(axis=0)) / (np.ptp(every, axis=0) + 1e-9)
        return (MARGIN + (SIZE - 2 * MARGIN) * abs(shares - (0, 1))).round().astype(int).tolist()

    by_date = scale_colours(days_since_start(points))
    return {
        "size": SIZE.tolist(),
        "dots": list(zip(placed(points), by_date, points["variety"].map(colours), strict=True)),
        "tips": [
            [", ".join(filter(None, (row.plot, row.track, day_text(row.date)))), picture]
            for row, picture in zip(rows_of(points), pictures, strict=True)
        ],
        "lines": [(colours[str(variety)], placed(rows)) for variety, rows in rollouts.groupby("variety")],
        "dates": (points["date"].min(), points["date"].max()),
        "varieties": [name for name in colours if name in set(points["variety"])],
    }


def _sample(points: pd.DataFrame) -> pd.DataFrame:
    """From few photos, since each has to be decoded."""
    paths = points["path"].drop_duplicates()
    wanted = max(LEAST_PHOTOS, MOST_DOTS * len(paths) // len(points))
    points = points[points["path"].isin(paths.sample(min(len(paths), wanted), random_state=0))]
    return points.sample(min(len(points), MOST_DOTS), random_state=0).sort_index()


def _patch_pictures(season: Season, points: pd.DataFrame) -> list[str]:
    photos = patched_photos(season)
    by_path = {photo.path: photo for photo in rows_of(photos[photos["path"].isin(points["path"])])}

    def of_photo(group: tuple[Any, pd.DataFrame]) -> list[str]:
        photo = by_path[group[0]]
        grid, fates = load_grid(season, photo.patches_key)
        patches = grid.cut(load_preview(season, photo), grid.cells[fates == "kept"][group[1]["position"]])
        correction = load_correction(season, photo)
        return [
            webp_address(correct_picture(resize(patch, (PATCH_PX,) * 2), correction)) for patch in patches
        ]

    return [picture for part in map_ahead(of_photo, points.groupby("path", sort=False)) for picture in part]


def _berry_pictures(season: Season, points: pd.DataFrame) -> list[str]:
    keys = ["path", "track"]
    berries = points[keys].merge(berries_with_light(season).drop_duplicates(keys), on=keys)
    return [address for _, address in berry_pictures(season, [(berry, None) for berry in rows_of(berries)])]
