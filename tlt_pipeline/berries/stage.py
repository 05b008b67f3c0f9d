"""Mask every clicked berry, follow the tracks, search for the others, and measure what is found."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from tlt_pipeline.alignment.stage import aligned_photos
from tlt_pipeline.berries.colours import colour_berries
from tlt_pipeline.berries.detected import MEASURES, detected_berries, search_photos, searched_table
from tlt_pipeline.berries.following import follow_plot
from tlt_pipeline.berries.marks import PhotoMarks, sort_clicks
from tlt_pipeline.berries.masked import MASKS_VERSION, Masked, mask_clicks
from tlt_pipeline.berries.masking import mask_crop
from tlt_pipeline.berries.models import BerryModels
from tlt_pipeline.clicks.crop_folders import BerryCrop, read_crop_folders
from tlt_pipeline.clicks.reading import read_clicks
from tlt_pipeline.models.weights import SAM2
from tlt_pipeline.parallel import progress
from tlt_pipeline.schemas import DATE, make_table, rows_of
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import digest, file_digest
from tlt_pipeline.wording import count, some_of

NO_CLICKS = (
    "No berries are clicked, so there are no albedo classes or ripeness. "
    "To get them, click some with tlt review, or put a table of photo, x and y in the clicks folder."
)


def measure_berries(season: Season) -> Outcome:
    photos = {photo.path: photo for photo in rows_of(aligned_photos(season, "plot", "drone"))}
    found, crops = read_clicks(season), read_crop_folders(season)
    marks, rotten_from, rotten_clicks = sort_clicks(season, found, photos)
    clicked = {path: marks[path] for path in sorted(marks) if marks[path].berries}
    outcome = Outcome(warnings=found.warnings)
    masked: list[Masked] = []
    if clicked or crops:
        followed = {path for path in clicked if clicked[path].tracked and photos[path].h11 is not None}
        models = BerryModels(season.settings, tracking=bool(followed))
        outcome.models = {weights.name: weights.revision for weights in models.weights.values()}
        masked += mask_clicks(season, models, photos, clicked, followed)
        keys = {item.photo.path: item.key for item in masked if item.photo.path in followed}
        masked += [*_follow_tracks(season, models, photos, marks, keys), *_mask_crops(season, models, crops)]
        if stranded := [path for path in clicked if clicked[path].tracked and path not in followed]:
            outcome.warnings.append(
                f"Clicks in {some_of(stranded)} are measured, but not followed through time: "
                "that needs a plot photo that could be aligned."
            )
    searched = search_photos(season, list(photos.values()))
    if not (masked or searched):
        outcome.notes.append(NO_CLICKS)

    rows, rotten_crops = [], {crop.path for crop in crops if crop.rotten}
    for number, item in enumerate(masked):
        photo, record = item.photo, season.store.read(item.key, "sightings", "clicked", "torn")
        for index, sighting in enumerate(record["sightings"]):
            since = rotten_from.get((photo.plot, sighting["track"]))
            point = marks[photo.path].berries[record["clicked"][index]][1][0] if "clicked" in record else None
            rotten = (since and since <= photo.date) or (photo.path, point) in rotten_clicks
            place = {"path": photo.path, "item": number, "index_key": index}
            rows.append(sighting | place | {"rotten": bool(rotten or photo.path in rotten_crops)})
        for click in found.clicks if record.get("torn") else []:
            if click.photo == photo.path and click.track in record["torn"] and click.meaning == "berry":
                found.set_aside(
                    click, f"track {click.track} is clicked in two far places in {photo.path}; keep one"
                )
    sighted = pd.DataFrame(rows, columns=["path", "item", "index_key", "track", "mask", "rotten", *MEASURES])
    detected = [
        detected_berries(
            season, item, sighted[sighted["path"] == item.photo.path], marks[item.photo.path]
        ).assign(item=number)
        for number, item in enumerate(searched, len(masked))
    ]
    masked += searched
    berries = _with_photos(pd.concat([sighted.drop(columns="path"), *detected], ignore_index=True), masked)
    berries, classes, warnings = colour_berries(season, masked, berries)
    outcome.computed, outcome.warnings = int(berries["computed"].sum()), outcome.warnings + warnings
    outcome.reused = len(berries) - outcome.computed
    berries = make_table("berries", berries)
    outcome.tables = {
        "berries": berries,
        "searched_photos": searched_table(season, searched, berries),
        "albedo_classes": classes,
        "unused_clicks": make_table("unused_clicks", found.unused),
    }
    _describe(berries, found.unused, bool(crops), outcome)
    return outcome


def _follow_tracks(
    season: Season,
    models: BerryModels,
    photos: Mapping[str, Any],
    marks: Mapping[str, PhotoMarks],
    keys: Mapping[str, str],
) -> Iterator[Masked]:
    plots: dict[str, list[Any]] = {photos[path].plot: [] for path in keys}
    for photo in photos.values():
        if photo.plot in plots and photo.h11 is not None:
            plots[photo.plot].append(photo)
    tracks = {(photos[path].plot, track) for path in keys for track in marks[path].tracked}
    total = sum(len(plots[plot]) for plot, _ in tracks) - sum(len(marks[path].tracked) for path in keys)
    with progress("tracking", total, "berries") as bar:
        # A worker hands back a whole plot's steps. Here they come one by one, and move the bar.
        follow = partial(follow_plot, season, models, marks=dict(marks), clicked_keys=keys)
        whole = (lambda of_plot: list(follow(of_plot))) if season.settings.scheduler else follow
        for steps in season.map(whole, list(plots.values()), gpu=True, locally=map):
            for step in steps:
                bar.update(step.sought)
                yield Masked(step.photo, step.key, "tracked", step.computed)


def _mask_crops(season: Season, models: BerryModels, crops: list[BerryCrop]) -> Iterator[Masked]:
    with progress("berry crops", len(crops), "berries") as bar:
        for crop in crops:
            file = season.folder / crop.path
            key = digest(
                "berry crop", MASKS_VERSION, models.weights[SAM2].revision, file_digest(file), crop.track
            )
            if computed := not season.store.has(key):
                season.store.put(key, mask_crop(models, file, crop.track))
            bar.update()
            yield Masked(crop, key, "click", computed)


def _with_photos(berries: pd.DataFrame, masked: Sequence[Masked]) -> pd.DataFrame:
    """The berries in order, each with what its `item` in `masked` says of it."""
    types: dict[str, Any] = {"path": "str", "plot": "str", "date": DATE, "mm_per_px": "float"}
    items = pd.DataFrame(
        [[getattr(item.photo, name) for name in types] for item in masked], columns=list(types)
    )
    items = items.astype(types).assign(
        source=[item.source for item in masked],
        calibrated=[item.photo.correction_key is not None for item in masked],
        masks_key=[item.key for item in masked],
        computed=[item.computed for item in masked],
    )
    berries = berries.astype({"item": int, "rotten": bool, "track": "str", **dict.fromkeys(MEASURES, float)})
    berries = berries.join(items, on="item").assign(area_mm2=lambda rows: rows.area_px * rows.mm_per_px**2)
    berries = berries.round(dict.fromkeys([*MEASURES, "area_mm2"], 2))
    return berries.sort_values(["plot", "date", "path", "track", "y_px"], ignore_index=True)


def _describe(berries: pd.DataFrame, unused: list[dict[str, str]], has_crops: bool, outcome: Outcome) -> None:
    if unused:
        first, more = unused[0], " unused_clicks.csv lists them all." if unused[1:] else ""
        outcome.warnings.append(
            f"{count(len(unused), 'click')} not used. "
            f"{first['file']}, {first['place']}: {first['reason']}.{more}"
        )
    if discs := int((berries["mask"] == "disc").sum()):
        outcome.notes.append(
            f"At {count(discs, 'click')} SAM 2 saw no berry's outline. "
            "The colour there comes from a small disc, and the size is not the berry's."
        )
    if has_crops:
        outcome.notes.append(
            "A numbered berry crop is dated by counting its plot's sessions, and its colour is uncalibrated. "
            "rot.txt gives no dates, so its tracks count as rotten throughout."
        )
