"""The season as the page sees it. Whatever has changed on disk is read again."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from tlt_pipeline.clicks.click import Click
from tlt_pipeline.clicks.reading import read_clicks
from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.errors import InputError
from tlt_pipeline.listing_digest import listing_digest
from tlt_pipeline.names.spelling import natural_order
from tlt_pipeline.photos.stage import photos_table, survey_season
from tlt_pipeline.review.last_run import LastRun
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.user_files import find_entry


class Desk:
    def __init__(self, data: DataDirectory, name: str, overrides: Mapping[str, Any]) -> None:
        self.data, self.overrides = data, overrides
        self.season: Season = data.season(name, overrides)
        self._photos: Callable[..., dict[str, Any]] = lru_cache(1)(self._survey)
        self._clicks = lru_cache(1)(lambda *_: read_clicks(self.season, list(self.photos.values())).clicks)
        self._last_run = lru_cache(1)(lambda _: LastRun(self.season))
        self._listing = ""
        self.look_for_photos()

    def look_for_photos(self) -> None:
        """Listing a large season takes too long to do at every click."""
        self._listing = listing_digest(self.season.folder)

    @property
    def photos(self) -> dict[str, Any]:
        """By path: each plot's in the order taken, and those of no plot last."""
        return self._photos(self._listing, *self._stamps("photos"))

    @property
    def last_run(self) -> LastRun:
        return self._last_run(listing_digest(self.season.manifest_dir / "berries.zip"))

    def photo(self, path: str) -> Any:
        if path not in self.photos:
            raise InputError(f"The season has no photo '{path}'.")
        return self.photos[path]

    def clicks_of_plot(self, photo: Any) -> list[Click]:
        photos = self.photos
        clicks = self._clicks(self._listing, *self._stamps("photos"), *self._stamps("clicks"))
        return [click for click in clicks if photos[click.photo].plot == photo.plot]

    def _stamps(self, stem: str) -> list[str]:
        names = [f"{stem}.csv", f"{stem}.xlsx"] + [stem] * (stem == "clicks")
        return [listing_digest(find_entry(self.season.folder, name)) for name in names]

    def _survey(self, *_: str) -> dict[str, Any]:
        photos = rows_of(photos_table(survey_season(self.season, quick=True).photos))
        photos.sort(
            key=lambda p: (
                not p.plot,
                natural_order(p.plot or ""),
                p.kind,
                str(p.date),
                str(p.taken_at),
                p.path,
            )
        )
        return {photo.path: photo for photo in photos}
