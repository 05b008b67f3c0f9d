"""Change a few cells of a table that a person may have written, and leave the rest of it as it is."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tlt_pipeline.errors import InputError
from tlt_pipeline.user_files import FORMULA, SEPARATORS, Header, find_header, read_text

Cells = Mapping[str, str]


@dataclass(frozen=True)
class Changes:
    """Rows are named by their line, as `read_rows` gives it."""

    changed: Mapping[int, Cells] = field(default_factory=dict)
    deleted: Collection[int] = ()
    added: Collection[Cells] = ()


def edited(file: Path, columns: list[str], aliases: Mapping[str, str], changes: Changes) -> bytes:
    """The file's new content. A table that is missing or empty starts with `columns`."""
    found = find_header(file, [columns[:1]], aliases) if file.exists() else None
    header = found or Header(0, 1, columns, iter(()))
    wanted = (name for cells in (*changes.changed.values(), *changes.added) for name in cells if cells[name])
    new = [name for name in dict.fromkeys(wanted) if name not in header.names]
    if file.suffix.lower() == ".xlsx":
        return _edited_workbook(file, header, new, changes)
    return _edited_text(read_text(file) if found else ",".join(columns) + "\n", header, new, changes)


def _edited_text(text: str, header: Header, new: list[str], changes: Changes) -> bytes:
    lines, separator = io.StringIO(text, newline="").readlines(), SEPARATORS[header.reading]
    ending, names = "\r\n" if "\r\n" in text else "\n", [*header.names, *new]

    def written(cells: list[str], values: Cells) -> str:
        cells = cells + [""] * (len(names) - len(cells))
        cells = [
            re.sub(FORMULA, r"'\1", values[name]) if name in values else cell
            for name, cell in zip(names, cells, strict=False)
        ]
        csv.writer(row := io.StringIO(), delimiter=separator, lineterminator=ending).writerow(cells)
        return row.getvalue()

    reader, parts, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), [], 0
    for cells in reader:
        line, part = start + 1, "".join(lines[start : reader.line_num])
        if line == header.line and new:
            part = written(cells + new, {})
        elif line in changes.changed:
            part = written(cells, changes.changed[line])
        if line not in changes.deleted:
            parts.append(part if part.endswith(("\n", "\r")) else part + ending)
        start = reader.line_num
    text = "".join([*parts, *(written([], values) for values in changes.added)])
    # Excel reads other letters rightly only after this mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _edited_workbook(file: Path, header: Header, new: list[str], changes: Changes) -> bytes:
    import openpyxl

    workbook = openpyxl.load_workbook(file, rich_text=True)
    if any(cell.data_type == "f" for sheet in workbook for row in sheet for cell in row):
        raise InputError(
            f"{file} has formulas, whose values would be lost. Save it as CSV, or edit it yourself."
        )
    sheet, names = workbook.worksheets[header.reading], [*header.names, *new]
    added = dict(enumerate(changes.added, sheet.max_row + 1))
    for line, values in {header.line: {name: name for name in new}, **changes.changed, **added}.items():
        for name in set(values) & set(names):
            cell = sheet.cell(line, names.index(name) + 1)
            cell.value = values[name] or None
            cell.data_type = "s" if values[name] else "n"
    workbook.save(saved := io.BytesIO())
    return saved.getvalue()
