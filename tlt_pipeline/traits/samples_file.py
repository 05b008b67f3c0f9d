"""Read samples.csv: what was measured by hand in a plot, on a date."""

import re
from pathlib import Path

import pandas as pd

from tlt_pipeline.errors import InputError
from tlt_pipeline.names.dates import DateOrder, dates_in_column
from tlt_pipeline.photos.plot_list import PLOT_NAMES
from tlt_pipeline.schemas import DATE
from tlt_pipeline.user_files import MISSING, Row, decimal_mark, read_rows

ALIASES = {
    **dict.fromkeys(set(PLOT_NAMES) - {"id"}, "plot"),
    **dict.fromkeys(("date", "day", "sample_date", "sampling_date", "harvest_date", "sampled"), "date"),
}
_MEASURE = re.compile(r"(?<![a-z])(yield|rot|rotten|anthocyanins?|tacy)(?![a-z])")
_PERCENT = re.compile(r"\s*%$")


def read_samples(file: Path, date_order: DateOrder | None) -> pd.DataFrame:
    """`plot`, `date`, `measure`, `value` and `line`. A column is a measure if its name says so."""
    rows = read_rows(file, [["plot"]], ALIASES)
    measures = list(dict.fromkeys(name for row in rows for name in row.cells if _MEASURE.search(name)))
    if not measures:
        raise InputError(f"{file} holds no samples. Name a column yield, rot or anthocyanin, and fill it in.")
    dated = [row for row in rows if row["date"]]
    days = dates_in_column(dated, "date", date_order, "Write it with its year, as in 2024-08-30.")
    dates = {row.line: day for row, day in zip(dated, days, strict=True)}
    rows = [
        Row(row.file, row.line, {name: _PERCENT.sub("", cell) for name, cell in row.cells.items()})
        for row in rows
    ]
    decimal, samples = decimal_mark(rows, *measures), []
    for row in rows:
        for measure in (name for name in measures if not MISSING.fullmatch(row[name])):
            if not row["plot"]:
                raise row.error("it names no plot. Name one, or remove the row.")
            samples.append(
                (row["plot"], dates.get(row.line), measure, row.number(measure, decimal), row.line)
            )
    table = pd.DataFrame(samples, columns=["plot", "date", "measure", "value", "line"], dtype=object)
    return table.astype({"plot": "str", "date": DATE, "measure": "str", "value": float, "line": int})
