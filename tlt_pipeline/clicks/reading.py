"""Gather a season's clicks from all its files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tlt_pipeline.clicks.click import Click
from tlt_pipeline.clicks.cvat import read_cvat
from tlt_pipeline.clicks.json_exports import read_json_export
from tlt_pipeline.clicks.placing import ClickPlacer
from tlt_pipeline.clicks.tables import read_click_table
from tlt_pipeline.errors import InputError
from tlt_pipeline.names.spelling import usual_spellings
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.user_files import TABLE_SUFFIXES, find_entry, find_table
from tlt_pipeline.wording import count, some_of

# LabelMe may embed the photo.
MAX_EXPORT_MB = 200
_REMEDIES = {".zip": "Unpack it", ".xls": "Save it as XLSX or CSV", ".ods": "Save it as XLSX or CSV"}


@dataclass
class SeasonClicks:
    clicks: list[Click] = field(default_factory=list)
    unused: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def set_aside(self, click: Click, reason: str) -> None:
        self.unused.append({"file": click.file, "place": click.place, "reason": reason})


def read_clicks(season: Season, photos: Sequence[Any] = ()) -> SeasonClicks:
    """A file that cannot be read is an error. A click that lies in no photo is set aside, with the reason."""
    photos = photos or rows_of(season.table("photos"))
    placer, found, empty = ClickPlacer(season.folder, photos), SeasonClicks(), []
    for file in _click_files(season.folder, photos):
        name = file.relative_to(season.folder).as_posix()
        clicks = _read_file(season, file, name, photos)
        # The review page leaves a table with only its header when its last click is removed.
        empty += [] if clicks or file.name == "review.csv" else [name]
        for click in clicks:
            try:
                found.clicks.append(placer.place(click))
            except LookupError as cause:
                found.set_aside(click, str(cause))
    spelling = usual_spellings(click.track for click in found.clicks if click.track)
    found.clicks = [replace(click, track=spelling.get(click.track or "")) for click in found.clicks]
    removals = defaultdict(list)
    for click in (click for click in found.clicks if click.meaning == "removed"):
        removals[click.photo].append(click)
    found.clicks = [
        click
        for click in found.clicks
        if click.meaning != "removed" and not any(removal.cancels(click) for removal in removals[click.photo])
    ]
    if adjusted := list(placer.adjusted.values()):
        more = f" So were those of {count(len(adjusted) - 1, 'more photo')}." if adjusted[1:] else ""
        found.warnings.append(adjusted[0] + more)
    if empty:
        found.warnings.append(f"No points in {some_of(empty)}. Boxes and outlines of berries are not read.")
    return found


def _click_files(folder: Path, photos: Sequence[Any]) -> Iterator[Path]:
    if table := find_table(folder, "clicks"):
        yield table
    for file in sorted(find_entry(folder, "clicks").rglob("*")):
        if file.is_file() and not file.name.startswith((".", "~$")):
            if remedy := _REMEDIES.get(file.suffix.lower()):
                if not any(
                    other.suffix in (".xml", ".json", *TABLE_SUFFIXES) for other in file.parent.rglob("*")
                ):
                    raise InputError(f"{file} cannot be read as it is. {remedy}.")
            elif file.suffix.lower() in (".xml", ".json", ".tsv", *TABLE_SUFFIXES):
                yield file
    # LabelMe saves beside the photo, where other programs leave JSON too.
    for file in sorted({(folder / photo.path).with_suffix(".json") for photo in photos}):
        if file.is_file():
            with file.open("rb") as stream:
                if b'"shapes"' in stream.read(4096):
                    yield file


def _read_file(season: Season, file: Path, name: str, photos: Sequence[Any]) -> list[Click]:
    if file.suffix.lower() not in (".xml", ".json"):
        return read_click_table(file, name, season.settings.photos.date_order)
    if file.stat().st_size > MAX_EXPORT_MB * 2**20:
        raise InputError(f"{file} is larger than the limit of {MAX_EXPORT_MB} MB. Export it in parts.")
    return read_cvat(file, name, photos) if file.suffix.lower() == ".xml" else read_json_export(file, name)
