"""Pictures of what the detector has found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from tlt_pipeline.berries.albedo import FIRST_RED_CLASS
from tlt_pipeline.berries.blobs import CROP_PX, Window, ring
from tlt_pipeline.berries.crops import with_light
from tlt_pipeline.berries.cutout import MARGIN, Cutout
from tlt_pipeline.berries.detected import load_found
from tlt_pipeline.calibration.correction import correct_picture
from tlt_pipeline.calibration.stage import load_correction
from tlt_pipeline.detector.found import SURE_SCORE
from tlt_pipeline.imaging.decode import decode_jpeg
from tlt_pipeline.imaging.geometry import rescaling, size_of, transform, zoomed
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.report.pictures import data_address, small_jpeg
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season

MOST_OVERLAYS, MOST_CUTOUTS = 8, 60
DRAWN_ZOOM = 1.5
RED_OUTLINE, UNRIPE_OUTLINE, CLICK_RING = (0, 220, 255), (255, 255, 255), (255, 220, 0)
UNSURE_OUTLINE = (200, 200, 200)


@dataclass(frozen=True)
class Overlay:
    photo: Any
    pixels: Pixels
    outlined: list[tuple[Any, Floats]]
    """The berries that lie in the picture, each with its outline there."""

    def address(self, season: Season) -> str:
        picture = zoomed(correct_picture(self.pixels, load_correction(season, self.photo)), DRAWN_ZOOM)
        for berry, outline in self.outlined:
            by_class = RED_OUTLINE if berry.albedo_class >= FIRST_RED_CLASS else UNRIPE_OUTLINE
            corners = (16 * ((outline + 0.5) * DRAWN_ZOOM - 0.5)).round().astype(np.int32)
            colour = by_class if berry.source == "detected" else CLICK_RING
            colour, width = (UNSURE_OUTLINE, 1) if (berry.score or 1) < SURE_SCORE else (colour, 2)
            cv2.polylines(picture, [corners], True, colour, width, cv2.LINE_AA, shift=4)
        return data_address(small_jpeg(picture, 70))

    def cutouts(self) -> Iterator[tuple[Any, Cutout]]:
        detected = [entry for entry in self.outlined if (entry[0].score or 0) >= SURE_SCORE]
        for berry, outline in spread(detected, MOST_CUTOUTS):
            window = Window.around(outline.mean(axis=0), MARGIN * np.ptp(outline, axis=0).max() + 2)
            corners = window.to_crop(outline).round().astype(np.int32)
            mask = cv2.fillConvexPoly(np.zeros((CROP_PX, CROP_PX), "u1"), corners, (1,)) > 0
            yield berry, Cutout(window, window.cut(self.pixels, CROP_PX), mask)


def overlays(season: Season) -> Iterator[Overlay]:
    """Spread over the dates. A photo without clicks says more, so those are taken where there are enough."""
    photos, berries = season.table("berries", "searched_photos"), season.table("berries")
    unclicked = photos[~photos["path"].isin(berries.loc[berries["source"] == "click", "path"])]
    photos = unclicked if len(unclicked) >= MOST_OVERLAYS else photos
    for photo in spread(rows_of(with_light(season, photos.sort_values(["date", "path"]))), MOST_OVERLAYS):
        record = season.store.read(photo.found_key)
        found, pixels = load_found(record), decode_jpeg(record["picture"])
        left, top, right, bottom = record["picture_box"]
        scaling = rescaling((right - left, bottom - top), size_of(pixels))
        own = berries[berries["path"] == photo.path]
        outlined = []
        for berry in rows_of(
            with_light(season, own[own["x_px"].between(left, right) & own["y_px"].between(top, bottom)])
        ):
            if berry.source == "detected":
                outline = found.outline(berry.index_key)
            else:
                outline = (berry.x_px, berry.y_px) + ring(16) * (berry.area_px / np.pi) ** 0.5
            outlined.append((berry, transform(scaling, outline - (left, top))))
        yield Overlay(photo, pixels, outlined)
