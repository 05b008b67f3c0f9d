"""Colour corrections: fit one to a card, score it, and apply it to colours or to a picture."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from tlt_pipeline.calibration import perceptual_fit
from tlt_pipeline.calibration.chart import CHIPS, GREYS, delta_e, true_lab, true_linear
from tlt_pipeline.imaging.colour_spaces import linear_to_srgb, srgb_to_lab, srgb_to_linear
from tlt_pipeline.imaging.types import Floats, Mask, Pixels

LOOKUP_STEPS = 33
TABLES_IN_MEMORY = 64


@dataclass(frozen=True)
class Correction:
    method: str
    model: dict[str, Floats]
    exposure_gain: float = 1.0
    """The card's exposure over the photo's. It acts last, once the camera's tone curve is undone."""

    def __call__(self, srgb: Floats) -> Floats:
        """Correct (n, 3) sRGB from 0 to 1. The result is not clipped."""
        return linear_to_srgb(self.at_the_cards_exposure(srgb) * self.exposure_gain)

    def at_the_cards_exposure(self, srgb: Floats) -> Floats:
        """In linear light."""
        if self.method == "grey":
            return srgb_to_linear(srgb * self.model["slope"] + self.model["offset"])
        return srgb_to_linear(perceptual_fit.apply(self.model, srgb))

    def carried_over(self, exposure_gain: float) -> "Correction":
        return replace(self, exposure_gain=exposure_gain)

    def to_json(self) -> dict[str, Any]:
        return {"method": self.method, "model": {name: array.tolist() for name, array in self.model.items()}}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Correction":
        return cls(stored["method"], {name: np.array(values) for name, values in stored["model"].items()})


def fit_correction(chips: Floats, usable: Mask, method: str, edition: str) -> Correction:
    """Fit the map from measured to true colour. `chips` is (24, 3) sRGB, dark skin first."""
    if method == "perceptual":
        return Correction(method, perceptual_fit.fit(chips, usable, edition))
    # The drone paper's fit: a line per channel through the grey chips.
    measured, true = chips[usable & GREYS], linear_to_srgb(true_linear(edition))[usable & GREYS]
    slope, offset = np.array(
        [np.polyfit(measured[:, channel], true[:, channel], 1) for channel in range(3)]
    ).T
    return Correction(method, {"slope": slope, "offset": offset})


def left_out_errors(
    fit: Callable[[Mask], Callable[[Floats], Floats]], chips: Floats, usable: Mask, scored: Mask, edition: str
) -> Floats:
    """CIEDE2000 of each `scored` chip, under a fit to the other `usable` ones."""
    corrected = [
        fit(usable & (np.arange(CHIPS) != chip))(chips[[chip]])[0] for chip in np.flatnonzero(scored)
    ]
    return delta_e(srgb_to_lab(np.array(corrected)), true_lab(edition)[scored])


def corrected_lab(samples: Pixels, correction: Correction | None) -> Floats:
    """CIELAB of (..., 3) uncorrected 8-bit sRGB."""
    srgb = samples.reshape(-1, 3) / 255
    return srgb_to_lab(np.clip(correction(srgb), 0, 1) if correction else srgb).reshape(samples.shape)


def correct_picture(pixels: Pixels, correction: Correction | None) -> Pixels:
    """Through a lookup table, which costs the same whatever the method."""
    if correction is None:
        return pixels
    return np.asarray(Image.fromarray(pixels).filter(lookup_table(correction)))


def lookup_table(correction: Correction) -> ImageFilter.Color3DLUT:
    return _lookup_table(json.dumps(correction.to_json()), correction.exposure_gain)


@lru_cache(TABLES_IN_MEMORY)
def _lookup_table(card: str, exposure_gain: float) -> ImageFilter.Color3DLUT:
    table = np.clip(linear_to_srgb(_linear_table(card) * exposure_gain), 0, 1).astype(np.float32)
    return ImageFilter.Color3DLUT(LOOKUP_STEPS, table.ravel())


@lru_cache(TABLES_IN_MEMORY)
def _linear_table(card: str) -> Floats:
    """The slow part, which all the photos of a session share."""
    levels = np.linspace(0, 1, LOOKUP_STEPS)
    # Pillow wants red to change fastest.
    grid = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    return Correction.from_json(json.loads(card)).at_the_cards_exposure(grid)
