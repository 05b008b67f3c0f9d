"""What the page can ask for. Each edit is on disk before it is answered."""

import datetime as dt
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tlt_pipeline.clicks.click import Click
from tlt_pipeline.errors import InputError
from tlt_pipeline.photos.listing import PathIndex
from tlt_pipeline.review import click_edits
from tlt_pipeline.review.click_edits import Edit, Point, new_click
from tlt_pipeline.review.desk import Desk
from tlt_pipeline.review.journal import Journal
from tlt_pipeline.review.photo_edits import with_overrides
from tlt_pipeline.review.view import click_id, photo_view

Line = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class Action(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    do: Literal["berry", "track", "background", "accept", "complete", "remove", "hidden", "rot", "photo"]
    photo: str
    points: list[Point] = Field([], max_length=20_000)
    track: Line | None = None
    click: str | None = None
    plot: Line | None = None
    date: dt.date | Literal[""] | None = None
    kind: Literal["plot", "drone", "card"] | None = None
    exclude: bool | None = None


def perform(desk: Desk, journal: Journal, action: Action) -> str | None:
    """Returns the track that it was about."""
    photo, folder = desk.photo(action.photo), desk.season.folder
    if action.do == "photo":
        journal.save(
            photo.path, *with_overrides(folder, PathIndex(desk.photos), photo.path, _overrides(action))
        )
        try:
            desk.photo(photo.path)
        except InputError:
            journal.undo()
            raise
        return None
    if photo.status != "ok" or photo.kind == "card":
        raise InputError(f"Clicks in this photo would not be used: {photo.reason or 'it is a card photo'}.")
    if action.do != "complete" and not all(
        -0.5 <= x < photo.width_px and -0.5 <= y < photo.height_px for x, y in action.points
    ):
        raise InputError("That is outside the photo.")
    clicks = desk.clicks_of_plot(photo)
    track = action.track or (click_edits.new_track_name(clicks) if action.do == "track" else None)
    edit = _edit(desk, photo, clicks, action, track)
    journal.save(photo.path, click_edits.review_table(folder), click_edits.written(folder, clicks, edit))
    return track


def _overrides(action: Action) -> dict[str, str]:
    values = {
        name: str(value) for name in ("plot", "date", "kind") if (value := getattr(action, name)) is not None
    }
    if action.exclude is not None:
        values["exclude"] = "yes" * action.exclude
    if "points" in action.model_fields_set:
        values["card_corners"] = " ".join(str(round(number)) for point in action.points for number in point)
    return values


def _edit(desk: Desk, photo: Any, clicks: list[Click], action: Action, track: str | None) -> Edit:
    path, chosen = photo.path, next((click for click in clicks if click_id(click) == action.click), None)
    match action.do, action.points:
        case "berry" | "background" | "accept", [_, *_]:
            label = {"berry": "", "accept": "accepted"}.get(action.do, action.do)
            return Edit(added=[new_click(path, point, track, label) for point in action.points])
        case "track", [point]:
            return click_edits.place_track(clicks, path, str(track), point)
        case "complete", [first, second]:
            return _complete(desk, photo, first, second)
        case "remove", _ if chosen:
            return click_edits.remove(clicks, chosen)
        case "hidden", _ if track:
            return click_edits.toggle_hidden(clicks, path, track)
        case "rot", _ if track or chosen:
            own = [click for click in clicks if (click.track == track if track else click is chosen)]
            dated = {
                click: day
                for click in own
                if (day := click_edits.rot_date(click, desk.photos[click.photo].date))
            }
            mark = new_click(path, None, track) if track else own[0]
            return click_edits.toggle_rot(list(dated), mark, min(dated.values(), default=None) == photo.date)
    raise InputError("Choose a berry first. If you have, its file has changed: reload the page.")


def _complete(desk: Desk, photo: Any, first: Point, second: Point) -> Edit:
    """Proposals that are left in the tile are accepted. Otherwise they would be taught as background."""
    (left, right), (top, bottom) = (
        sorted(min(max(end, 0), side - 1) for end in ends)
        for *ends, side in zip(first, second, (photo.width_px, photo.height_px), strict=True)
    )
    if min(right - left, bottom - top) < 2:
        raise InputError("That tile is empty. Click two opposite corners.")
    points = [
        (x, y)
        for x, y in (one["point"] for one in photo_view(desk, photo)["proposals"])
        if left <= x <= right and top <= y <= bottom
    ]
    area = replace(new_click(photo.path, (left, top), label="complete"), far_corner=(right, bottom))
    return Edit(added=[area, *(new_click(photo.path, point, label="accepted") for point in points)])
