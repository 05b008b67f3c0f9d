"""What the clicks say about each photo: which berries, which background, and what is hidden or rotten."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import cv2
import numpy as np

from tlt_pipeline.calibration.stage import load_card
from tlt_pipeline.clicks.reading import SeasonClicks
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.season import Season

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""
Track = tuple[str, str]
"""A plot, and a track's name in it."""


@dataclass
class PhotoMarks:
    tracked: dict[str, list[Point]] = field(default_factory=lambda: defaultdict(list))
    untracked: list[Point] = field(default_factory=list)
    background: dict[str | None, list[Point]] = field(default_factory=lambda: defaultdict(list))
    hidden: set[str] = field(default_factory=set)
    complete: set[Box] = field(default_factory=set)
    """The areas in which the user says that every berry is clicked."""

    @property
    def berries(self) -> list[tuple[str | None, list[Point]]]:
        """Each clicked berry's track and points, whatever the order of the rows."""
        tracked = [(track, sorted(set(points))) for track, points in sorted(self.tracked.items())]
        untracked = [(None, [point]) for point in sorted(set(self.untracked))]
        return [berry for berry in [*tracked, *untracked] if berry[0] not in self.hidden]

    @property
    def prompts(self) -> list[tuple[str | None, list[Point], list[list[float]]]]:
        """All that SAM 2 is told of each berry: its track, its points and its background points."""
        return [(track, points, self.background_of(track).tolist()) for track, points in self.berries]

    def background_of(self, track: str | None) -> Floats:
        """(n, 2). A background click without a track holds for every berry in the photo."""
        return np.reshape(sorted({*self.background.get(track, []), *self.background.get(None, [])}), (-1, 2))


def sort_clicks(
    season: Season, found: SeasonClicks, photos: Mapping[str, Any]
) -> tuple[dict[str, PhotoMarks], dict[Track, date], set[tuple[str, Point]]]:
    """The marks by photo, the date from which each track is rotten, and the rotten clicks with no track."""
    marks: dict[str, PhotoMarks] = defaultdict(PhotoMarks)
    rotten_from: dict[Track, date] = {}
    rotten_clicks = set()
    clicked = {(photos[c.photo].plot, c.track) for c in found.clicks if c.point and c.meaning == "berry"}
    for click in found.clicks:
        photo, on_photo = photos[click.photo], marks[click.photo]
        if click.track and (photo.plot, click.track) not in clicked:
            found.set_aside(click, f"track {click.track} has no click on a berry in {photo.plot}; add one")
            continue
        if click.meaning == "complete":
            far_corner = click.far_corner or (photo.width_px - 1, photo.height_px - 1)
            on_photo.complete.add((*(click.point or (0, 0)), *far_corner))
        elif click.meaning == "hidden":
            on_photo.hidden |= {click.track} if click.track else set()
        elif click.point and click.meaning == "background":
            on_photo.background[click.track].append(click.point)
        elif click.point and photo.shows_card and _on_card(season, photo, click.point):
            found.set_aside(click, f"it lies on the colour card in {photo.path}; move or delete it")
            continue
        elif click.point:
            (on_photo.tracked[click.track] if click.track else on_photo.untracked).append(click.point)
        if day := click.rotten_from or (photo.date if click.rotten else None):
            if click.track:
                rotten_from[photo.plot, click.track] = min(
                    day, rotten_from.get((photo.plot, click.track), day)
                )
            elif click.point and day <= photo.date:
                rotten_clicks.add((photo.path, click.point))
    return marks, rotten_from, rotten_clicks


def _on_card(season: Season, photo: Any, point: Point) -> bool:
    return cv2.pointPolygonTest(np.array(load_card(season, photo)["outline"], "f4"), point, False) >= 0
