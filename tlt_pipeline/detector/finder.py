"""Run the network over a photo of any size, at the zoom at which its berries have the size that it knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import torch

from tlt_pipeline.berries.blobs import OUTSIDE_GREY
from tlt_pipeline.detector.found import SURE_SCORE, THRESHOLDS, Found
from tlt_pipeline.detector.instances import berries_in
from tlt_pipeline.detector.lesson import BERRY_RADIUS_PX, MOST_ZOOM
from tlt_pipeline.detector.network import CELL_PX, MASK_CELL_PX, Network
from tlt_pipeline.imaging.geometry import central, size_of, zoomed
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.models.runtime import Runtime, ShrinkingBatches, choose_runtime

TILE_PX, MARGIN_PX = 448, 32
SIZE_TOLERANCE = 1.6
SURE_BERRIES = 6
TRIED_ZOOMS = 2.0 ** np.array([-3, -2, -1, 1])
TRIAL_SIZE = (640, 480)
CLEARLY_SURER = 0.15


def detector_runtime(device: str) -> Runtime:
    """In float32 everywhere: the network is so small that half precision saves little."""
    return Runtime(choose_runtime(device).device, torch.float32)


@dataclass(frozen=True)
class Finder:
    network: Network
    runtime: Runtime
    least_score: float = THRESHOLDS[0]

    def search(self, photo: Pixels, zoom: float) -> tuple[Found, float]:
        """The berries in the photo's own pixels, and the zoom that found them.

        `zoom` suits the clicked photos. Another is taken if this one was flown clearly higher or lower.
        """
        found = self.find(photo, zoom)
        if _sureness(found, zoom) < SURE_SCORE:
            better = self._better_zoom(photo, found, zoom)
            if max(better / zoom, zoom / better) > SIZE_TOLERANCE:
                return self.find(photo, better), better
        return found, zoom

    def find(self, photo: Pixels, zoom: float = 1) -> Found:
        pixels = zoomed(photo, zoom)
        centre, log_radius, body, skin = self.maps(pixels)
        return berries_in(pixels, centre, log_radius, body, skin, self.least_score).scaled(
            np.divide(size_of(photo), size_of(pixels))
        )

    def maps(self, pixels: Pixels) -> list[Floats]:
        """The tiles' maps are joined before any berry is read from them, so none counts twice at a seam."""
        sides = np.array(pixels.shape[:2])
        counts = -(-sides // TILE_PX)
        tile = -(-sides // (16 * counts)) * 16
        bottom, right = tile * counts - sides + MARGIN_PX
        padded = cv2.copyMakeBorder(
            pixels, MARGIN_PX, bottom, MARGIN_PX, right, cv2.BORDER_CONSTANT, value=(OUTSIDE_GREY,) * 3
        )
        cells = (CELL_PX, CELL_PX, MASK_CELL_PX, MASK_CELL_PX)
        joined = [np.empty(tile * counts // cell, "f4") for cell in cells]
        corners = np.array(list(product(*map(range, counts)))) * tile

        @torch.inference_mode()
        def fill(batch: Sequence[Floats]) -> None:
            tiles = [padded[_square(corner, tile + 2 * MARGIN_PX)] for corner in batch]
            maps = self.network(self.runtime.normalised(tiles))
            for whole, parts, cell in zip(joined, maps, cells, strict=True):
                for corner, part in zip(batch, parts.cpu().numpy(), strict=True):
                    whole[_square(corner // cell, tile // cell)] = part[
                        _square(MARGIN_PX // cell, tile // cell)
                    ]

        ShrinkingBatches(1 if self.runtime.device.type == "cpu" else 32)(fill, list(corners))
        return [
            whole[_square(0, -(-sides // cell))].copy() for whole, cell in zip(joined, cells, strict=True)
        ]

    def _better_zoom(self, photo: Pixels, found: Found, zoom: float) -> float:
        trials = {zoom: found}
        # The photo must still be a few berries wide.
        for other in zoom * TRIED_ZOOMS:
            if other <= MOST_ZOOM and other * min(size_of(photo)) > 8 * BERRY_RADIUS_PX:
                trials[other] = self.find(photo[central(size_of(photo), np.divide(TRIAL_SIZE, other))], other)
        best = max(
            trials, key=lambda tried: _sureness(trials[tried], tried) + CLEARLY_SURER * (tried == zoom)
        )
        if best == zoom or _sureness(trials[best], best) < SURE_SCORE:
            return zoom
        sure = trials[best].radii_px[trials[best].scores >= SURE_SCORE]
        return min(MOST_ZOOM, BERRY_RADIUS_PX / float(np.median(sure)))


def _square(corner: Floats | int, sides: Floats) -> tuple[slice, ...]:
    return tuple(map(slice, np.broadcast_to(corner, 2), corner + sides))


def _sureness(found: Found, zoom: float) -> float:
    """The mean score of the surest berries of about the right size. A large photo must show more of them."""
    fitting = found.scores[abs(np.log2(found.radii_px * zoom / BERRY_RADIUS_PX)) < 0.75]
    wanted = max(SURE_BERRIES, len(found) // 5)
    return float(np.sort(fitting)[-wanted:].sum() / wanted)
