"""Dates as people write them in names and tables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, get_args

from tlt_pipeline.user_files import Row

DateOrder = Literal["ymd", "mdy", "dmy"]
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
MAX_SEASON_DAYS = 366

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_YEAR = r"(?:19[89]|20\d)\d"
_GAP = r"[-_.,/ ]{0,2}"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_NAMED_MONTH = rf"(?<![a-z])(?P<month>{MONTH})"
_MARK = r"(?P<mark>[-_./: ])"
_YEAR_FIRST = re.compile(rf"(?<!\d)(?P<year>{_YEAR}){_MARK}(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d)")
_YEAR_LAST = re.compile(rf"(?<!\d)(\d\d?){_MARK}(\d\d?)(?P=mark)({_YEAR})(?!\d)")
# Only at the end, and not joined to a word: variety names such as CNJ12-30-24 look the same.
_SHORT_YEAR = re.compile(
    rf"(?:(?<![a-z\d])|(?<=trt)|(?<=ctrl)|(?<=control))(\d\d?){_MARK}(\d\d?)(?P=mark)(\d\d?)(?=$| \d\d?:)",
    re.I,
)
_PACKED_YEAR_LAST = re.compile(rf"(?<!\d)(\d\d)(?P<mark>)(\d\d)({_YEAR})(?!\d)")
_ONE_READING = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_NAMED_MONTH}{_GAP}{_DAY}[-_.,/ ]{{1,2}}(?P<year>{_YEAR})(?!\d)",
        rf"(?<!\d)(?P<year>{_YEAR}){_GAP}{_NAMED_MONTH}{_GAP}{_DAY}(?!\d)",
        rf"(?<!\d){_DAY}{_GAP}(?P<month>{MONTH}){_GAP}(?P<year>{_YEAR}|\d\d$)(?!\d)",
        rf"(?<!\d)(?P<year>{_YEAR})(?P<month>\d\d)(?P<day>\d\d)(?=(?:\d{{4}}|\d{{6}}|\d{{9}})?(?!\d))",
    )
]
_CLOCK = re.compile(
    r"(?: at |, |[T_ -])?(\d\d?(?:[-_:. h]\d\d){1,2}(?:[._]\d{3})?|\d{6,9}|\d{4})"
    r"(?: ?[AP]M\b|Z|[+-]\d\d[_:]?\d\d)?(?!\d)"
)


@dataclass(frozen=True)
class WrittenDate:
    text: str
    readings: dict[DateOrder, date]
    """What it means in each order that gives a real date."""
    rest: str
    """The text around it, without a time of day that follows it."""
    clock: str = ""
    short_year: bool = False

    @property
    def meanings(self) -> set[date]:
        return set(self.readings.values())


def find_date(text: str) -> WrittenDate | None:
    """The date in a name or a cell, with every way to read it."""
    year_last = _first_numeric(_YEAR_LAST, text)
    for pattern in (_YEAR_FIRST, *_ONE_READING):
        for match in reversed(list(pattern.finditer(text))):
            month = match["month"].lower()
            number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
            if day := _date(int(match["year"]), number, int(match["day"])):
                # 06-04-2024-10-05 is a date and a time, or two numbers and a date.
                if pattern is _YEAR_FIRST and year_last and _share_their_year(year_last[0], match):
                    return _written(match, {"ymd": day, **year_last[1]})
                return _written(match, dict.fromkeys(ORDERS, day))
    if found := year_last or _first_numeric(_PACKED_YEAR_LAST, text):
        return _written(*found)
    if found := _first_numeric(_SHORT_YEAR, text):
        return _written(*found, short_year=True)
    return None


def find_packed_date(text: str, day: date) -> WrittenDate | None:
    """Six digits, such as 240604, are a date only where they spell the day that the camera gives."""
    for match in re.finditer(r"(?<![^\W_])\d{6}(?!\d)", text):
        if match[0] in (f"{day:%y%m%d}", f"{day:%m%d%y}", f"{day:%d%m%y}"):
            return _written(match, dict.fromkeys(ORDERS, day))
    return None


def is_month_and_day(text: str, day: date) -> bool:
    """Whether a name such as 6-18 or 0618 is this day without its year."""
    match = re.fullmatch(r"(\d\d?)[-_. ](\d\d?)|(\d\d)(\d\d)", text)
    return bool(match and sorted(map(int, filter(None, match.groups()))) == sorted((day.month, day.day)))


def settle_dates(
    written: Sequence[tuple[WrittenDate, date | None]], order: DateOrder | None
) -> list[date | None]:
    """The day that each written date means, given its camera's date; None where it stays ambiguous.

    An order is ruled out when it misreads a date that is certain, or spreads the season over years.
    """
    certain = [_certain(one, camera_date) for one, camera_date in written]
    orders = [order] if order else list(ORDERS)
    if not order:
        pairs = [(one, day) for (one, _), day in zip(written, certain, strict=True)]
        orders = [
            order
            for order in orders
            if all(order in one.readings and day in (None, one.readings[order]) for one, day in pairs)
        ]
        within_a_year = [
            order
            for order in orders
            if _span_days(one.readings[order] for one, _ in pairs) <= MAX_SEASON_DAYS
        ]
        orders = within_a_year or orders
    days = []
    for (one, _), day in zip(written, certain, strict=True):
        meanings = {one.readings[order] for order in orders if order in one.readings}
        days.append(meanings.pop() if len(meanings) == 1 else day)
    return days


def dates_in_column(rows: Sequence[Row], column: str, order: DateOrder | None, remedy: str) -> list[date]:
    """Raises InputError for a cell that is no date, or could be two."""
    written = []
    for row in rows:
        if (found := find_date(row[column])) is None:
            raise row.error(f"{column} is '{row[column]}'. {remedy}")
        written.append(found)
    days = []
    for row, one, day in zip(rows, written, settle_dates([(w, None) for w in written], order), strict=True):
        if day is None:
            raise row.error(f"{explain_ambiguity(one)}.")
        days.append(day)
    return days


def explain_ambiguity(written: WrittenDate) -> str:
    days = " or ".join(f"{day.day} {day:%B %Y}" for day in sorted(written.meanings))
    return f"'{written.text}' could be {days}; set photos.date_order to mdy, dmy or ymd"


def _certain(written: WrittenDate, camera_date: date | None) -> date | None:
    if len(written.meanings) == 1:
        return written.meanings.pop()
    return camera_date if camera_date in written.meanings else None


def _span_days(days: Iterable[date]) -> int:
    ordinals = [day.toordinal() for day in days]
    return max(ordinals, default=0) - min(ordinals, default=0)


def _share_their_year(year_last: re.Match[str], year_first: re.Match[str]) -> bool:
    return year_last.start(4) == year_first.start() and year_last["mark"] == year_first["mark"]


def _first_numeric(pattern: re.Pattern[str], text: str) -> tuple[re.Match[str], dict[DateOrder, date]] | None:
    for match in pattern.finditer(text):
        parts = match.group(1, 3, 4)
        readings = {}
        for order in ORDERS:
            year, month, day = (parts[order.index(letter)] for letter in "ymd")
            if len(year) > 1 and (reading := _date(int(year), int(month), int(day))):
                readings[order] = reading
        if readings:
            return match, readings
    return None


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year + 2000 if year < 100 else year, month, day)
    except ValueError:
        return None


def _written(match: re.Match[str], readings: dict[DateOrder, date], short_year: bool = False) -> WrittenDate:
    clock = _CLOCK.match(match.string, match.end())
    before, after = match.string[: match.start()], match.string[(clock or match).end() :]
    rest = f"{before.rstrip('-_. ')}_{after.lstrip('-_. ')}".strip("_")
    return WrittenDate(match[0], readings, rest, clock[1] if clock else "", short_year)
