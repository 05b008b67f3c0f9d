"""Small pieces of the sentences that users read."""

from collections.abc import Iterable
from datetime import date


def count(number: int, noun: str) -> str:
    plural = (
        f"{noun[:-1]}ies"
        if noun.endswith(("ry", "ty"))
        else f"{noun}es"
        if noun.endswith("ch")
        else f"{noun}s"
    )
    return f"{number:,} {noun if number == 1 else plural}"


def some_of(names: Iterable[object], most: int = 3) -> str:
    listed = [str(name) for name in names]
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def day_text(day: date) -> str:
    return f"{short_day(day)} {day.year}"


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"


def size_text(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"
