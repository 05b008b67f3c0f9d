"""Count the berries of each plot and date by albedo class."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.berries.albedo import FIRST_RED_CLASS, is_dull_brown
from tlt_pipeline.berries.colours import LAB
from tlt_pipeline.detector.found import SURE_SCORE
from tlt_pipeline.ripeness.curve import Course
from tlt_pipeline.ripeness.interval import share_interval
from tlt_pipeline.schemas import CLASS_COLUMNS, make_table, rows_of

LEAST_DETECTED = 5


def ripeness_table(
    berries: pd.DataFrame, searched: pd.DataFrame, has_cards: bool, finished: bool = False
) -> pd.DataFrame:
    """In a season that `has_cards`, a date without one is listed, but is no part of its plot's curve.

    `searched` lists the photos in which the detector has looked for every berry. In a `finished` season
    every plot has its final colour.
    """
    table = make_table("ripeness", _visits(berries, searched))
    # Before the fruit has set, a detector's few finds are leaves.
    is_scant = ((table["counted"] == "detected") & (table["classed"] < LEAST_DETECTED)).astype(bool)
    table["in_curve"] = table["red_share"].notna() & ~is_scant & (table["calibrated"] | (not has_cards))
    finals = {
        plot: course.shares[-1]
        for plot, course in courses(table)
        if course.has_finished or (finished and len(course.days) > 1 and course.shares[-1] > 0)
    }
    final = table["plot"].map(finals).astype(float)
    return table.assign(ripeness_ratio=(table["red_share"] / final).where(table["in_curve"]))


def courses(ripeness: pd.DataFrame) -> Iterator[tuple[str, Course]]:
    for plot, rows in ripeness[ripeness["in_curve"]].groupby("plot"):
        shares = rows[["red_share", "red_share_low", "red_share_high"]].to_numpy(float).T
        yield str(plot), Course(np.array([day.toordinal() for day in rows["date"]], float), *shares)


def _visits(berries: pd.DataFrame, searched: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """On plain arrays, as a season may have 18,000 visits."""
    # The brown of rot says nothing about ripeness, and nobody marks it on detected berries.
    brown = is_dull_brown(berries[LAB].to_numpy(float)) & (berries["albedo_class"] < FIRST_RED_CLASS)
    doubtful = ((berries["source"] == "detected") & brown) | (berries["score"] < SURE_SCORE)
    berries = berries.assign(is_sound=~berries["rotten"] & ~doubtful).sort_values(
        "area_px", ascending=False, kind="stable"
    )
    photos, paths = berries["path"].factorize(sort=True)
    seen = np.rec.fromarrays(
        [
            *(photos, berries["track"].factorize()[0], berries["albedo_class"].to_numpy(int)),
            *(berries[name].to_numpy(bool) for name in ("calibrated", "rotten", "is_sound")),
        ],
        names="photo,track,albedo_class,calibrated,rotten,is_sound",
    )
    flights: dict[Any, list[Any]] = {}
    for photo in rows_of(searched.assign(number=pd.Index(paths).get_indexer(pd.Index(searched["path"])))):
        flights.setdefault((photo.plot, photo.date), []).append(photo)
    rows: Any = berries.astype({"date": object}).groupby(["plot", "date"]).indices
    for visit in sorted({*flights, *rows}):
        yield {"plot": visit[0], "date": visit[1]} | _counted(
            seen[rows.get(visit, slice(0))], flights.get(visit)
        )


def _counted(seen: Any, flight: list[Any] | None) -> dict[str, Any]:
    """Where photos were searched, the few berries that are clicked in the plot's other photos stay out."""
    calibrated = any(photo.calibrated for photo in flight) if flight else bool(seen.calibrated.any())
    seen = seen[seen.calibrated == calibrated]
    if not flight:
        return _shares(seen) | {"calibrated": calibrated, "counted": "clicked"}
    flight = [photo for photo in flight if photo.calibrated == calibrated]
    scaled = np.array([(photo.berries, photo.ground_m2) for photo in flight if photo.ground_m2])
    return _shares(seen[np.isin(seen.photo, [photo.number for photo in flight])]) | {
        **{"calibrated": calibrated, "counted": "detected", "photos": len(flight)},
        "berries_per_photo": np.mean([photo.berries for photo in flight]),
        "berries_per_m2": np.divide(*scaled.sum(axis=0)) if len(scaled) else None,
    }


def _shares(seen: Any) -> dict[str, Any]:
    # A tracked berry counts once a day, in the photo that shows most of it.
    counts_once = seen.track < 0
    counts_once[np.unique(seen.track, return_index=True)[1]] = True
    seen = seen[counts_once]
    sound = seen[seen.is_sound]
    counts = {
        "berries": len(seen),
        "photos": len(set(seen.photo)),
        "rotten": seen.rotten.sum(),
        "classed": len(sound),
    }
    if not len(sound):
        return counts
    photos, is_red = np.unique(sound.photo, return_inverse=True)[1], sound.albedo_class >= FIRST_RED_CLASS
    low, high = share_interval(np.bincount(photos, is_red).astype(int), np.bincount(photos))
    shares = np.bincount(sound.albedo_class, minlength=6)[1:] / len(sound)
    red = {"red_share": is_red.mean(), "red_share_low": low, "red_share_high": high}
    return counts | dict(zip(CLASS_COLUMNS, shares, strict=True)) | red
