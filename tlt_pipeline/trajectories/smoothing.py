"""Smooth a series over uneven dates."""

import numpy as np

from tlt_pipeline.imaging.types import Floats


def local_lines(days: Floats, values: Floats, at: Floats, width_days: float) -> tuple[Floats, Floats]:
    """The level and the slope of a line through the (n, k) values near each of the days `at`.

    The weights are a bell, which widens where it would hold fewer than two dates.
    """
    offsets = days - at[:, None]
    second_nearest = np.sort(abs(np.unique(days) - at[:, None]), axis=1)[:, :2].max(axis=1, keepdims=True)
    weights = np.exp(-0.5 * (offsets / np.maximum(width_days, second_nearest / 2.5)) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    middle = (weights * offsets).sum(axis=1, keepdims=True)
    centred = offsets - middle
    slopes = (weights * centred / ((weights * centred**2).sum(axis=1, keepdims=True) + 1e-9)) @ values
    return weights @ values - middle * slopes, slopes


def usual_gap(days: Floats) -> float:
    return float(np.median(np.diff(np.unique(days))))
