"""The five albedo classes, from green to dark red. They are fixed by default, so that dates compare."""

import re
from typing import Any

import numpy as np

from tlt_pipeline.imaging.colour_spaces import lab_to_srgb, srgb_to_lab
from tlt_pipeline.imaging.types import Floats

CLASS_NAMES = ("green", "blushing", "light red", "red", "dark red")
CLASS_LAB = np.array([(66, -14, 42), (60, 10, 38), (50, 32, 27), (36, 44, 24), (20, 24, 9)], float)
# The ripest fruit is nearly black, and shows hardly any hue. Centres past the fifth are dark red too.
CENTRES_LAB = np.vstack([CLASS_LAB, (18, 6, 2)])
FIRST_RED_CLASS = 4
SATURATION_WEIGHT, LIGHTNESS_WEIGHT = 0.25, 0.5
HUE_TELLS_FROM_CHROMA = (12, 18)
"""A nearly black berry takes its faint hue from the leaves around it, so there all three count alike."""


def albedo_class(lab: Floats, centres: Floats = CENTRES_LAB) -> Any:
    """The class, 1 to 5, that most of a berry's CIELAB pixels are nearest to. `lab` is (..., pixels, 3)."""
    nearest = np.minimum(_squared_distances(lab, centres).argmin(axis=-1), 4)
    return (nearest[..., None] == np.arange(5)).sum(axis=-2).argmax(axis=-1) + 1


def _squared_distances(lab: Floats, centres: Floats) -> Floats:
    """Hue counts most, since shade changes lightness, and sheen and blur wash out saturation.

    Shade scales a*, b* and L* + 16 alike. In plain CIELAB a shaded green berry is nearest to dark red.
    """
    tint, centre_tints = (colours[..., 1:] / (colours[..., :1] + 16) for colours in (lab, centres))
    saturation, centre_saturations = (
        np.linalg.norm(tint, axis=-1)[..., None],
        np.linalg.norm(centre_tints, axis=-1),
    )
    vivid = np.interp(np.linalg.norm(lab[..., 1:], axis=-1), HUE_TELLS_FROM_CHROMA, (0, 1))[..., None]
    return (
        2 * (saturation * centre_saturations - tint @ centre_tints.T)
        + (SATURATION_WEIGHT**vivid * (saturation - centre_saturations)) ** 2
        + (LIGHTNESS_WEIGHT**vivid * (lab[..., :1] - centres[:, 0]) / 100) ** 2
    )


def is_dull_brown(lab: Floats) -> Any:
    """Off the way from green to red, on which a berry of this hue is lighter or more vivid."""
    lightness, a, b = lab.T
    saturation = np.hypot(a, b) / (lightness + 16)
    return (np.degrees(np.arctan2(b, a)) < 62) & (saturation < 0.48) & (lightness < 45)


def redness(lab: Floats) -> Floats:
    """Ripening adds red, and takes away yellow and lightness. Hue would not do: a black berry's is chance."""
    return lab[..., 1] - lab[..., 2] - 1.3 * lab[..., 0]


def colour_code(lab: Floats) -> str:
    return "#" + (lab_to_srgb(lab).clip(0, 1) * 255).round().astype("u1").tobytes().hex()


def parse_centres(written: Any) -> tuple[tuple[float, ...], ...]:
    """Five colours, as a list or as text: sRGB codes such as #a1b23c, or CIELAB triples."""
    text = str(written).lower().replace("\N{MINUS SIGN}", "-")
    codes, numbers = re.findall(r"#([0-9a-f]+)", text), re.findall(r"-?\d+\.?\d*", text)
    if [len(code) for code in codes] == [6] * 5:
        lab = srgb_to_lab(np.array([list(bytes.fromhex(code)) for code in codes]) / 255)
    elif not codes and len(numbers) == 15:
        lab = np.array(numbers, float).reshape(5, 3)
    else:
        raise ValueError('write "fixed", "fitted", or five colours, each as "#a1b23c" or as [L, a, b]')
    if (abs(lab - (50, 0, 0)) > (50, 128, 128)).any():
        raise ValueError("L runs from 0 to 100, and a and b from -128 to 128")
    if len(np.unique(lab, axis=0)) < 5 or redness(lab[0]) >= redness(lab[-1]):
        raise ValueError("give five different colours, with the greenest first and the reddest last")
    return tuple(map(tuple, lab.round(2).tolist()))
