"""Where each plot or berry is on each date, and how fast it moves: per day, as visits are uneven."""

import numpy as np
import pandas as pd

from tlt_pipeline.trajectories.smoothing import usual_gap

POSITION = ["map_x", "map_y"]
VELOCITY = ["velocity_x", "velocity_y"]


def subject_states(points: pd.DataFrame, step_days: float) -> pd.DataFrame:
    """One row per `subject` and `day`, with its velocity towards its photo that is nearest to a step later.

    `days` says how much later that is. Where both photos are aligned, only the ground that they share counts.
    """
    keys = ["subject", "day"]
    about = points.groupby(keys)[["plot", "track", "variety", "unit", "date"]].first()
    states = about.join(points.groupby(keys)[POSITION].mean()).reset_index().sort_values("day", kind="stable")
    states = pd.merge_asof(
        states.assign(wanted=states["day"] + step_days),
        states[keys + POSITION].assign(wanted=states["day"]),
        on="wanted",
        by="subject",
        direction="nearest",
        tolerance=0.49 * step_days,  # type: ignore[arg-type]
        suffixes=("", "_later"),
    )
    later = [f"{axis}_later" for axis in POSITION]
    ground = points.dropna(subset="cell").groupby([*keys, "cell"], as_index=False)[POSITION].mean()
    pairs = (
        states[[*keys, "day_later"]]
        .merge(ground)
        .merge(ground.rename(columns=dict(zip(["day", *POSITION], ["day_later", *later], strict=True))))
    )
    ends = (
        pairs.groupby(keys)[POSITION + later].mean().combine_first(states.set_index(keys)[POSITION + later])
    )
    states = states.set_index(keys).sort_index()
    states["days"] = states["day_later"] - states.index.get_level_values("day")
    for velocity, start, end in zip(VELOCITY, POSITION, later, strict=True):
        states[velocity] = (ends[end] - ends[start]) / states["days"]
    return states.drop(columns=["wanted", "day_later", *later]).reset_index()


def step_for(days: pd.Series, horizon_days: int) -> float:
    """As far as the forecast looks: over a day or two, light moves a point more than growth does."""
    return float(max(min(horizon_days, np.ptp(days) / 2), usual_gap(days.to_numpy())))
