"""Pictures of berries, patches and cards, small enough to put in the page."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from tlt_pipeline.berries.albedo import CLASS_NAMES, albedo_class
from tlt_pipeline.berries.crops import berries_with_light, load_cutouts
from tlt_pipeline.berries.cutout import Cutout
from tlt_pipeline.calibration.correction import correct_picture
from tlt_pipeline.calibration.picture import before_and_after
from tlt_pipeline.calibration.stage import calibrated_photos, load_correction
from tlt_pipeline.imaging.geometry import fit_within, rescaling, resize, size_of, transform
from tlt_pipeline.imaging.types import Pixels
from tlt_pipeline.parallel import map_ahead
from tlt_pipeline.patches.stage import load_grid, patched_photos
from tlt_pipeline.photos.inspection import load_preview
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season

BERRY_PX = 80
MOST_PER_CLASS = 48
MOST_FILMED, FILMSTRIP_LIMITS = 4000, (3, 26)
"""Every track has a filmstrip, and they share so many pictures."""
MOST_PATCH_PICTURES, PATCH_PICTURE_PX = 3, 560
MOST_CARDS = 120


def data_address(data: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}"


def small_jpeg(pixels: Pixels, quality: int = 80) -> bytes:
    return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def webp_address(pixels: Pixels, quality: int = 60) -> str:
    """For the many small pictures, in about half of a JPEG's bytes."""
    return data_address(
        cv2.imencode(".webp", pixels[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, quality])[1].tobytes(), "webp"
    )


def class_galleries(season: Season, detected: Sequence[tuple[Any, Cutout]]) -> list[dict[str, Any]]:
    """The clicked berries, and those that are `detected` in the pictures that the report shows."""
    clicked, counts = berries_with_light(season), season.table("berries")["albedo_class"].value_counts()
    pool = [*((berry, None) for berry in rows_of(clicked)), *detected]
    pool.sort(key=lambda entry: -np.arctan2(entry[0].lab_b, entry[0].lab_a))
    galleries = []
    for centre in rows_of(season.table("berries", "albedo_classes"))[: len(CLASS_NAMES)]:
        number = centre.albedo_class
        # A class of the user's own takes the name of the fixed one that is nearest.
        name = CLASS_NAMES[albedo_class(np.array([[centre.lab_l, centre.lab_a, centre.lab_b]])) - 1]
        of_class = spread([entry for entry in pool if entry[0].albedo_class == number], MOST_PER_CLASS)
        galleries.append(
            {"number": number, "name": name, "centre": centre, "count": int(counts.get(number, 0))}
            | {"shown": berry_pictures(season, of_class)}
        )
    return galleries


def filmstrips(season: Season) -> list[list[tuple[Any, str]]]:
    berries = berries_with_light(season).dropna(subset="track").sort_values("area_px", kind="stable")
    daily = berries.drop_duplicates(["plot", "track", "date"], keep="last").sort_values("date")
    tracks = [rows_of(rows) for _, rows in daily.groupby(["plot", "track"]) if len(rows) > 1]
    most = int(np.clip(MOST_FILMED // max(1, len(tracks)), *FILMSTRIP_LIMITS))
    return [berry_pictures(season, [(row, None) for row in spread(rows, most)]) for rows in tracks]


def patch_pictures(season: Season, most: int = MOST_PATCH_PICTURES) -> list[tuple[Any, str]]:
    """A few photos with their patches outlined, and those that were dropped crossed out."""
    photos = patched_photos(season)
    pictures = []
    for photo in spread(rows_of(photos), most):
        picture, (grid, fates) = (
            calibrated_preview(season, photo, PATCH_PICTURE_PX).copy(),
            load_grid(season, photo.patches_key),
        )
        to_picture = rescaling(grid.photo_size, size_of(picture))
        for cell, fate in zip(grid.cells, fates, strict=True):
            outline = transform(to_picture, grid.outline(cell)).round().astype(np.int32)
            lines, colour = (
                ([outline], (255, 255, 255))
                if fate == "kept"
                else ([outline[::2], outline[1::2]], (255, 200, 0))
            )
            cv2.polylines(picture, [line.copy() for line in lines], True, colour, 1, cv2.LINE_AA)
        pictures.append((photo, data_address(small_jpeg(picture))))
    return pictures


def card_pictures(season: Season, most: int = MOST_CARDS) -> list[tuple[Any, str]]:
    """Refused cards first, then the worst fits."""
    scores = season.table("calibration")[["path", "status", "reason", "delta_e_before", "delta_e_after"]]
    photos = calibrated_photos(season).drop(columns=["status", "reason"]).merge(scores)
    photos = photos[photos["shows_card"]]
    photos = photos.assign(refused=photos["reason"].notna()).sort_values(
        ["refused", "delta_e_after"], ascending=False
    )
    cards = rows_of(photos.head(most))

    def picture(card: Any) -> str:
        both = before_and_after(season, card)
        return data_address(small_jpeg(both if card.status == "card" else both[:, : both.shape[1] // 2], 65))

    return list(zip(cards, map_ahead(picture, cards), strict=True))


def calibrated_preview(season: Season, photo: Any, long_side_px: int) -> Pixels:
    preview = load_preview(season, photo)
    return correct_picture(
        resize(preview, fit_within(size_of(preview), long_side_px)), load_correction(season, photo)
    )


def berry_pictures(season: Season, berries: Sequence[tuple[Any, Cutout | None]]) -> list[tuple[Any, str]]:
    """A cutout that is not given is read from the store."""

    def picture(entry: tuple[Any, Cutout | None]) -> tuple[Any, str]:
        berry, cutout = entry[0], entry[1] or next(load_cutouts(season, entry[:1]))
        pixels = correct_picture(
            resize(cutout.pixels, (BERRY_PX,) * 2), load_correction(season, berry)
        ).copy()
        mask = resize(cutout.mask.view("u1"), (BERRY_PX, BERRY_PX))
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return berry, webp_address(cv2.polylines(pixels, outlines, True, (0, 220, 255), 1, cv2.LINE_AA), 75)

    return list(map_ahead(picture, berries))
