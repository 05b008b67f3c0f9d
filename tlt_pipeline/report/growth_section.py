"""Gather what the report shows of growth."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.berries.crops import berries_with_light, load_cutouts
from tlt_pipeline.calibration.stage import calibrated_photos, load_correction
from tlt_pipeline.encoder.crops import SCALES
from tlt_pipeline.imaging.geometry import resize
from tlt_pipeline.report import charts, growth_charts
from tlt_pipeline.report.findings import stray_words
from tlt_pipeline.report.hover_map import hover_map
from tlt_pipeline.report.likeness import likeness_pictures
from tlt_pipeline.report.pictures import calibrated_preview, webp_address
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season

MOST_STRAYS_SHOWN, STRAY_PICTURE_PX = 8, 560
THUMBNAIL_GRID, THUMBNAIL_PX = (26, 16), 40


def growth_section(season: Season, colours: charts.Colours) -> dict[str, Any]:
    leads = season.table("trajectories", "leads")
    measured, checked = (
        charts.named(leads).dropna(subset=name) for name in ("lead_days", "lead_over_check_days")
    )
    over_check = checked.groupby("variety")["lead_over_check_days"].agg(["mean", "min", "max", "size"])
    return {
        "growth": list(_scales(season, colours)),
        "lead_chart": growth_charts.lead_chart(measured, colours) if len(measured) else None,
        "leads_left_out": max(0, len(measured) - growth_charts.MOST_LEADS),
        "over_check": rows_of(over_check.sort_values("mean", ascending=False).reset_index()),
        "strays": _strays(season, leads[leads["off_course"]]),
        "likeness": likeness_pictures(season),
    }


def _scales(season: Season, colours: charts.Colours) -> Iterator[dict[str, Any]]:
    varieties = season.table("photos", "plots")[["plot", "variety"]]
    tables = [season.table("latent_map", "map_points").merge(varieties, on="plot", how="left")]
    tables += [season.table("trajectories", name) for name in ("tracks", "rollouts", "forecasts")]
    backtests = {row.scale: row for row in rows_of(season.table("trajectories", "backtest"))}
    for scale in SCALES:
        points, tracks, rollouts, forecasts = (
            charts.named(table[table["scale"] == scale]) for table in tables
        )
        if len(points):
            yield {
                "scale": scale,
                "crops": len(points),
                "map": hover_map(season, points, rollouts, colours),
                "berries": _berry_map(season, points) if scale == "berry" else None,
                "places": growth_charts.place_by_date(tracks, rollouts, forecasts, colours),
                "backtest": backtests.get(scale),
                "beyond_season": bool(forecasts["beyond_season"].any()),
            }


def _berry_map(season: Season, points: pd.DataFrame) -> str:
    """One berry from each square of the map, so that they do not hide each other."""
    places = points[["map_x", "map_y"]]
    squares = ((places - places.min()) / (places.max() - places.min() + 1e-9) * THUMBNAIL_GRID).astype(int)
    keys = ["path", "track"]
    berries = berries_with_light(season).dropna(subset="track").drop_duplicates(keys)
    shown = points.loc[~squares.duplicated(), [*keys, "map_x", "map_y"]].merge(berries, on=keys)
    rows = rows_of(shown)
    thumbnails = [
        resize(
            np.dstack([cutout.crop(load_correction(season, berry)), cutout.mask.view("u1") * 255]),
            (THUMBNAIL_PX,) * 2,
        )
        for berry, cutout in zip(rows, load_cutouts(season, rows), strict=True)
    ]
    return growth_charts.map_of_berries(shown, thumbnails)


def _strays(season: Season, leads: pd.DataFrame) -> list[dict[str, Any]]:
    photos = calibrated_photos(season, "plot")
    strays = []
    for number, row in enumerate(rows_of(leads)):
        paths = [row.path, row.peer_path] if number < MOST_STRAYS_SHOWN else []
        both = [rows_of(photos[photos["path"] == path])[0] for path in paths]
        pictures = [webp_address(calibrated_preview(season, one, STRAY_PICTURE_PX)) for one in both]
        strays.append({"sentence": stray_words(row), "photos": list(zip(both, pictures, strict=True))})
    return strays
