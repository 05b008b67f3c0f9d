"""Each file's header and content digest, read once and remembered while the file is unchanged."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tlt_pipeline.errors import PhotoError
from tlt_pipeline.imaging.formats import UNSUPPORTED_SUFFIXES
from tlt_pipeline.imaging.metadata import Metadata, read_metadata
from tlt_pipeline.parallel import progress
from tlt_pipeline.photos.photo import Photo
from tlt_pipeline.season import Season
from tlt_pipeline.store import file_digest, read_record, write_record

VERSION = 3


class FileIndex:
    """What is known of a season's files. A file counts as changed when its size or either time stamp does."""

    def __init__(self, season: Season) -> None:
        self._folder, self._map = season.folder, season.map
        self._file = season.manifest_dir / f"files-{VERSION}.zip"
        self._known: dict[str, dict[str, Any]] = (read_record(self._file) or {}).get("files", {})

    def read_headers(self, paths: Sequence[str]) -> list[Photo]:
        photos = [Photo(path) for path in paths]
        before, self._known = self._known, {}
        unread = []
        for photo in photos:
            try:
                stat = (self._folder / photo.path).stat()
            except OSError as error:
                photo.set_aside("rejected", f"it cannot be opened ({error.strerror})")
                continue
            photo.size_bytes = stat.st_size
            stamp = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
            if before.get(photo.path, {}).get("stamp") == stamp:
                self._known[photo.path] = before[photo.path]
            else:
                unread.append((photo, stamp))
        with progress("headers", len(unread), "photos") as bar:
            for photo, stamp in unread:
                try:
                    self._known[photo.path] = {"stamp": stamp, "metadata": self._metadata(photo.path)}
                except PhotoError as error:
                    photo.set_aside("rejected", error.reason)
                bar.update()
        for photo in photos:
            if entry := self._known.get(photo.path):
                photo.metadata, photo.key = Metadata(**entry["metadata"]), entry.get("key")
        if self._known != before:
            self._save()
        return photos

    def read_digests(self, photos: Sequence[Photo]) -> None:
        """Give each photo its content key."""
        unread = [photo for photo in photos if photo.key is None]
        with progress("reading", len(unread), "photos") as bar:
            files = [self._folder / photo.path for photo in unread]
            for photo, key in zip(unread, self._map(file_digest, files), strict=True):
                photo.key = self._known[photo.path]["key"] = key
                bar.update()
        if unread:
            self._save()

    def _metadata(self, path: str) -> dict[str, Any]:
        file = self._folder / path
        if file.suffix.lower() in UNSUPPORTED_SUFFIXES:
            raise PhotoError(file, "HEIC is not read; export it as JPEG")
        return asdict(read_metadata(file))

    def _save(self) -> None:
        write_record(self._file, {"files": self._known})
