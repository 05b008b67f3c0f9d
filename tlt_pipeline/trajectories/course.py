"""A variety's expected track through the calendar, and how its plots or berries move around that track."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.trajectories.flow import Flow
from tlt_pipeline.trajectories.smoothing import local_lines, usual_gap
from tlt_pipeline.trajectories.states import POSITION, VELOCITY

LEAST_DATES, LEAST_MOVES = 3, 5
ENOUGH_UNITS, MOST_FOLDS = 3, 5
LEAST_WIDTH_DAYS = 3
PATHS = 400
BAND = (0.1, 0.9)


@dataclass(frozen=True)
class Track:
    days: Floats
    """As ordinals, rising."""
    places: Floats

    @classmethod
    def through(cls, states: pd.DataFrame) -> "Track":
        seen = states["day"].to_numpy()
        days = np.arange(seen.min(), seen.max() + 1)
        width = max(LEAST_WIDTH_DAYS, usual_gap(seen) / 2) if len(days) > 1 else 1
        return cls(days, local_lines(seen, states[POSITION].to_numpy(), days, width)[0])

    def at(self, days: Any) -> Floats:
        """It stands still before its first day and after its last: the map has no place for other dates."""
        return np.stack([np.interp(days, self.days, axis) for axis in self.places.T], axis=-1)


@dataclass(frozen=True)
class Course:
    track: Track
    band: Floats
    """(2, 2): the offsets from the track, low then high, between which 80% of photos lie."""
    flow: Flow
    """Of offsets from the track, and of their change over `step_days`."""
    step_days: float

    def forecast(self, place: Floats, day: float, days_ahead: Floats, seed: int) -> Floats:
        """(3, len(days_ahead), 2): the mean of paths from this place and day, and the low and high of 80%."""
        random, steps = np.random.default_rng(seed), np.ceil(days_ahead / self.step_days).astype(int) - 1
        offsets, legs = np.tile(place - self.track.at(day), (PATHS, 1)), []
        for _ in range(steps.max() + 1):
            expected, scatter = self.flow.draw_moves(offsets, random)
            # Scatter is mostly one photo's own, so it is there in full from the first day.
            legs.append((offsets + scatter - scatter.mean(axis=0), expected))
            offsets = legs[-1][0] + expected
        starts, moves = np.array(legs)[steps].swapaxes(0, 1)
        paths = starts + (days_ahead / self.step_days - steps)[:, None, None] * moves
        return self.track.at(day + days_ahead) + np.array(
            [paths.mean(axis=1), *np.quantile(paths, BAND, axis=1)]
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(
            self, dict_factory=lambda fields: {name: np.array(value).tolist() for name, value in fields}
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Course":
        track, flow = ({name: np.array(v) for name, v in stored[part].items()} for part in ("track", "flow"))
        return cls(Track(**track), np.array(stored["band"]), Flow(**flow), stored["step_days"])


def departures(states: pd.DataFrame) -> pd.DataFrame:
    """One variety's states as offsets from the track of its other units, and velocities relative to it.

    A unit that is alone has only its own track, from which it departs less than another would.
    """
    folds, parts = states["unit"].factorize(sort=True)[0] % MOST_FOLDS, []
    for fold in np.unique(folds):
        own = states[folds == fold]
        track = Track.through(states[folds != fold] if folds.any() else own)
        own = own[own["day"].between(track.days[0], track.days[-1])].assign(alone=not folds.any())
        start, days = track.at(own["day"]), own[["days"]].to_numpy()
        own[POSITION] -= start
        own[VELOCITY] -= (track.at(own["day"] + own["days"].fillna(0)) - start) / days
        own.loc[own["day"] + own["days"] > track.days[-1], VELOCITY] = np.nan
        parts.append(own)
    return pd.concat(parts)


def fit_course(states: pd.DataFrame, others: pd.DataFrame, step_days: float, seed: int) -> Course | None:
    """From one variety's states. One with few plots learns from the `departures` of the `others` too."""
    offsets = departures(states)
    if states["unit"].nunique() < ENOUGH_UNITS or offsets.empty:
        offsets = pd.concat([offsets, others])
        offsets = offsets[offsets["alone"] == offsets["alone"].all()]
    moves = offsets.dropna(subset=VELOCITY)
    if states["day"].nunique() < LEAST_DATES or len(moves) < LEAST_MOVES:
        return None
    flow = Flow.fit(
        moves[POSITION].to_numpy(), moves[VELOCITY].to_numpy() * step_days, moves["unit"].nunique(), seed
    )
    return Course(Track.through(states), np.quantile(offsets[POSITION], BAND, axis=0), flow, step_days)
