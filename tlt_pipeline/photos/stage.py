"""List, place and inspect a season's photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from tlt_pipeline.errors import InputError
from tlt_pipeline.names.spelling import usual_spellings, words
from tlt_pipeline.photos.headers import FileIndex
from tlt_pipeline.photos.inspection import inspect_photos, inspection_key
from tlt_pipeline.photos.listing import list_photos
from tlt_pipeline.photos.overrides import apply_overrides
from tlt_pipeline.photos.photo import Photo
from tlt_pipeline.photos.placing import place_photos
from tlt_pipeline.photos.plot_list import DESCRIPTIONS, ListedPlot, PlotList
from tlt_pipeline.photos.quality import flag_poor_photos, reject_greyscale
from tlt_pipeline.photos.settling import settle_photos
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.wording import count, some_of

# A quick survey decodes about this many pixels at most: a few seconds' work.
QUICK_MEGAPIXELS = 1000
QUICK_PHOTOS = 60


@dataclass(frozen=True)
class Survey:
    photos: list[Photo]
    plots: pd.DataFrame
    warnings: list[str]
    decoded: int
    not_inspected: int


def survey_season(season: Season, quick: bool = False, check_previews: bool = False) -> Survey:
    """A `quick` survey of many new photos looks only inside those that may be cards."""
    index = FileIndex(season)
    photos = index.read_headers(list_photos(season.folder))
    warnings = apply_overrides(season.folder, photos, season.settings.photos.date_order)
    listed = place_photos(season, photos)
    readable = [photo for photo in photos if photo.status == "ok"]
    inspected = _quick_choice(season, readable) if quick else readable
    looked_into = {photo.path for photo in inspected}
    index.read_digests(inspected)
    index.read_digests(_possible_copies(readable))
    measures, decoded = inspect_photos(season, inspected, check_previews)
    reject_greyscale(readable)
    settle_photos(season.name, photos, listed)
    for photo in readable:
        if photo.status == "rejected" and not photo.plot and photo.path not in looked_into:
            photo.reasons.append("if it shows the card, a run will use it as one")
    flag_poor_photos([photo for photo in photos if photo.status == "ok"], measures)
    plots = _plots_table(photos, listed)
    if listed and (unlisted := [plot for plot in plots["plot"] if words(plot) not in listed]):
        warnings.append(f"Not in the list of plots: {some_of(unlisted)}. Add them, or check their spelling.")
    return Survey(photos, plots, warnings, len(decoded), len(readable) - len(inspected))


def take_in_photos(season: Season) -> Outcome:
    survey = survey_season(season, check_previews=True)
    photos = survey.photos
    if not any(photo.status == "ok" for photo in photos):
        raise InputError(
            f"No photo in {season.folder} can be used. {photos[0].path}: {photos[0].reasons[0]}. "
            "`tlt scan` lists them all."
        )
    warnings = list(survey.warnings)
    if rejected := [photo.path for photo in photos if photo.status == "rejected"]:
        warnings.append(
            f"{count(len(rejected), 'photo')} rejected: {some_of(rejected)}. photos.csv says why."
        )
    for flag in sorted({flag for photo in photos for flag in photo.flags}):
        if flagged := [photo.path for photo in photos if flag in photo.flags and photo.status == "ok"]:
            warnings.append(
                f"{count(len(flagged), 'photo')} flagged ({flag}) and still used: {some_of(flagged)}."
            )
    tables = {"photos": photos_table(photos), "plots": survey.plots}
    readable = sum(photo.metadata is not None and photo.status != "excluded" for photo in photos)
    return Outcome(survey.decoded, readable - survey.decoded, tables, warnings=warnings)


def used_photos(season: Season, *kinds: str) -> pd.DataFrame:
    """The photos in use, of these kinds or of all, each plot's in the order taken."""
    photos = season.table("photos")
    photos = photos[(photos["status"] == "ok") & (photos["kind"].isin(kinds) if kinds else True)]
    return photos.sort_values(["plot", "date", "taken_at", "path"], ignore_index=True)


def _possible_copies(photos: Sequence[Photo]) -> list[Photo]:
    alike = Counter((photo.size_bytes, photo.metadata) for photo in photos)
    return [photo for photo in photos if alike[photo.size_bytes, photo.metadata] > 1]


def _quick_choice(season: Season, photos: Sequence[Photo]) -> list[Photo]:
    seen = {photo.path for photo in photos if photo.key and season.store.path(inspection_key(photo)).exists()}
    likely_cards = [photo for photo in photos if photo.kind == "card" or not photo.plot or photo.card_corners]
    # Narrowest first, so that a repeat finds nothing more within its means.
    for chosen in ([photo for photo in likely_cards if photo.kind == "card"], likely_cards, photos):
        new = [photo.metadata for photo in chosen if photo.path not in seen and photo.metadata]
        megapixels = sum(header.width_px * header.height_px for header in new) / 1e6
        if len(new) <= QUICK_PHOTOS and megapixels <= QUICK_MEGAPIXELS:
            seen |= {photo.path for photo in chosen}
    return [photo for photo in photos if photo.path in seen]


def photos_table(photos: Sequence[Photo]) -> pd.DataFrame:
    rows = [
        {
            **vars(photo),
            **(asdict(photo.metadata) if photo.metadata else {}),
            "date": photo.day,
            "reason": "; ".join(photo.reasons) or None,
            "flags": ", ".join(photo.flags) or None,
            "shows_card": photo.card is not None,
        }
        for photo in photos
    ]
    return make_table("photos", rows)


def _plots_table(photos: Sequence[Photo], listed: PlotList) -> pd.DataFrame:
    """One row per photographed plot. The list's word beats what the names suggest."""
    rows: dict[str, dict[str, str | None]] = {}
    for photo in photos:
        if photo.status == "ok" and photo.kind != "card" and photo.plot:
            plot = listed.get(words(photo.plot), ListedPlot(photo.plot))
            row = rows.setdefault(
                photo.plot, {"plot": photo.plot} | {c: plot.describe(c) for c in DESCRIPTIONS}
            )
            row["variety"], row["treatment"] = (
                row["variety"] or photo.variety,
                row["treatment"] or photo.treatment,
            )
    table = make_table("plots", [rows[plot] for plot in sorted(rows)])
    for column in ("variety", "treatment", "plant"):
        table[column] = table[column].map(usual_spellings(table[column].dropna())).astype("str")
    return table
