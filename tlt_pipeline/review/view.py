"""All that is drawn over one photo: the clicks as they are now, and the last run's finds that still hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from tlt_pipeline.clicks.click import Click
from tlt_pipeline.names.spelling import natural_order
from tlt_pipeline.review.click_edits import rot_date
from tlt_pipeline.review.desk import Desk


def click_id(click: Click) -> str:
    return f"{click.file}, {click.place}, {click.point}"


def photo_view(desk: Desk, photo: Any) -> dict[str, Any]:
    of_plot = desk.clicks_of_plot(photo)
    clicks = [click for click in of_plot if click.photo == photo.path]
    marks = [_mark(click, photo) for click in clicks if click.point or click.meaning == "complete"]
    tracks = _tracks(desk, photo, of_plot)
    spots = [mark for mark in marks if "box" not in mark]
    points = shapely.STRtree(shapely.points(np.reshape([spot["point"] for spot in spots], (-1, 2))))
    complete = shapely.union_all([shapely.box(*mark["box"]) for mark in marks if "box" in mark])
    proposals = []
    for berry, outline in desk.last_run.outlined(photo.path) if photo.status == "ok" else ():
        drawn = {"point": [berry.x_px, berry.y_px], "outline": outline.round(1).tolist()}
        inside = [
            spots[index] for index in points.query(shapely.multipoints(outline).convex_hull, "intersects")
        ]
        if berry.source == "tracked" and (track := tracks.get(berry.track)) and track["state"] == "not seen":
            track |= drawn | {"state": "followed"}
        elif berry.source != "tracked" and inside:
            for spot in (
                spot for spot in inside if spot["meaning"] == "berry" and spot["track"] == berry.track
            ):
                spot["outline"] = drawn["outline"]
        elif berry.source == "detected" and not shapely.intersects_xy(complete, *drawn["point"]):
            proposals.append(drawn)
    return {"path": photo.path, "marks": marks, "tracks": list(tracks.values()), "proposals": proposals}


def _mark(click: Click, photo: Any) -> dict[str, Any]:
    mark = {"id": click_id(click), "meaning": click.meaning, "track": click.track, "point": click.point}
    if click.meaning == "complete":
        return mark | {
            "box": [*(click.point or (0, 0)), *(click.far_corner or (photo.width_px, photo.height_px))]
        }
    return mark | {"rotten": bool((day := rot_date(click, photo.date)) and day <= photo.date)}


def _tracks(desk: Desk, photo: Any, clicks: Sequence[Click]) -> dict[str, dict[str, Any]]:
    """Each of the plot's tracks, with its place here or where it is to be looked for."""
    photos, tracks = desk.photos, {}
    placed = [
        c
        for c in clicks
        if c.track and c.point and c.meaning == "berry" and photos[c.photo].kind == photo.kind
    ]
    for name in (
        sorted({str(click.track) for click in placed}, key=natural_order) if photo.status == "ok" else ()
    ):
        own = [click for click in clicks if click.track == name]
        nearest = min(
            (click for click in placed if click.track == name),
            key=lambda click: (abs(photos[click.photo].date - photo.date), click.photo != photo.path),
        )
        state = "clicked" if nearest.photo == photo.path else "not seen"
        if any((click.photo, click.meaning) == (photo.path, "hidden") for click in own):
            state = "hidden"
        rotten_from = min(
            filter(None, (rot_date(click, photos[click.photo].date) for click in own)), default=None
        )
        point = desk.last_run.carried(np.array(nearest.point), nearest.photo, photo.path).tolist()
        tracks[name] = {
            "name": name,
            "state": state,
            "point": point,
            "rotten_from": rotten_from and str(rotten_from),
        }
    return tracks
