"""When a plot's ripeness ratio crosses the risk threshold, from its red shares so far.

The ratio is the red share over the final one, which nobody knows in season. So the red share is taken to
follow a logistic curve of unknown date, pace and final share, and every such curve is weighed.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from tlt_pipeline.imaging.types import Floats

Status = Literal["observed", "forecast", "too early", "already"]

USUAL_PACE_DAYS = 5.5
"""Days in which the odds of red grow e-fold: the geometric mean of the drone paper's seven bogs."""
PACE_SPREAD = 0.35
"""The standard deviation of log pace. It is wider than among those bogs, which shared one summer."""
FINAL_SHARES, FINAL_SHARE_POWER = np.linspace(0.4, 1, 13), 5
"""Before any photo, the final red share is likeliest to be high: it is under 0.7 one time in nine."""
FLIGHT_ERROR, DRIFT_PER_DAY = 0.04, 0.004
"""How far a flight lies off the curve, in arcsine units, and how much further for each day of its age."""
WEATHER_ERROR = 0.15
"""Of the days ahead: the weather to come may hurry or slow the curve."""
CONFIDENCE = 0.9
LEAST_SHARE_TO_FORECAST, WIDEST_INTERVAL_DAYS = 0.05, 28
SEARCHED_DAYS = 120
RIPE_SHARE, LEVEL_FROM_SHARE, LEVEL_GAIN_PER_DAY, LEVEL_OVER_DAYS = 0.95, 0.4, 0.005, 5


@dataclass(frozen=True)
class Course:
    """A plot's red shares by day number, each with its 95% interval."""

    days: Floats
    shares: Floats
    lows: Floats
    highs: Floats

    @property
    def has_finished(self) -> bool:
        """Nearly all red, or red and level. A few berries can look level by chance, so they prove nothing."""
        earlier = np.flatnonzero(self.days <= self.days[-1] - LEVEL_OVER_DAYS)
        if self.shares[-1] >= RIPE_SHARE or not len(earlier):
            return len(self.days) > 1 and bool(self.shares[-1] >= RIPE_SHARE)
        before = earlier[-1]
        gain = (self.shares[-1] - self.shares[before]) / (self.days[-1] - self.days[before])
        return bool(gain < LEVEL_GAIN_PER_DAY and min(self.lows[[before, -1]]) >= LEVEL_FROM_SHARE)


@dataclass(frozen=True)
class Crossing:
    """In day numbers. `already` means that the first photos were past the threshold."""

    status: Status
    day: float
    low: float
    high: float
    first_past: float | None
    """The first photos that show the plot past the threshold."""
    final_share: float
    pace_days: float


def find_crossing(
    course: Course, threshold: float, final_share: float | None = None, pace_days: float = USUAL_PACE_DAYS
) -> Crossing:
    """Give `final_share` for a plot that has finished ripening."""
    days = np.arange(course.days[0] - SEARCHED_DAYS / 2, course.days[-1] + SEARCHED_DAYS)
    paces = pace_days * np.exp(PACE_SPREAD * np.linspace(-3, 3, 13))
    finals = FINAL_SHARES if final_share is None else np.array([final_share])
    weights = _weights(course, threshold, days, paces, finals)
    final, pace = weights.sum(axis=(0, 1)) @ finals, weights.sum(axis=(0, 2)) @ paces
    low, day, high = _quantiles(days, weights.sum(axis=(1, 2)), course.days[-1])

    # Pooling dips keeps one odd flight from counting as the crossing.
    rising = scipy.optimize.isotonic_regression(course.shares, weights=_error(course) ** -2).x
    # Whatever the final share turns out to be, it is at most 1.
    if rising[-1] >= threshold * (1 if final_share is None else final_share):
        after = int(np.argmax(rising >= threshold * final))
        if after == 0:
            first = course.days[0]
            return Crossing("already", first, first, first, first, final, pace)
        around = np.s_[after - 1 : after + 1]
        day = float(np.interp(threshold * final, rising[around], course.days[around]))
        low, high = min(low, day), max(min(high, course.days[-1]), day)
        return Crossing("observed", day, low, high, course.days[after], final, pace)
    can_tell = course.lows[-1] >= LEAST_SHARE_TO_FORECAST and high - low <= WIDEST_INTERVAL_DAYS
    return Crossing("forecast" if can_tell else "too early", day, low, high, None, final, pace)


def fitted_shares(days: Floats, day: Floats, pace_days: Floats, final: Floats, threshold: float) -> Floats:
    """The curve whose ratio is at the threshold on `day`."""
    return final * scipy.special.expit((days - day) / pace_days + scipy.special.logit(threshold))


def _weights(course: Course, threshold: float, days: Floats, paces: Floats, finals: Floats) -> Floats:
    """(days, paces, finals): the posterior probability of each curve."""
    day, pace, final = np.ix_((days - days[0]).astype("f4"), paces.astype("f4"), finals.astype("f4"))
    prior = FINAL_SHARE_POWER * np.log(final) - 0.5 * (np.log(pace / np.median(paces)) / PACE_SPREAD) ** 2
    # A forecast rests on the latest flights most, and an observed crossing on those around it.
    nearest = course.days[np.argmax(np.append(course.shares[:-1] >= threshold * finals[-1], True))]
    errors = np.hypot(_error(course), DRIFT_PER_DAY * (course.days - nearest))
    log_weights = prior + 0 * day
    for seen_on, share, error in zip(course.days - days[0], course.shares, errors, strict=True):
        expected = fitted_shares(np.float32(seen_on), day, pace, final, threshold)  # type: ignore[arg-type]
        # Student's t with four degrees of freedom, so that one bad flight does not carry the fit.
        log_weights = log_weights - 2.5 * np.log1p(
            ((_steadied(expected) - _steadied(share)) / error) ** 2 / 4
        )
    return scipy.special.softmax(log_weights.astype(float))


def _steadied(share: Floats) -> Floats:
    """On this scale a count's error is the same at any share. The offset allows for a few false reds."""
    return np.arcsin(np.sqrt((share + 0.01) / 1.02))


def _error(course: Course) -> Floats:
    return np.hypot(FLIGHT_ERROR, (_steadied(course.highs) - _steadied(course.lows)) / (2 * 1.96))


def _quantiles(days: Floats, weights: Floats, last_day: float) -> list[float]:
    spread = np.hypot(0.5, WEATHER_ERROR * np.maximum(days - last_day, 0))
    cumulative = scipy.special.ndtr((days[:, None] - days) / spread) @ weights
    return np.interp([(1 - CONFIDENCE) / 2, 0.5, (1 + CONFIDENCE) / 2], cumulative, days).tolist()
