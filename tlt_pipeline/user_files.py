"""Read the text files and tables that people write, as their spreadsheets save them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import charset_normalizer

from tlt_pipeline.errors import InputError

MAX_FILE_MB = 50
MAX_ROWS = 500_000
TABLE_SUFFIXES = (".csv", ".xlsx")
HEADER_WITHIN_ROWS = 20
SEPARATORS = ",;\t|"
YES = {"1", "true", "yes", "y", "x"}
NO = {"", "0", "false", "no", "n"}
MISSING = re.compile(r"|[-–.m]|n/?a|nan|null|none|missing|-99+([.,]\d+)?", re.I)
FORMULA, GUARDED_FORMULA = r"^([=+\-@\t\r])", r"^'([=+\-@\t\r])"
"""Text that a spreadsheet would run is written after an apostrophe, and read without it."""
THOUSANDS = r"[1-9]\d?(?P<mark>[.,])\d{3}"
GROUPED_NUMBER = re.compile(THOUSANDS + r"(?P<fraction>(?!(?P=mark))[.,]\d+)?")

Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    """One row of a user's table. A cell that is blank or missing reads as ''."""

    file: Path
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}, row {self.line}: {message}")

    def flag(self, column: str) -> bool:
        word = self[column].casefold()
        if word not in YES | NO:
            raise self.error(f"{column} is '{self[column]}'. Write yes or no, or leave it blank.")
        return word in YES

    def number(self, column: str, decimal: str | None = None) -> float:
        """`decimal` is the table's `decimal_mark`, which settles a number such as 1.204."""
        text = re.sub(r"(?<=\d)\s(?=\d{3})", "", self[column]).replace("\N{MINUS SIGN}", "-")
        if grouped := GROUPED_NUMBER.fullmatch(text):
            if not (decimal or grouped["fraction"]):
                raise self.error(
                    f"the '{grouped['mark']}' in {column} '{text}' may mark thousands or decimals. "
                    "Remove it, or add a fourth decimal."
                )
            if grouped["fraction"] or grouped["mark"] != decimal:
                text = text.replace(grouped["mark"], "", 1)
        if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", text):
            raise self.error(f"{column} is '{self[column]}'. Write a plain number, such as 1204.5.")
        return float(text.replace(",", "."))


def decimal_mark(rows: Iterable[Row], *columns: str) -> str | None:
    """The point or the comma, if the numbers that can be read in only one way agree on it."""
    cells = (row[column] for row in rows for column in columns)
    found = (re.search(r"([.,])\d+$", cell) for cell in cells if not re.fullmatch(THOUSANDS, cell))
    marks = {match[1] for match in found if match}
    return marks.pop() if len(marks) == 1 else None


def read_text(file: Path) -> str:
    _check_size(file, file.stat().st_size)
    readings = charset_normalizer.from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # Its ranking may put cp1252 above valid UTF-8 when few letters are not ASCII.
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None:
        raise InputError(f"{file} is not a text file. Save it again as UTF-8 (for a table: CSV UTF-8).")
    return str(text)


def read_rows(file: Path, required: Collection[Collection[str]], aliases: Mapping[str, str]) -> list[Row]:
    """The filled rows of a CSV or XLSX table, below its header.

    The header is the row near the top that names a column from each group in `required`.
    Names are read in any case and spacing; `aliases` maps other names to ours.
    """
    header = find_header(file, required, aliases)
    return _rows(file, header.names, header.below) if header else []


@dataclass(frozen=True)
class Header:
    reading: int
    """The number of its sheet, or of its separator."""
    line: int
    names: list[str]
    below: Lines


def find_header(
    file: Path, required: Collection[Collection[str]], aliases: Mapping[str, str]
) -> Header | None:
    """None for an empty file."""
    headers = []
    for reading, lines in enumerate(_sheets(file) if file.suffix.lower() == ".xlsx" else _csv_readings(file)):
        filled = ((line, cells) for line, cells in lines if any(cells))
        top = list(islice(filled, HEADER_WITHIN_ROWS))
        if not top and file.suffix.lower() != ".xlsx":
            return None
        for index, (line, cells) in enumerate(top):
            names = _column_names(cells, aliases)
            if all(set(group) & set(names) for group in required):
                headers.append(Header(reading, line, names, chain(top[index + 1 :], filled)))
    if not headers:
        needed = ", ".join(next(iter(group)) for group in required)
        raise InputError(f"{file}: no header row names the columns that it needs ({needed}). Add one.")
    # A title may hold a column's name too, so the row that names the most wins.
    return max(headers, key=lambda header: len(set(header.names) & {*aliases.values(), *chain(*required)}))


def _check_size(file: Path, size_bytes: int) -> None:
    if size_bytes > MAX_FILE_MB * 2**20:
        raise InputError(f"{file} is larger than the limit of {MAX_FILE_MB} MB. Remove what is not needed.")


def _csv_readings(file: Path) -> Iterator[Lines]:
    """The file as each separator would split it."""
    text = read_text(file)

    def split(separator: str) -> Lines:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                # An open quote swallows the rest of the file without an error.
                if reader.line_num > line and text.count('"') % 2:
                    raise csv.Error("a quotation mark is never closed")
                yield (
                    line,
                    [
                        re.sub(GUARDED_FORMULA, r"\1", cell.strip()) if "'" in cell else cell.strip()
                        for cell in cells
                    ],
                )
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{file}, row {line}: {error}. Check its quotation marks.") from None

    return map(split, SEPARATORS)


def _sheets(file: Path) -> Iterator[Lines]:
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(file, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not support
            workbook = openpyxl.load_workbook(io.BytesIO(file.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError):
        raise InputError(f"{file} cannot be read as a workbook. Save it again as XLSX or CSV.") from None
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()
        yield (
            (line, ["" if value is None else str(value).strip() for value in values])
            for line, values in enumerate(sheet.values, 1)
        )


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.casefold())


def _column_names(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    names = [_column_name(cell) for cell in cells]
    for index, name in enumerate(names):
        if name in aliases and aliases[name] not in names:
            names[index] = aliases[name]
    return names


def _rows(file: Path, header: list[str], lines: Lines) -> list[Row]:
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"{file}: two columns are named '{name}'. Remove or rename one.")
    rows: list[Row] = []
    for line, cells in lines:
        row = Row(file, line, {name: cell for name, cell in zip(header, cells, strict=False) if name})
        if any(cells[len(header) :]) and file.suffix.lower() != ".xlsx":
            raise row.error("it has more cells than the header. Put text that holds a separator in quotes.")
        if len(rows) == MAX_ROWS:
            raise InputError(f"{file} has more rows than the limit of {MAX_ROWS:,}. Split the season.")
        # Tables pasted together repeat their header.
        if [_column_name(cell) for cell in cells] != header:
            rows.append(row)
    return _without_float_tails(rows, header)


def _without_float_tails(rows: list[Row], header: list[str]) -> list[Row]:
    """Data frames write plot 101 as 101.0 once its column has had a blank."""
    whole = {name for name in header if all(re.fullmatch(r"(\d+\.0)?", row[name]) for row in rows)}
    return [
        replace(row, cells={name: cell[:-2] if name in whole else cell for name, cell in row.cells.items()})
        for row in rows
    ]


def find_table(folder: Path, stem: str) -> Path | None:
    """The season's `stem`.csv or `stem`.xlsx."""
    found = [path for suffix in TABLE_SUFFIXES if (path := find_entry(folder, stem + suffix)).is_file()]
    if len(found) > 1:
        raise InputError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one of them.")
    if not found and (old := find_entry(folder, f"{stem}.xls")).is_file():
        raise InputError(f"{old} is in Excel's old format. Save it as XLSX or CSV.")
    return found[0] if found else None


def find_entry(folder: Path, name: str) -> Path:
    """The file or folder of this name in any letter case, or else where it would be."""
    return next((path for path in sorted(folder.iterdir()) if path.name.casefold() == name), folder / name)
