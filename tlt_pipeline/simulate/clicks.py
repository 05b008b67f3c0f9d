"""Simulated clicks on berries: which are clicked, and where."""

import cv2
import numpy as np
import pandas as pd

from tlt_pipeline.simulate.photo import Shot

CLICK_COLUMNS = ["photo", "x", "y", "track", "rotten"]
AREA_COLUMNS = ["photo", "x", "y", "width", "height", "label"]
JITTER_PX = 2.0
TRACKABLE_SHARE_OF_DATES = 0.6


def aim(rng: np.random.Generator, berries: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """One photo's visible berries, with a click `x`, `y` near the middle of what shows of each."""
    points = np.zeros((len(berries), 2), int)
    for point, (berry, x_px, y_px, radius_px) in zip(
        points, berries[["berry", "x_px", "y_px", "radius_px"]].to_numpy(), strict=True
    ):
        reach_px = 1.3 * radius_px + 2
        left, top = max(0, int(x_px - reach_px)), max(0, int(y_px - reach_px))
        shown = labels[top : int(y_px + reach_px) + 1, left : int(x_px + reach_px) + 1] == berry
        depth_px = cv2.distanceTransform(np.pad(shown, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
        target = np.unravel_index(depth_px.argmax(), depth_px.shape) + rng.normal(0, JITTER_PX, 2)
        # The hand may slip, but not off the berry.
        inside = np.argwhere(depth_px >= depth_px.max() / 2)
        row, column = inside[((inside - target) ** 2).sum(axis=1).argmin()]
        point[:] = left + column, top + row
    return berries.assign(x=points[:, 0], y=points[:, 1])


def corner_of(berries: pd.DataFrame, count: int, shot: Shot) -> tuple[pd.DataFrame, list[dict[str, object]]]:
    """The berries in the photo's top left corner, as many as `count`, and the square that holds no others."""
    if not count:
        return berries.head(0), []
    reach_px = berries[["x_px", "y_px"]].max(axis=1).sort_values()
    side = round(reach_px.iloc[count - 1 : count + 1].mean()) if len(berries) > count else max(shot.size_px)
    area = dict(zip(AREA_COLUMNS, (shot.path, 0, 0, side, side, "complete"), strict=True))
    return berries.loc[reach_px.index[:count]], [area]


def choose_tracks(rng: np.random.Generator, plot: str, aimed: pd.DataFrame, count: int) -> dict[int, str]:
    """Track names by berry id. A person picks berries that show on most dates, not only on all."""
    dates_seen = aimed.groupby("berry").size()
    appeal = (dates_seen >= TRACKABLE_SHARE_OF_DATES * dates_seen.max()) + rng.random(len(dates_seen))
    chosen = sorted(appeal.nlargest(count).index)
    return {berry: f"{plot}-{number}" for number, berry in enumerate(chosen, start=1)}


def click_table(aimed: pd.DataFrame) -> pd.DataFrame:
    return aimed.rename(columns={"path": "photo"})[CLICK_COLUMNS]
