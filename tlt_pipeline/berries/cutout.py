"""A berry's own small picture and mask, from which its colour and its crop are made without the photo."""

import io
from dataclasses import asdict, dataclass

import cv2
import numpy as np
from PIL import Image

from tlt_pipeline.berries.blobs import CROP_PX, Blob, Window, glare
from tlt_pipeline.calibration.correction import Correction, correct_picture, corrected_lab
from tlt_pipeline.imaging.decode import decode_jpeg, encode_jpeg
from tlt_pipeline.imaging.geometry import resize
from tlt_pipeline.imaging.types import Floats, Mask, Pixels
from tlt_pipeline.store import Record

MARGIN = 1.3
"""A cutout's side, over the berry's extent."""
RIM_SHARE = 0.3
"""Of the mask's depth. The rim is shaded, and blends with the leaves around it."""
GLINT_SHARE = 0.15
LEAST_MATTE_SHARE = 0.1
COLOURED_REDNESS = 0.08
LEAST_CANOPY, LEAST_COLOURED = 0.15, 0.15
COLOUR_STEP = 4


@dataclass(frozen=True)
class Cutout:
    window: Window
    pixels: Pixels
    """(224, 224, 3), uncorrected."""
    mask: Mask

    def crop(self, correction: Correction | None) -> Pixels:
        """The berry on black, so that the encoder cannot learn the leaves around it."""
        return correct_picture(self.pixels, correction) * self.mask[..., None]

    def skin(self) -> Mask:
        """The pixels that give the colour: off the rim, and without leaves and glints."""
        depth = cv2.distanceTransform(np.pad(self.mask & ~self._leaves(), 1).view("u1"), cv2.DIST_L2, 3)[
            1:-1, 1:-1
        ]
        core = depth >= RIM_SHARE * depth.max()
        matte = core & ~glare(self.pixels)
        core = matte if matte.sum() >= LEAST_MATTE_SHARE * core.sum() else core
        # A glint is the light's own colour, so it lifts even the weakest channel.
        whiteness = self.pixels.min(axis=2)
        return core & (whiteness <= np.quantile(whiteness[core], 1 - GLINT_SHARE))

    def _leaves(self) -> Mask:
        """Leaves that lie across a coloured berry, which SAM 2 may take for a part of it.

        A blush fades into the green skin beside it, while a leaf ends at an edge.
        """
        red, green, blue = np.moveaxis(self.pixels.astype("f4"), -1, 0)
        redness = (red - green) / (red + green + 20)
        leaf, coloured = (redness < 0) & (green > blue), redness > COLOURED_REDNESS
        between = (~leaf & ~coloured)[self.mask].mean()
        in_canopy = leaf[~self.mask].mean() > LEAST_CANOPY
        return leaf & in_canopy & (coloured[self.mask].mean() > max(LEAST_COLOURED, between))

    def skin_lab(self, correction: Correction | None) -> Floats:
        """(n, 3) calibrated CIELAB."""
        return corrected_lab(self.pixels[self.skin()][::COLOUR_STEP], correction)

    @classmethod
    def load(cls, record: Record, index: int) -> "Cutout":
        pixels = resize(decode_jpeg(record[f"cutout_{index}"]), (CROP_PX, CROP_PX))
        mask = np.asarray(Image.open(io.BytesIO(record[f"mask_{index}"])).convert("L")) > 0
        return cls(Window(**record["sightings"][index]["window"]), pixels, mask)


def cut_out(pixels: Pixels, blob: Blob) -> tuple[dict[str, int], bytes, bytes]:
    """The window, its picture as JPEG, and its mask as PNG."""
    points = blob.points(step=1)
    window = Window.around(
        (points.min(axis=0) + points.max(axis=0)) / 2, MARGIN * np.ptp(points, axis=0).max()
    )
    scale = window.side / blob.window.side
    left, top = blob.window.to_crop(window.to_photo(np.zeros(2)))
    placing = np.array([[scale, 0, left], [0, scale, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    mask = cv2.warpAffine(blob.mask.view("u1") * 255, placing, (CROP_PX, CROP_PX), flags=flags) > 127
    png = io.BytesIO()
    Image.fromarray(mask).save(png, "PNG")
    return asdict(window), encode_jpeg(window.cut(pixels, min(window.side, CROP_PX)), 95), png.getvalue()
