"""What each action on the page does to a photo's clicks, and how that is written down.

All goes into one table. A click from any other file is cancelled there, so that no export is rewritten.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from tlt_pipeline.clicks.click import REMOVED, Click
from tlt_pipeline.clicks.tables import ALIASES
from tlt_pipeline.errors import InputError
from tlt_pipeline.names.spelling import words
from tlt_pipeline.review.table_edit import Changes, edited
from tlt_pipeline.user_files import find_entry

COLUMNS = ["photo", "x", "y", "width", "height", "track", "label", "rotten"]

Point = tuple[float, float]


@dataclass(frozen=True)
class Edit:
    removed: Sequence[Click] = ()
    added: Sequence[Click] = field(default_factory=list)


def new_click(photo: str, point: Point | None, track: str | None = None, label: str = "") -> Click:
    return Click("", "", photo, point, track, label)


def new_track_name(clicks: Sequence[Click]) -> str:
    taken = {words(click.track) for click in clicks if click.track}
    return next(name for number in range(1, len(taken) + 2) if words(name := f"b{number}") not in taken)


def place_track(clicks: Sequence[Click], photo: str, track: str, point: Point) -> Edit:
    """`clicks` are those of the photo's plot, here and below."""
    hidden = [
        click for click in clicks if (click.photo, click.track, click.meaning) == (photo, track, "hidden")
    ]
    return Edit(hidden, [new_click(photo, point, track), *_rot_kept(hidden)])


def toggle_hidden(clicks: Sequence[Click], photo: str, track: str) -> Edit:
    own = [click for click in clicks if (click.photo, click.track) == (photo, track)]
    if hidden := [click for click in own if click.meaning == "hidden"]:
        return Edit(hidden, _rot_kept(hidden))
    if not any(c.track == track and c.photo != photo and c.point and c.meaning == "berry" for c in clicks):
        raise InputError(f"This is the only click of {track}. Click it on a date when it shows, first.")
    return Edit(added=[new_click(photo, None, track, "hidden")])


def toggle_rot(marks: Sequence[Click], mark: Click, is_from_today: bool) -> Edit:
    """Clear the rot `marks` of one berry. Then `mark` says it anew, unless it said just that before."""
    cleared = [
        replace(
            click,
            marked_rotten=False,
            rotten_from=None,
            label="" if click.meaning == "berry" else click.meaning,
        )
        for click in marks
        if (click.point or click.meaning == "hidden") and click is not mark
    ]
    again = replace(mark, marked_rotten=not is_from_today, rotten_from=None, label="")
    return Edit(
        [*marks, *[mark] * bool(mark.file and mark not in marks)],
        cleared + [again] * bool(again.point or again.marked_rotten),
    )


def remove(clicks: Sequence[Click], click: Click) -> Edit:
    """A track's marks go with its last click."""
    rest = [other for other in clicks if click.track and other.track == click.track and other is not click]
    if any(other.point and other.meaning == "berry" for other in rest):
        return Edit([click], _rot_kept([click]))
    return Edit([click, *rest])


def rot_date(click: Click, taken: date) -> date | None:
    return click.rotten_from or (taken if click.rotten else None)


def review_table(folder: Path) -> Path:
    return find_entry(folder, "clicks") / "review.csv"


def written(folder: Path, clicks: Sequence[Click], edit: Edit) -> bytes:
    """The review table, with the edit in it."""
    file = review_table(folder)
    own = file.relative_to(folder).as_posix()
    cancelling = [
        new_click(click.photo, click.point, click.track, REMOVED)
        for click in edit.removed
        if click.file != own
    ]
    bystanders = [
        click
        for click in clicks
        if click.file != own
        and click not in edit.removed
        and any(other.cancels(click) for other in cancelling)
    ]
    lines = {int(click.place.split()[-1]) for click in edit.removed if click.file == own}
    return edited(
        file, COLUMNS, ALIASES, Changes({}, lines, list(map(_cells, [*cancelling, *bystanders, *edit.added])))
    )


def _rot_kept(clicks: Sequence[Click]) -> list[Click]:
    return [
        replace(click, point=None, label="", marked_rotten=click.rotten)
        for click in clicks
        if click.rotten or click.rotten_from
    ]


def _cells(click: Click) -> dict[str, str]:
    """In whole pixels, which no spreadsheet's decimal mark can change."""
    numbers = [*(click.point or ())]
    if click.point and click.far_corner:
        numbers += [max(1, far - near) for near, far in zip(click.point, click.far_corner, strict=True)]
    rotten = str(click.rotten_from or "yes" * click.marked_rotten)
    place = dict(zip(COLUMNS[1:5], (str(round(number)) for number in numbers), strict=False))
    return {"photo": click.photo, **place, "track": click.track or "", "label": click.label, "rotten": rotten}
