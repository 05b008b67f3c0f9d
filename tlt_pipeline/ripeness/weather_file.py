"""Read a season's weather table: each day's lowest and highest air temperature."""

from datetime import date
from itertools import permutations
from pathlib import Path

import pandas as pd

from tlt_pipeline.errors import InputError
from tlt_pipeline.names.dates import DateOrder, dates_in_column
from tlt_pipeline.temperatures import to_celsius
from tlt_pipeline.user_files import MISSING, Row, decimal_mark, read_rows

_NOUNS = ("temperature", "temp", "t", "air_temp", "air_temperature")
_SPELLINGS = {
    column: [
        *words,
        *(
            gap.join(pair)
            for word in words
            for noun in _NOUNS
            for pair in permutations((word, noun))
            for gap in ("", "_", "._")
        ),
    ]
    for column, words in (("tmin", ("min", "minimum", "low")), ("tmax", ("max", "maximum", "high")))
} | {"temperature": list(_NOUNS)}
_UNIT_FORMS = ("_{}", "_°{}", "_({})", "_(°{})", "({})", "(°{})", "_[°{}]", "_deg{}", "_deg_{}", "_(deg_{})")
ALIASES = {
    **dict.fromkeys(("day", "date", "datetime", "date_time", "timestamp", "time"), "date"),
    **{spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings},
    **{
        spelling + form.format(unit): f"{column}_{unit}"
        for column, spellings in _SPELLINGS.items()
        for spelling in spellings
        for form in _UNIT_FORMS
        for unit in "cf"
    },
}
COLDEST_C, HOTTEST_C = -60, 55
LEAST_READINGS_A_DAY = 4


def read_weather(file: Path, date_order: DateOrder | None) -> pd.DataFrame:
    """`tmin_c` and `tmax_c` by date, from a row a day or from a logger's readings through the day."""
    names = {column: [column, f"{column}_c", f"{column}_f"] for column in _SPELLINGS}
    rows = read_rows(file, [["date"], names["tmax"] + names["temperature"]], ALIASES)
    header = {name for row in rows for name in row.cells}
    found = {column: name for column in names for name in reversed(names[column]) if name in header}
    if rows and "tmax" in found and "tmin" not in found:
        raise InputError(f"{file} has no column for the day's lowest temperature. Add one, named tmin.")
    columns = [found["tmin"], found["tmax"]] if "tmax" in found else [found.get("temperature", "")] * 2
    rows = [row for row in rows if not any(MISSING.fullmatch(row[column]) for column in columns)]
    if not rows:
        raise InputError(f"{file} holds no temperatures. Fill it in, or remove it.")
    days = dates_in_column(rows, "date", date_order, "Write it with its year, as in 2024-08-30.")
    readings = _in_celsius(rows, columns, days).groupby(level=0)
    daily = readings.agg({"tmin_c": "min", "tmax_c": "max"})
    if "tmax" not in found:
        daily = daily[readings.size() >= LEAST_READINGS_A_DAY]
        if daily.empty:
            raise InputError(
                f"{file} has fewer than {LEAST_READINGS_A_DAY} readings a day, which do not tell how hot it "
                "got. Give each day's lowest and highest, in columns named tmin and tmax."
            )
    return daily


def _in_celsius(rows: list[Row], columns: list[str], days: list[date]) -> pd.DataFrame:
    decimal = decimal_mark(rows, *columns)
    numbers = [[row.number(column, decimal) for column in columns] for row in rows]
    table = pd.DataFrame(numbers, days, ["tmin_c", "tmax_c"])
    # No bog has a usual high above 45 °C, and no growing season one below 45 °F.
    named = [column[-1] for column in columns if column.endswith(("_c", "_f"))]
    usual = named[0] if named else "f" if table["tmax_c"].quantile(0.9) > 45 else "c"
    for name, column in zip(table.columns, columns, strict=True):
        table[name] = to_celsius(table[name], column[-1] if column.endswith(("_c", "_f")) else usual)
    for row, (low, high) in zip(rows, table.to_numpy(), strict=True):
        if not COLDEST_C <= min(low, high) <= max(low, high) <= HOTTEST_C:
            values = " and ".join(dict.fromkeys(row[column] for column in columns))
            raise row.error(
                f"{values} °{usual.upper()} cannot be the air's temperature. Correct the row, or name the "
                "unit in the header, as in tmax_f or tmax_c."
            )
        if low > high:
            raise row.error("the lowest temperature is above the highest. Swap them.")
    return table
