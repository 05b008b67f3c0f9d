"""A small picture of what each stage has made, for Dagster's UI."""

import io
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from tlt_pipeline.imaging.types import Pixels
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season

TILE_PX, MOST_TILES = 180, 4


def preview(season: Season, stage: str) -> str | None:
    """A JPEG's data address, unless the stage has made nothing to show."""
    return _PREVIEWS[stage](season)


def _strip(tiles: list[Pixels]) -> str | None:
    from tlt_pipeline.report.pictures import data_address, small_jpeg

    sized = [
        cv2.resize(tile, (TILE_PX * tile.shape[1] // len(tile), TILE_PX), interpolation=cv2.INTER_AREA)
        for tile in tiles
    ]
    return data_address(small_jpeg(np.hstack(sized), 70)) if sized else None


def _photos(season: Season) -> str | None:
    from tlt_pipeline.photos.inspection import load_preview
    from tlt_pipeline.photos.stage import used_photos

    photos = used_photos(season).sort_values(["date", "path"])
    return _strip([load_preview(season, photo) for photo in spread(rows_of(photos), MOST_TILES)])


def _calibration(season: Season) -> str | None:
    from tlt_pipeline.report.pictures import card_pictures

    return next((address for _, address in card_pictures(season, most=1)), None)


def _alignment(season: Season) -> str | None:
    from tlt_pipeline.alignment.stage import aligned_photos
    from tlt_pipeline.report.time_lapse import aligned_picture

    photos = aligned_photos(season, "plot")
    own = rows_of(photos[photos["plot"] == photos["plot"].min()])
    sizes = {photo.path: (photo.width_px, photo.height_px) for photo in own}
    return _strip([aligned_picture(season, sizes, 2 * TILE_PX, photo) for photo in spread(own, MOST_TILES)])


def _patches(season: Season) -> str | None:
    from tlt_pipeline.report.pictures import patch_pictures

    return next((address for _, address in patch_pictures(season, most=1)), None)


def _patch_crops(season: Season) -> str | None:
    from tlt_pipeline.patches.stage import cut_patches, patched_photos

    photos = patched_photos(season)
    return _strip(
        [
            patch
            for photo in rows_of(photos.tail(1))
            for patch in cut_patches(season, photo, spread(range(photo.patches), MOST_TILES))
        ]
    )


def _berries(season: Season) -> str | None:
    from tlt_pipeline.report.overlays import overlays

    return next((overlay.address(season) for overlay in overlays(season)), None) or _berry_crops(
        season, False
    )


def _berry_crops(season: Season, tracked_only: bool = True) -> str | None:
    from tlt_pipeline.berries.crops import berries_with_light, load_cutouts
    from tlt_pipeline.calibration.stage import load_correction

    berries = berries_with_light(season).sort_values("date", kind="stable")
    shown = spread(rows_of(berries.dropna(subset="track") if tracked_only else berries), MOST_TILES)
    return _strip(
        [
            cutout.crop(load_correction(season, berry))
            for berry, cutout in zip(shown, load_cutouts(season, shown), strict=True)
        ]
    )


def _chart(stage: str, name: str, draw: Callable[[Any, Any], Any]) -> Callable[[Season], str | None]:
    def picture(season: Season) -> str | None:
        if (table := season.table(stage, name)).empty:
            return None
        from tlt_pipeline.report import charts

        figure, axes = charts.new_figure(5, 3)
        draw(axes, table[table["scale"] == table["scale"].iloc[0]] if "scale" in table else table)
        figure.savefig(jpeg := io.BytesIO(), format="jpeg", dpi=90)
        return charts.data_address(jpeg.getvalue())

    return picture


def _recall(axes: Any, scores: Any) -> None:
    scores = scores.dropna(subset=["albedo_class", "recall"])
    axes.bar(scores["albedo_class"].astype(int), scores["recall"])
    axes.set(xlabel="Albedo class", ylabel="Share of held-out clicks found", ylim=(0, 1))


def _errors(axes: Any, metrics: Any) -> None:
    errors = metrics[metrics["metric"] == "mae_days"]
    axes.bar(errors["split"].tolist(), errors["baseline"], color="#cccccc")
    axes.bar(errors["split"].tolist(), errors["value"], 0.5)
    axes.set(xlabel="Held out (grey: a constant guess)", ylabel="Mean error, days")


def _map(axes: Any, points: Any) -> None:
    points = points.iloc[:: len(points) // 3000 + 1]
    axes.scatter(points["map_x"], points["map_y"], 6, points["date"].factorize(sort=True)[0], lw=0)
    axes.set(xlabel="Map x (dark: early, yellow: late)", ylabel="Map y")


def _half_red(axes: Any, traits: Any) -> None:
    axes.hist(traits["red_50_day"].dropna())
    axes.set(xlabel="Day of the year when half red", ylabel="Plots")


def _by_date(column: str, label: str) -> Callable[[Any, Any], None]:
    def draw(axes: Any, table: Any) -> None:
        from tlt_pipeline.report.charts import date_axis, day_numbers

        for _, rows in spread(list(table.groupby("plot")), 40):
            axes.plot(day_numbers(rows), rows[column], marker=".", lw=1)
        date_axis(axes.xaxis, 5)
        axes.set_ylabel(label)

    return draw


_PREVIEWS: dict[str, Callable[[Season], str | None]] = {
    "photos": _photos,
    "calibration": _calibration,
    "alignment": _alignment,
    "patches": _patches,
    "patch_features": _patch_crops,
    "berry_detector": _chart("berry_detector", "detector_scores", _recall),
    "berries": _berries,
    "berry_features": _berry_crops,
    "encoder": _chart("encoder", "metrics", _errors),
    "latent_map": _chart("latent_map", "map_points", _map),
    "trajectories": _chart("trajectories", "tracks", _by_date("map_x", "Each plot's place: map x")),
    "ripeness": _chart("ripeness", "ripeness", _by_date("red_share", "Red share")),
    "traits": _chart("traits", "traits", _half_red),
    "report": lambda season: _PREVIEWS["ripeness"](season) or _PREVIEWS["trajectories"](season),
}
