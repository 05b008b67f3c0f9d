"""Tie a click to a photo of the season, and to that photo's upright full-size pixels."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tlt_pipeline.clicks.click import Click
from tlt_pipeline.imaging.decode import exif_orientation
from tlt_pipeline.photos.listing import PathIndex

ASPECT_TOLERANCE = 0.01


class ClickPlacer:
    def __init__(self, folder: Path, photos: Sequence[Any]) -> None:
        self._folder = folder
        self._photos = {photo.path: photo for photo in photos}
        self._index = PathIndex(self._photos)
        # Label Studio rewrites the names of uploads like this.
        self._uploaded = {re.sub(r"[^-\w./]", "", path.replace(" ", "_")): path for path in self._photos}
        self._uploaded_index = PathIndex(self._uploaded)
        self.adjusted: dict[str, str] = {}
        """By photo: how clicks made at another size were brought to its own."""

    def place(self, click: Click) -> Click:
        """Raises LookupError, with the cause and the remedy, for a click that cannot be used."""
        clicked = self._photos[self._path(click)]
        photo = self._photos.get(clicked.duplicate_of, clicked)
        if photo.status != "ok" or photo.kind == "card":
            state = "a card photo" if photo.status == "ok" else photo.status
            raise LookupError(f"{photo.path} is {state}; photos.csv says more")
        if click.point is None:
            return replace(click, photo=photo.path)
        width, height = size = clicked.width_px, clicked.height_px
        points = np.array(
            [
                point if click.seen_size in (None, size) else self._upright(click, point, clicked)
                for point in filter(None, (click.point, click.far_corner))
            ]
        )
        # A rectangle may reach past the edge.
        if (points.max(axis=0) < -0.5).any() or not (points.min(axis=0) <= size).all():
            x, y = points[0]
            raise LookupError(
                f"({x:g}, {y:g}) is outside {clicked.path}, which is {width} × {height} px when upright; "
                "give pixels of the full-size photo"
            )
        # A RAW file has a few more pixels than its JPEG, evenly around the edge.
        own = np.array([photo.width_px, photo.height_px])
        point, *others = map(tuple, np.clip(np.sort(points, axis=0) + (own - size) / 2, 0, own - 1).tolist())
        return replace(
            click, photo=photo.path, point=point, far_corner=next(iter(others), None), seen_size=None
        )

    def _path(self, click: Click) -> str:
        typed = click.photo.replace("\\", "/")
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(click.file), typed))
        if beside in self._photos:
            return beside
        try:
            return self._index.find(re.sub(r"^(\.\./)+", "", typed))
        except LookupError as first:
            try:
                # Tools write paths from a folder of their own, which may lie above the season's.
                return self._index.find(f"/{typed}" if "/" in typed else typed)
            except LookupError:
                try:
                    return self._uploaded[self._uploaded_index.find(typed)]
                except LookupError:
                    raise first from None

    def _upright(self, click: Click, point: tuple[float, float], photo: Any) -> tuple[float, float]:
        assert click.seen_size
        (width, height), size = click.seen_size, (photo.width_px, photo.height_px)
        mismatch = f"{click.file} has {photo.path} as {width} × {height} px, but it is {size[0]} × {size[1]}"
        if min(width, height) > 0:
            u, v = point[0] / width, point[1] / height
            if abs(width / height * size[1] / size[0] - 1) < ASPECT_TOLERANCE:
                self.adjusted[photo.path] = f"{mismatch}. Its clicks were scaled to fit."
                return u * size[0], v * size[1]
            turns = {5: (v, u), 6: (1 - v, u), 7: (1 - v, 1 - u), 8: (v, 1 - u)}
            turned = turns.get(exif_orientation(self._folder / photo.path))
            if turned and abs(height / width * size[1] / size[0] - 1) < ASPECT_TOLERANCE:
                self.adjusted[photo.path] = f"{mismatch}. Its clicks were turned as its EXIF says."
                return turned[0] * size[0], turned[1] * size[1]
        raise LookupError(f"{mismatch}; click on the photo as the camera made it")
