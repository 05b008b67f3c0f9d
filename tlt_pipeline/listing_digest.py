"""Tell whether anything in a folder has changed, without reading a file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from stat import S_ISDIR

from tlt_pipeline.store import digest

# File browsers and spreadsheets write these when a folder or a table is only looked at.
_CLUTTER = re.compile(r"\..*|~\$.*|@eadir|thumbs\.db|desktop\.ini", re.I)


def listing_digest(path: Path, with_clutter: bool = False) -> str:
    """Of every file's name, size and time stamps, at or below the path. Links are followed."""
    return digest(sorted(_entries(str(path), "", with_clutter, ())))


def _entries(
    path: str, name: str, with_clutter: bool, above: tuple[tuple[int, int], ...]
) -> Iterator[tuple[str, int, int, int]]:
    try:
        stat = os.stat(path)  # noqa: PTH116 (a Path for each of 20,000 files doubles the time)
        if not S_ISDIR(stat.st_mode):
            yield name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        elif (place := (stat.st_dev, stat.st_ino)) not in above:
            for entry in list(os.scandir(path)):
                if with_clutter or not _CLUTTER.fullmatch(entry.name):
                    yield from _entries(entry.path, f"{name}/{entry.name}", with_clutter, (*above, place))
    except OSError:
        yield name, -1, 0, 0
