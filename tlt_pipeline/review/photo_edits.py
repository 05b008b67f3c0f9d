"""Write what is said of one photo into the season's photos.csv."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tlt_pipeline.photos.listing import PathIndex
from tlt_pipeline.photos.overrides import ALIASES
from tlt_pipeline.review.table_edit import Changes, edited
from tlt_pipeline.user_files import find_table, read_rows


def with_overrides(
    folder: Path, index: PathIndex, photo: str, values: Mapping[str, str]
) -> tuple[Path, bytes]:
    """The file, and its new content. A blank value goes back to what is inferred."""
    file, lines = find_table(folder, "photos") or folder / "photos.csv", []
    for row in read_rows(file, [["path"]], ALIASES) if file.exists() else ():
        with suppress(LookupError):
            lines += [row.line] * (index.find(row["path"]) == photo)
    changes = Changes(dict.fromkeys(lines, values), added=[] if lines else [{"path": photo, **values}])
    return file, edited(file, ["path", "plot", "date", "kind", "exclude"], ALIASES, changes)
