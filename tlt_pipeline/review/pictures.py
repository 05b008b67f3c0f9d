"""Photos as tiles at every zoom, and SAM 2's mask at a click."""

from functools import lru_cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from tlt_pipeline.berries.blobs import Blob
from tlt_pipeline.berries.clicked import mask_click, usual_radius_px
from tlt_pipeline.berries.models import BerryModels
from tlt_pipeline.imaging.decode import decode, encode_jpeg
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.settings import Settings

TILE_PX = 512
PHOTOS_IN_MEMORY = 3


class Pictures:
    def __init__(self) -> None:
        self._decoding, self._levels = Lock(), lru_cache(PHOTOS_IN_MEMORY)(_levels)

    def pixels(self, file: Path, halvings: int = 0) -> Pixels:
        # A dozen tiles are asked for at once, and the photo is to be decoded for one of them.
        with self._decoding:
            return self._levels(file, file.stat().st_mtime_ns)[halvings]

    def tile(self, file: Path, halvings: int, column: int, row: int) -> bytes:
        part = self.pixels(file, halvings)[row * TILE_PX :, column * TILE_PX :][:TILE_PX, :TILE_PX]
        tile = np.full((TILE_PX, TILE_PX, 3), 40, "u1")
        tile[: part.shape[0], : part.shape[1]] = part
        return encode_jpeg(tile, 90)


def _levels(file: Path, _changed: int) -> list[Pixels]:
    levels = [decode(file)]
    while max(levels[-1].shape) > TILE_PX and min(levels[-1].shape[:2]) > 1:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


class Masker:
    """A run finds the berries' size anew from all of a photo's clicks, so its masks may differ a little."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._working = settings, Lock()
        self._models: BerryModels | None = None
        self._radii_px: dict[tuple[int, ...], float] = {}
        """By the photo's shape, which tells the camera."""

    def prepare(self, pixels: Pixels, clicks: Floats, radius_px: float | None) -> None:
        """Do all that a click need not wait for. `radius_px` is that of the last run, if there was one."""
        with self._working:
            if not self._models:
                self._models = BerryModels(self._settings, tracking=False)
            sam = self._models.sam
            if radius_px:
                self._radii_px[pixels.shape] = radius_px
            elif len(clicks) and pixels.shape not in self._radii_px:
                self._radii_px[pixels.shape] = usual_radius_px(sam, pixels, clicks[:3])

    def mask(self, pixels: Pixels, points: Floats, background: Floats, clicks: Floats) -> Blob:
        if pixels.shape not in self._radii_px or not self._models:
            self.prepare(pixels, points, None)
        with self._working:
            assert self._models
            return mask_click(
                self._models.sam, pixels, points, self._radii_px[pixels.shape], background, clicks
            )
