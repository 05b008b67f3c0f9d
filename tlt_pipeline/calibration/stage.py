"""Fit a correction to each card, and give every photo the nearest one of its camera and session."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.calibration.card_reading import MIN_CHIPS_TRUSTED, MIN_GREYS_TRUSTED
from tlt_pipeline.calibration.chart import EDITIONS, delta_e, true_lab
from tlt_pipeline.calibration.correction import Correction, fit_correction, left_out_errors
from tlt_pipeline.calibration.scale import card_size, mm_per_px
from tlt_pipeline.imaging.colour_spaces import srgb_to_lab
from tlt_pipeline.photos.stage import used_photos
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest
from tlt_pipeline.wording import count, some_of

VERSION = 1
MAX_DELTA_E = 10
EDITION_MARGIN = 0.95
"""The older chart's values are used only where they fit this much better: the two differ little."""


def calibrate_season(season: Season) -> Outcome:
    settings = season.settings.calibration
    photos = rows_of(used_photos(season))
    cards = {photo.path: load_card(season, photo) for photo in photos if photo.shows_card}
    keys = {
        path: digest("calibration", VERSION, settings.method, card)
        for path, card in cards.items()
        if card["trusted"] and settings.method != "none"
    }
    computed = season.fill(
        "calibration", {keys[path]: cards[path] for path in keys}, partial(fit_card, settings.method)
    )
    scores = {path: season.store.read(key, "score")["score"] for path, key in keys.items()}
    refusals = {photo.path: _refusal(photo, cards, scores) for photo in photos}
    sessions = defaultdict(list)
    for photo in photos:
        if photo.path in scores and not refusals[photo.path]:
            sessions[_session(photo)].append(photo)

    position = {path: index for index, path in enumerate(sorted(photo.path for photo in photos))}
    rows = []
    for photo in photos:
        row = {"path": photo.path, "status": "none", "reason": refusals[photo.path]}
        if card := _nearest(photo, sessions[_session(photo)], position):
            both_known = photo.exposure and card.exposure
            row |= scores[card.path] | {
                "status": "card" if card is photo else "session",
                "card_path": card.path,
                "exposure_gain": card.exposure / photo.exposure if both_known else 1.0,
                "correction_key": keys[card.path],
            }
        if photo.path in cards and cards[photo.path]["trusted"]:
            own = cards[photo.path]
            row |= {"chip_px": own["chip_px"], "mm_per_px": mm_per_px(own, settings.chip_mm)}
        if photo.kind == "drone":
            # A wrong guess at the card's size would outweigh the user's own figure.
            row["mm_per_px"] = settings.drone_mm_per_px or row.get("mm_per_px") or photo.altitude_mm_per_px
        rows.append(row)
    table = make_table("calibration", rows)
    fresh = int(table["correction_key"].isin(computed).sum())
    outcome = Outcome(fresh, int(table["correction_key"].count()) - fresh, {"calibration": table})
    _describe(season, photos, table, outcome)
    if not settings.drone_mm_per_px and any(p.kind == "drone" and p.altitude_mm_per_px for p in photos):
        outcome.notes.append(
            "The drone photos' scale comes from the height above the take-off point. If that was not level "
            "with the vines, sizes and berries per m² are off: set calibration.drone_mm_per_px."
        )
    if not settings.chip_mm:
        in_frame = [cards[photo.path] for photo in photos if photo.shows_card and photo.kind != "card"]
        outcome.notes += _scale_notes([card for card in in_frame if card["trusted"]])
    return outcome


def fit_card(method: str, card: dict[str, Any]) -> Record:
    """A card's correction and its score. The score takes in every chip in the frame, used or not."""
    chips, usable, in_frame = (np.array(card[name]) for name in ("chips", "usable", "in_frame"))

    def misfit(edition: str) -> float:
        corrected = fit_correction(chips, usable, "perceptual", edition)(chips[usable])
        return float(delta_e(srgb_to_lab(corrected), true_lab(edition)[usable]).mean())

    newer, older = EDITIONS
    edition = older if misfit(older) < EDITION_MARGIN * misfit(newer) else newer
    fit = partial(fit_correction, chips, method=method, edition=edition)
    errors = left_out_errors(fit, chips, usable, in_frame, edition)
    score = {
        "delta_e_before": float(delta_e(srgb_to_lab(chips), true_lab(edition))[in_frame].mean()),
        "delta_e_after": float(errors.mean()),
        "delta_e_used_chips": float(errors[usable[in_frame]].mean()),
        "chips_used": int(usable.sum()),
        "chart_edition": edition,
    }
    return {"correction": fit(usable).to_json(), "score": score}


def load_card(season: Season, photo: Any) -> dict[str, Any]:
    """The card that a photo shows, as `find_card` describes it."""
    return season.store.read(photo.inspection_key, "found")["found"]["card"]


def calibrated_photos(season: Season, *kinds: str) -> pd.DataFrame:
    """`used_photos`, each with what `load_correction` needs."""
    calibration = season.table("calibration")[["path", "correction_key", "exposure_gain", "mm_per_px"]]
    return used_photos(season, *kinds).merge(calibration, on="path")


def is_calibrated(season: Season) -> bool:
    """Whether any of its photos is."""
    return bool((season.table("calibration")["status"] != "none").any())


def load_correction(season: Season, photo: Any) -> Correction | None:
    """`photo` is a row with a `correction_key` and an `exposure_gain`."""
    if photo.correction_key is None:
        return None
    stored = season.store.read(photo.correction_key, "correction")["correction"]
    return Correction.from_json(stored).carried_over(photo.exposure_gain)


def _session(photo: Any) -> tuple[Any, str | None]:
    """A card without a date serves itself alone."""
    return photo.date or photo.path, photo.camera


def _refusal(photo: Any, cards: dict[str, Any], scores: dict[str, Any]) -> str | None:
    if photo.path not in cards:
        return "no card is found in it; give card_corners in photos.csv" if photo.kind == "card" else None
    if not cards[photo.path]["trusted"]:
        return (
            f"only {sum(cards[photo.path]['usable'])} of its card's chips are clear (neither covered, "
            f"shaded, glaring nor clipped); a fit needs {MIN_CHIPS_TRUSTED}, {MIN_GREYS_TRUSTED} of them grey"
        )
    if photo.path in scores and (error := scores[photo.path]["delta_e_used_chips"]) > MAX_DELTA_E:
        return f"its card is still {error:.0f} CIEDE2000 off after correction; the limit is {MAX_DELTA_E}"
    return None


def _nearest(photo: Any, cards: Sequence[Any], position: dict[str, int]) -> Any:
    """The photo's own card, else its plot's, else the nearest in time, else the nearest by name."""

    def distance(card: Any) -> tuple[bool, bool, float, int]:
        timed = card.taken_at and photo.taken_at
        seconds = abs((card.taken_at - photo.taken_at).total_seconds()) if timed else float("inf")
        return (
            card is not photo,
            card.plot != photo.plot,
            seconds,
            abs(position[card.path] - position[photo.path]),
        )

    return min(cards, key=distance, default=None)


def _describe(season: Season, photos: Sequence[Any], table: pd.DataFrame, outcome: Outcome) -> None:
    if len(refused := table.loc[table["reason"].notna(), "path"]):
        outcome.warnings.append(
            f"{count(len(refused), 'card')} not used: {some_of(refused)}. calibration.csv says why."
        )
    status = dict(zip(table["path"], table["status"], strict=True))
    if (table["status"] == "none").all():
        cause = (
            "calibration.method is none"
            if season.settings.calibration.method == "none"
            else "it has no usable card"
        )
        outcome.warnings.insert(
            0,
            f"This season's colours are uncalibrated, as {cause}: light and exposure can pass for ripening. "
            "Photograph a ColorChecker at each session.",
        )
    elif days := sorted(
        {photo.date for photo in photos if status[photo.path] == "none" and photo.kind != "card"}
    ):
        outcome.warnings.append(
            f"Some photos have no card of their camera and day, on {some_of(days)}. "
            "Their colours are uncalibrated, and stay out of the ripening curves."
        )
    unknown_exposure = {photo.path for photo in photos if not photo.exposure}
    carried = table.loc[table["status"] == "session", ["path", "card_path"]]
    if carried.isin(unknown_exposure).any(axis=None):
        outcome.notes.append(
            "Some photos or their cards have no exposure in their EXIF, and are taken to be exposed alike."
        )


def _scale_notes(cards_in_frame: Sequence[dict[str, Any]]) -> list[str]:
    """Cards come in many sizes, so the one that was assumed is always named."""
    sizes = [card_size(card) for card in cards_in_frame]
    remedy = "set calibration.chip_mm to the side of one colour square."
    notes = []
    if names := sorted({size.name for size in sizes if size}):
        notes.append(
            f"Sizes in millimetres take the card for a ColorChecker {' and a '.join(names)}, "
            f"by the gaps between its squares. For any other card, {remedy}"
        )
    if unknown := sizes.count(None):
        notes.append(f"The card's size is unclear in {count(unknown, 'photo')}. For millimetres, {remedy}")
    return notes
