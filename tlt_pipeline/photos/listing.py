"""Find a season's photo files."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from tlt_pipeline.errors import InputError
from tlt_pipeline.imaging.formats import PHOTO_SUFFIXES

_PASSED_OVER = re.compile(r"[.@$].*|__macosx|_?thumb(s|nails?)?|thm|thmbnl|previews?|.*\.lrdata", re.I)
_BERRY_CROP = re.compile(r"[^/][-_ ](trt|ctrl|control)/\d{1,3}/(\d{1,4}|[\d_.-]{8,10})\.png$", re.I)


def list_photos(folder: Path) -> list[str]:
    """Sorted paths, relative to the season, with forward slashes."""
    found = sorted(_walk(folder, "", set()))
    paths = [path for path in found if not _BERRY_CROP.search(path)]
    if found and not paths:
        raise InputError(f"{folder} holds only berry crops. Add their plots' photos, which give the dates.")
    if not paths:
        raise InputError(
            f"{folder} holds no photos. Put JPEG, PNG, TIFF or RAW files in it, or mount its disk."
        )
    return paths


def list_berry_crops(folder: Path) -> list[str]:
    """The pictures that are laid out as the TLC data set's berry crops, and so are no photos."""
    return sorted(filter(_BERRY_CROP.search, _walk(folder, "", set())))


def _walk(folder: Path, prefix: str, above: set[Path]) -> Iterator[str]:
    # Links are followed, so one that leads back up must end the descent.
    if (real := folder.resolve()) in above:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed ({error.strerror}). Check its permissions.") from None
    for entry in entries:
        if entry.is_dir():
            if not _PASSED_OVER.fullmatch(entry.name) and (prefix + entry.name).lower() != "clicks":
                yield from _walk(Path(entry.path), f"{prefix}{entry.name}/", above | {real})
        elif _is_a_lost_folder(entry):
            raise InputError(
                f"{entry.path} is a link that leads nowhere. Mount its disk, or remove the link."
            )
        elif Path(entry.name).suffix.lower() in PHOTO_SUFFIXES and not entry.name.startswith("."):
            if re.search("[\ud800-\udfff]", prefix + entry.name):
                raise InputError(f"{entry.path!a} has a name in an unknown encoding. Rename it.")
            yield prefix + entry.name


def _is_a_lost_folder(entry: os.DirEntry[str]) -> bool:
    """Passing over it would drop its photos from the results without a word."""
    path = Path(entry.path) if entry.is_symlink() else None
    return bool(
        path
        and not path.exists()
        and not path.suffix[1:].isalpha()
        and not _PASSED_OVER.fullmatch(entry.name)
    )


class PathIndex:
    """Looks up a photo by its path as someone typed it: in any case, with either slash, whole or its end."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._exact = set(paths)
        self._by_ending: dict[tuple[str, ...], list[str]] = {}
        for path in sorted(self._exact):
            parts = _parts(path)
            for start in range(len(parts)):
                self._by_ending.setdefault(parts[start:], []).append(path)

    def find(self, typed: str) -> str:
        """Raises LookupError, with the cause, unless exactly one photo is meant."""
        if typed in self._exact:
            return typed
        parts = _parts(typed)
        found = self._by_ending.get(parts, [])
        whole = [path for path in found if _parts(path) == parts]
        # A longer path, as from another computer, must end in all of the photo's own.
        if not found and re.match(r"[/\\]|[A-Za-z]:", typed):
            endings = (parts[start:] for start in range(1, len(parts)))
            whole = [path for end in endings for path in self._by_ending.get(end, []) if _parts(path) == end][
                :1
            ]
        found = whole or found
        if len(found) > 1:
            raise LookupError(f"'{typed}' could be {found[0]} or {found[1]}; write its folder too")
        if not found:
            raise LookupError(f"the season has no photo '{typed}'; write its path from the season's folder")
        return found[0]


def _parts(path: str) -> tuple[str, ...]:
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", path).casefold())
    return tuple(part for part in parts if part not in ("", "."))
