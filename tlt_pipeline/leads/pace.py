"""What a day of growth looks like on each date, and from that, how far one plot is ahead of another.

It reads frozen features, since an encoder that is taught the date learns to overlook an early plot.
A plot's lasting differences, such as thicker vines, would pass for age too. So they are left out, and the
lead is read from the bends of the track: what changes in June is not what changes in August.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tlt_pipeline.encoder.inputs import standard_scale
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.leads.looks import Looks
from tlt_pipeline.sampling import spread
from tlt_pipeline.trajectories.smoothing import local_lines, usual_gap

AXES, MOST_ROWS = 20, 1500
LEAST_DATES = 6
WIDTHS_IN_GAPS, WIDTHS_IN_SEASONS = np.array([1, 0.3]), np.array([1 / 6, 1 / 16])
NOISE_FLOOR = 1
LEAST_AGREEMENT = 0.25


@dataclass(frozen=True)
class Lead:
    days: float
    error_days: float
    clearest_day: float


@dataclass(frozen=True)
class Pace:
    spread: Floats
    """Of each feature."""
    axes: Floats
    """(features, AXES): the directions in which plots change most."""
    days: Floats
    slopes: Floats
    """(2, 2, days, AXES), change per day: from even dates and from odd ones, smoothed widely and narrowly."""

    @classmethod
    def fit(cls, plots: Sequence[Looks]) -> "Pace | None":
        from sklearn.utils.extmath import randomized_svd

        dates = np.unique(np.concatenate([plot.days for plot in plots]))
        halves = [
            [(plot, kept) for plot in plots if (kept := np.isin(plot.days, half)).sum() >= LEAST_DATES / 2]
            for half in (dates[::2], dates[1::2])
        ]
        if not all(halves):
            return None
        sample = spread(plots, max(8, MOST_ROWS // len(dates)))
        rows = np.vstack([plot.features for plot in sample])
        scale = standard_scale(rows, np.arange(len(rows)))[1]
        changes = np.vstack([plot.features - plot.features.mean(axis=0) for plot in sample]) / scale
        axes = (randomized_svd(changes, min(AXES, len(rows) - 1), random_state=0)[2] / scale).T
        # What jumps from one date to the next is light, and counts for less.
        jumps = np.vstack([np.diff(plot.features @ axes, 2, axis=0) for plot in sample])
        noise = jumps.T @ jumps
        axes = (
            axes
            @ np.linalg.inv(
                np.linalg.cholesky(noise / noise.diagonal().mean() + NOISE_FLOOR * np.eye(len(noise)))
            ).T
        )
        days, slopes = np.arange(dates[0], dates[-1] + 1), []
        for half in halves:
            gap = np.median([usual_gap(plot.days[kept]) for plot, kept in half])
            widths = np.maximum(WIDTHS_IN_GAPS * gap, WIDTHS_IN_SEASONS * np.ptp(dates))
            seen = np.array([(plot.days[0] <= days) & (days <= plot.days[-1]) for plot, _ in half])
            each = [
                [local_lines(plot.days[kept], plot.features[kept] @ axes, days, width)[1] for width in widths]
                for plot, kept in half
            ]
            slopes.append(np.einsum("pwda,pd->wda", each, seen / np.maximum(seen.sum(axis=0), 1)))
        return cls(scale, axes, days, np.array(slopes))

    def lead(self, days: Floats, differences: Floats) -> Lead | None:
        """From one plot's features less another's. None if growth cannot be told from the days' light."""
        known = (self.days[0] <= days) & (days <= self.days[-1])
        if known.sum() < LEAST_DATES:
            return None
        slopes = self.slopes[:, :, (days[known] - self.days[0]).astype(int)]
        wide, narrow = (slopes - slopes.mean(axis=2, keepdims=True)).swapaxes(0, 1)
        # What a lead of one day would show. Each half is checked against the other, whose noise is its own.
        per_day = np.einsum("hda,hda->d", wide, narrow[::-1])
        if per_day.sum() <= LEAST_AGREEMENT * abs((wide * narrow).sum()):
            return None
        differences = differences[known] @ self.axes
        shown = np.einsum("hda,da->d", wide, differences - differences.mean(axis=0))
        lead, left_out = shown.sum() / per_day.sum(), (shown.sum() - shown) / (per_day.sum() - per_day)
        return Lead(lead, left_out.std() * (len(shown) - 1) ** 0.5, days[known][(shown * lead).argmax()])

    def to_json(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any], days_later: float) -> "Pace":
        spread, axes, days, slopes = (np.array(stored[name]) for name in ("spread", "axes", "days", "slopes"))
        return cls(spread.astype("f4"), axes.astype("f4"), days + days_later, slopes)
