"""Forecast each plot from each of its photos, by a model that has not seen it, and compare with what came."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.sampling import spread
from tlt_pipeline.trajectories.course import MOST_FOLDS, Course, Track, fit_course
from tlt_pipeline.trajectories.states import POSITION

MOST_FORECASTS = 1500
LEAST_FORECASTS = 8


def held_out_trials(
    states: pd.DataFrame, others: pd.DataFrame, step_days: float, seed: int, varieties: int
) -> Iterator[Any]:
    """For one of so many varieties, whose units are held out in turn."""
    folds = states["unit"].factorize(sort=True)[0] % MOST_FOLDS
    for fold in np.unique(folds) if folds.any() else ():
        known, unseen = states[folds != fold], states[folds == fold]
        if course := fit_course(known, others, step_days, seed):
            means = known.groupby("day")[POSITION].mean()
            yield from trials(
                course,
                unseen,
                Track(means.index.to_numpy(), means.to_numpy()),
                seed,
                MOST_FORECASTS // (varieties * MOST_FOLDS),
            )


def trials(course: Course, states: pd.DataFrame, usual: Track, seed: int, most: int) -> Iterator[Any]:
    """Each forecast's error, those of no change and of the mean track, and how often its intervals held."""
    places = states.set_index(["subject", "day"])[POSITION]
    starts = states[(states["day"] >= usual.days[0]) & (states["day"] + states["days"] <= usual.days[-1])]
    for subject, day, ahead in spread(starts[["subject", "day", "days"]].to_numpy().tolist(), most + 1):
        start, true = places.loc[[(subject, day), (subject, day + ahead)]].to_numpy()
        mean, low, high = course.forecast(start, day, np.array([ahead]), seed)[:, 0]
        yield (
            ahead,
            *np.linalg.norm([mean, start, usual.at(day + ahead)] - true, axis=1),
            np.mean((low <= true) & (true <= high)),
        )


def backtest_rows(done: list[Any], scale: str) -> list[dict[str, Any]]:
    if len(done) < LEAST_FORECASTS:
        return []
    names = ("days_ahead", "error", "error_no_change", "error_variety_mean", "coverage")
    return [
        {
            "scale": scale,
            "forecasts": len(done),
            **dict(zip(names, np.mean(done, axis=0).round(4), strict=True)),
        }
    ]
