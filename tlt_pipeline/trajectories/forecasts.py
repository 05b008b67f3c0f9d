"""One scale's tracks, its varieties' expected tracks, and forecasts with their backtest."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.columns import day_ordinals, units
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.names.spelling import find_spelling
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.store import Record
from tlt_pipeline.trajectories import backtest, calendar
from tlt_pipeline.trajectories.course import Course, departures, fit_course
from tlt_pipeline.trajectories.states import POSITION, step_for, subject_states
from tlt_pipeline.wording import count, some_of

UNNAMED, NO_VARIETY = "", "plots of no named variety"
_BANDED = [f"{axis}{part}" for part in ("", "_low", "_high") for axis in POSITION]


def subject_points(points: pd.DataFrame, plots: pd.DataFrame) -> pd.DataFrame:
    """Where it can be had, a crop's place is by an encoder that was not taught its plot's dates."""
    points = points.merge(plots[["plot", "variety", "plant"]], on="plot", how="left")
    return points.assign(
        map_x=points["unseen_x"].fillna(points["map_x"]),
        map_y=points["unseen_y"].fillna(points["map_y"]),
        subject=points["plot"] + "\n" + points["track"].fillna(""),
        variety=points["variety"].fillna(UNNAMED),
        unit=units(points),
        day=day_ordinals(points),
    )


def own_forecasts(points: pd.DataFrame, scale: str, horizon: int, seed: int) -> Record:
    step = step_for(points["day"], horizon)
    states, unseen = subject_states(points, step), points.dropna(subset="unseen_x")["plot"]
    varieties = {str(name): rows for name, rows in states.groupby("variety")}
    every, courses = pd.concat(map(departures, varieties.values())), {}
    trials: list[Any] = []
    for name, rows in varieties.items():
        others = every[every["variety"] != name]
        if course := fit_course(rows, others, step, seed):
            courses[name] = course
            trials += backtest.held_out_trials(
                rows[rows["plot"].isin(unseen)], others, step, seed, len(varieties)
            )
    record, notes = _tables(states, courses, trials, scale, horizon, seed), []
    if skipped := [name or NO_VARIETY for name in varieties if name not in courses]:
        notes.append(
            f"No {scale}-scale forecast for {some_of(skipped)}: that needs more dates, or more plots."
        )
    if courses and record["backtest"].empty:
        notes.append(f"The {scale}-scale forecasts are not backtested: that needs more plots of a variety.")
    return record | {"notes": notes}


def named_forecasts(
    points: pd.DataFrame, stored: Mapping[str, Any], scale: str, horizon: int, seed: int
) -> Record:
    """By another season's courses. `days_later` takes its days to this one's."""
    known = {name: Course.from_json(course) for name, course in stored.items()}
    states = subject_states(points, next(iter(known.values())).step_days if known else horizon)
    if not known:
        note = f"No {scale}-scale forecast: the named model's season had too few dates."
        return _tables(states, {}, [], scale, horizon, seed) | {"notes": [note]}
    varieties, notes = {str(name): rows for name, rows in states.groupby("variety")}, []
    courses = {}
    for name, rows in varieties.items():
        if (like := find_spelling(name, known)) is None:
            like = calendar.nearest_variety(rows, known)
            notes.append(
                f"The named {scale} model does not know {name or NO_VARIETY}, "
                f"and takes the course of {like or NO_VARIETY}."
            )
        courses[name] = known[like]
    later = calendar.whole_years_later(states, courses)
    ahead = calendar.days_ahead(states.assign(day=states["day"] - later), courses)
    courses = {
        name: replace(course, track=replace(course.track, days=course.track.days + later - ahead))
        for name, course in courses.items()
    }
    trials = [
        trial
        for name, course in courses.items()
        for trial in backtest.trials(
            course, varieties[name], course.track, seed, backtest.MOST_FORECASTS // len(courses)
        )
    ]
    pace = f"{count(abs(ahead), 'day')} {'ahead of' if ahead > 0 else 'behind'}" if ahead else "in step with"
    notes.insert(
        0, f"The {scale} map and forecasts are the named model's, and this season looks {pace} its season."
    )
    return _tables(states, courses, trials, scale, horizon, seed) | {
        "notes": notes,
        "days_later": later - ahead,
    }


def _tables(
    states: pd.DataFrame,
    courses: Mapping[str, Course],
    trials: list[Any],
    scale: str,
    horizon: int,
    seed: int,
) -> Record:
    rollouts = [
        {"variety": name} | row
        for name, course in courses.items()
        for row in _dated(course.track.days, course.track.places + np.vstack([(0, 0), course.band])[:, None])
    ]
    forecasts, ahead = [], np.arange(1, horizon + 1)
    for latest in rows_of(states[states["variety"].isin(courses)].groupby("subject").tail(1)):
        course = courses[latest.variety]
        places = course.forecast(np.array([latest.map_x, latest.map_y]), latest.day, ahead, seed)
        forecasts += [
            latest._asdict()
            | row
            | {"days_ahead": days, "beyond_season": latest.day + days > course.track.days[-1]}
            for days, row in enumerate(_dated(latest.day + ahead, places), 1)
        ]
    tables: dict[str, Any] = {
        "tracks": states.round(dict.fromkeys(POSITION, 4)),
        "rollouts": rollouts,
        "forecasts": forecasts,
    }
    return {
        name: make_table(name, rows).assign(scale=scale).replace({"variety": {UNNAMED: np.nan}})
        for name, rows in tables.items()
    } | {
        "backtest": make_table("backtest", backtest.backtest_rows(trials, scale)),
        "courses": {name: course.to_json() for name, course in courses.items()},
    }


def _dated(days: Floats, places: Floats) -> Iterator[dict[str, Any]]:
    """`places` is (3, len(days), 2): the middle, the low and the high."""
    for day, values in zip(days, np.hstack(list(places)).round(4).tolist(), strict=True):
        yield {"date": date.fromordinal(int(day)), **dict(zip(_BANDED, values, strict=True))}
