"""Pictures of what makes one piece of ground alike or different on two dates."""

from typing import Any

import cv2
import numpy as np
import pandas as pd

from tlt_pipeline.columns import day_ordinals
from tlt_pipeline.encoder.crops import list_crops
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.models.weights import hub_weights
from tlt_pipeline.parallel import map_ahead
from tlt_pipeline.patches.stage import cut_patches, patched_photos
from tlt_pipeline.report.pictures import data_address, small_jpeg
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season

MOST_PAIRS = 3
VEIL, SHOWN_FROM = 0.75, (0.7, 0.9)
"""The veil lifts between these quantiles of a map."""


def likeness_pictures(season: Season) -> list[dict[str, Any]]:
    stored = season.store.read(season.current_stages()["encoder"].facts["keys"]["patch"], "model")
    if not stored:
        return []
    from tlt_pipeline.encoder.grad_cam import GradCam
    from tlt_pipeline.encoder.network import Encoder

    weights = hub_weights(season.settings.features.backbone, season.settings.models_dir)
    grad_cam = GradCam(
        weights.path, Encoder.from_bytes(stored["model"]), season.settings.features.kept_blocks
    )
    photos = patched_photos(season)
    by_path, features = {photo.path: photo for photo in rows_of(photos)}, season.table("patch_features")
    plots = [rows for _, rows in features.groupby("plot") if rows["date"].nunique() > 1]
    shown = []
    for of_plot in spread(plots, MOST_PAIRS):
        crops = _same_ground(list_crops(season, "patch", _two_photos(season, of_plot)))
        pair = np.vstack(
            list(map_ahead(lambda one: cut_patches(season, by_path[one.path], [one.position]), crops))
        )
        if (maps := grad_cam(pair)) is not None:
            views = {"Photo": pair, "Alike": _lit(pair, maps), "Different": _lit(pair, -maps)}
            pictures = {name: _side_by_side(both) for name, both in views.items()}
            shown.append({"crops": crops, "pictures": pictures})
    return shown


def _two_photos(season: Season, photos: pd.DataFrame) -> pd.DataFrame:
    """Those nearest to the dates that the settings name, or else the first and the last."""
    days, named = day_ordinals(photos), season.settings.trajectories.compare_dates
    wanted = [day.toordinal() for day in named] if named else (days.min(), days.max())
    first = abs(days - wanted[0]).argmin()
    second = np.where(days == days[first], np.inf, abs(days - wanted[1])).argmin()
    return photos.iloc[np.array([first, second])]


def _same_ground(crops: pd.DataFrame) -> list[Any]:
    """The middle patch of each of two photos, from among the cells that they share if they are aligned."""
    shared = crops[crops["cell"].notna() & crops["cell"].duplicated(keep=False)]
    photos = [rows_of(rows) for _, rows in (shared if len(shared) else crops).groupby("date")]
    return [patches[len(patches) // 2] for patches in photos]


def _lit(pair: Pixels, maps: Floats) -> Pixels:
    """The rest is veiled, not tinted, since the pictures' own red and green are what matters."""
    heat = np.array([cv2.resize(one, pair.shape[1:3], interpolation=cv2.INTER_CUBIC) for one in maps])
    low, high = np.quantile(heat, SHOWN_FROM, axis=(1, 2), keepdims=True)
    veil = VEIL * (1 - ((heat - low) / (high - low + 1e-30)).clip(0, 1)[..., None])
    return (pair + veil * (255 - pair)).astype("u1")


def _side_by_side(pair: Pixels) -> str:
    return data_address(small_jpeg(np.hstack([pair[0], np.full_like(pair[0][:, :8], 255), pair[1]])))
