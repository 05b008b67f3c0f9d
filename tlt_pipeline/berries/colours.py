"""Each berry's calibrated colour and albedo class, under the classes that the settings choose."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from tlt_pipeline.berries.albedo import CENTRES_LAB, FIRST_RED_CLASS, albedo_class, colour_code
from tlt_pipeline.berries.cutout import Cutout
from tlt_pipeline.berries.fitted_classes import LEAST_COLOURS, MOST_BERRIES, fit_classes
from tlt_pipeline.berries.masked import Masked
from tlt_pipeline.calibration.correction import corrected_lab
from tlt_pipeline.calibration.stage import load_correction
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Season
from tlt_pipeline.store import Record, digest

VERSION = 3
LAB = ["lab_l", "lab_a", "lab_b"]


def colour_berries(
    season: Season, masked: Sequence[Masked], berries: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The berries with their colours, the table of classes, and warnings.

    Each berry's `item` and `index_key` say where in `masked` it is.
    """
    choice, warnings = season.settings.albedo.centres, []
    used = CENTRES_LAB if isinstance(choice, str) else np.array(choice)
    berries = _coloured(season, masked, berries, used)
    fitted = _fitted(season, berries)
    if choice == "fitted" and fitted is None:
        warnings.append(f"Fitting albedo classes needs {LEAST_COLOURS} berries, so the fixed ones are used.")
    elif choice == "fitted" and fitted is not None:
        used, berries = fitted, _coloured(season, masked, berries, fitted)
        warnings.append(
            "The albedo classes are fitted to this season, so they change as photos are added, and compare "
            "with no other season. The report gives the setting that keeps them."
        )
    if albedo_class(used[[FIRST_RED_CLASS - 1]]) < FIRST_RED_CLASS - 1:
        warnings.append(
            f"Albedo class {FIRST_RED_CLASS} is not red, so the red share and the risk dates mean nothing. "
            "Change or remove albedo.centres."
        )
    rows = [
        {"set": name, "albedo_class": number, "colour": colour_code(lab), **dict(zip(LAB, lab, strict=True))}
        for name, centres in (("used", used[:5]), ("fitted", used[:0] if fitted is None else fitted))
        for number, lab in enumerate(centres, 1)
    ]
    return berries, make_table("albedo_classes", rows), warnings


def _coloured(
    season: Season, masked: Sequence[Masked], berries: pd.DataFrame, centres: Floats
) -> pd.DataFrame:
    keys = [
        digest(
            "berry colours",
            VERSION,
            centres.tolist(),
            item.key,
            item.photo.correction_key,
            item.photo.exposure_gain,
        )
        for item in masked
    ]
    season.fill("berry colours", dict(zip(keys, masked, strict=True)), partial(_colours, season, centres))
    parts = [np.zeros((0, 4)), *(season.store.read(key)["colours"] for key in keys)]
    starts = np.cumsum([len(part) for part in parts])
    colours = np.vstack(parts)[starts[berries["item"].to_numpy(int)] + berries["index_key"].to_numpy(int)]
    return berries.assign(**dict(zip([*LAB, "albedo_class"], colours.T, strict=True)))


def _colours(season: Season, centres: Floats, item: Masked) -> Record:
    """(n, 4): L, a, b and the class."""
    correction = load_correction(season, item.photo)
    if item.source == "detected":
        groups = [corrected_lab(season.store.read(item.key, "skins")["skins"], correction)]
    else:
        record = season.store.read(item.key)
        groups = [Cutout.load(record, n).skin_lab(correction)[None] for n in range(len(record["sightings"]))]
    rows = [np.column_stack([np.median(lab, axis=1).round(2), albedo_class(lab, centres)]) for lab in groups]
    return {"colours": np.vstack([np.zeros((0, 4)), *rows])}


def _fitted(season: Season, berries: pd.DataFrame) -> Floats | None:
    sound = berries[~berries["rotten"] & (berries["calibrated"] == berries["calibrated"].any())]
    sample = np.unique(sound[LAB].to_numpy(float)[spread(range(len(sound)), MOST_BERRIES)], axis=0)
    if len(sample) < LEAST_COLOURS:
        return None
    key = digest("fitted classes", VERSION, sample.tolist())
    if not season.store.has(key):
        season.store.put(key, {"centres": fit_classes(sample)})
    return season.store.read(key)["centres"]
