"""What the last run found in a photo: masks, tracks and the detector's proposals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.alignment.stage import to_reference
from tlt_pipeline.berries.blobs import Blob
from tlt_pipeline.berries.crops import load_cutouts
from tlt_pipeline.berries.detected import load_found
from tlt_pipeline.imaging.geometry import transform
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.season import Season


class LastRun:
    def __init__(self, season: Season) -> None:
        stages, self._season = season.current_stages(), season
        self.berries, alignment = (
            season.table(name) if name in stages else make_table(name) for name in ("berries", "alignment")
        )
        self._homographies = {photo.path: to_reference(photo) for photo in rows_of(alignment)}

    def outlined(self, path: str) -> Iterator[tuple[Any, Floats]]:
        berries = self.berries[self.berries["path"] == path]
        masked = rows_of(berries[berries["source"] != "detected"])
        for berry, cutout in zip(masked, load_cutouts(self._season, masked), strict=True):
            yield berry, Blob(cutout.window, cutout.mask, 1).hull.outline
        if detected := rows_of(berries[berries["source"] == "detected"]):
            found = load_found(self._season.store.read(detected[0].masks_key))
            yield from ((berry, found.outline(berry.index_key)) for berry in detected)

    def radius_px(self, photo: Any) -> float | None:
        """Of a whole berry in this plot, on the nearest date that has any."""
        berries = self.berries[(self.berries["plot"] == photo.plot) & (self.berries["mask"] != "disc")]
        if berries.empty or not photo.date:
            return None
        apart = pd.Series([abs(day - photo.date) for day in berries["date"]], berries.index)
        return float((berries.loc[apart == apart.min(), "area_px"].quantile(0.75) / np.pi) ** 0.5)

    def carried(self, point: Floats, source: str, target: str) -> Floats:
        """The same ground in another photo, or else the same pixel."""
        start, end = self._homographies.get(source), self._homographies.get(target)
        return (
            point if start is None or end is None else transform(np.linalg.inv(end) @ start, point[None])[0]
        )
