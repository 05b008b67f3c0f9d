"""Fit this season's calendar to that of a named model, which is another year's."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tlt_pipeline.trajectories.course import Course
from tlt_pipeline.trajectories.states import POSITION

YEAR_DAYS = 365.2425
SHIFTS = np.array(sorted(range(-182, 183), key=abs))
LEAST_GAIN = 0.3
"""The share of the squared distance to the tracks that a shift must take away."""


def whole_years_later(states: pd.DataFrame, courses: Mapping[str, Course]) -> int:
    """In days."""
    middle = np.mean([course.track.days.mean() for course in courses.values()])
    return round(YEAR_DAYS * round((states["day"].mean() - middle) / YEAR_DAYS))


def nearest_variety(states: pd.DataFrame, courses: Mapping[str, Course]) -> str:
    places = states[POSITION].to_numpy()[:, None]
    return min(
        courses,
        key=lambda name: np.linalg.norm(places - courses[name].track.places, axis=2).min(axis=1).mean(),
    )


def days_ahead(states: pd.DataFrame, courses: Mapping[str, Course]) -> int:
    """How much further on than the model's tracks these states are. `courses` has each of their varieties."""
    misses = sum(
        (
            (
                courses[str(name)].track.at(rows["day"].to_numpy() + SHIFTS[:, None])
                - rows[POSITION].to_numpy()
            )
            ** 2
        ).sum(axis=(1, 2))
        for name, rows in states.groupby("variety")
    )
    return int(SHIFTS[np.argmin(misses)]) if np.min(misses) < (1 - LEAST_GAIN) * np.ravel(misses)[0] else 0
