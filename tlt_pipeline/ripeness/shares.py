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
from tlt_pipeline.schemas import CLASS_COLUMNS, make_table


def ripeness_table(
    berries: pd.DataFrame, searched: pd.DataFrame, has_cards: bool, finished: bool = False
) -> pd.DataFrame:
    """In a season that `has_cards`, a date without one is listed, but is no part of its plot's curve.

    `searched` lists the photos in which the detector has looked for every berry. In a `finished` season
    every plot has its final colour.
    """
    flights, seen = (dict(list(table.groupby(["plot", "date"]))) for table in (searched, berries))
    rows = [
        {"plot": visit[0], "date": visit[1]} | _counted(seen.get(visit, berries[:0]), flights.get(visit))
        for visit in sorted({*flights, *seen})
    ]
    table = make_table("ripeness", rows)
    table["in_curve"] = table["red_share"].notna() & (table["calibrated"] | (not has_cards))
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


def _counted(seen: pd.DataFrame, flight: pd.DataFrame | None) -> dict[str, Any]:
    """Where photos were searched, the few berries that are clicked in the plot's other photos stay out."""
    calibrated = bool((seen if flight is None else flight)["calibrated"].any())
    seen = seen[seen["calibrated"] == calibrated]
    if flight is None:
        return _shares(seen) | {"calibrated": calibrated, "counted": "clicked"}
    flight = flight[flight["calibrated"] == calibrated]
    scaled = flight.dropna(subset="ground_m2")
    return _shares(seen[seen["path"].isin(flight["path"])]) | {
        **{"calibrated": calibrated, "counted": "detected", "photos": len(flight)},
        "berries_per_photo": flight["berries"].mean(),
        "berries_per_m2": scaled["berries"].sum() / scaled["ground_m2"].sum() if len(scaled) else None,
    }


def _shares(seen: pd.DataFrame) -> dict[str, Any]:
    # A tracked berry counts once a day, in the photo that shows most of it.
    seen = seen.sort_values("area_px", ascending=False, kind="stable")
    seen = seen[seen["track"].isna() | ~seen["track"].duplicated()]
    counts = {"berries": len(seen), "photos": seen["path"].nunique(), "rotten": seen["rotten"].sum()}
    # The brown of rot says nothing about ripeness, and nobody marks it on detected berries.
    brown = is_dull_brown(seen[LAB].to_numpy(float)) & (seen["albedo_class"] < FIRST_RED_CLASS)
    doubtful = ((seen["source"] == "detected") & brown) | (seen["score"] < SURE_SCORE)
    sound = seen[~seen["rotten"] & ~doubtful]
    counts["classed"] = len(sound)
    if sound.empty:
        return counts
    red = (sound["albedo_class"] >= FIRST_RED_CLASS).groupby(sound["path"])
    low, high = share_interval(red.sum().to_numpy(int), red.size().to_numpy(int))
    return {
        **counts,
        **{name: (sound["albedo_class"] == number).mean() for number, name in enumerate(CLASS_COLUMNS, 1)},
        **{"red_share": red.sum().sum() / len(sound), "red_share_low": low, "red_share_high": high},
    }
