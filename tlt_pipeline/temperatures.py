"""Degrees Celsius and Fahrenheit."""

import re
from typing import Any


def to_celsius(degrees: Any, unit: str) -> Any:
    """`unit` is c or f."""
    return (degrees - 32) / 1.8 if unit == "f" else degrees


def to_fahrenheit(celsius: Any) -> Any:
    return celsius * 1.8 + 32


def parse_celsius(text: str) -> float:
    """From such as '85 °F' or '29.5C'."""
    if not (match := re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?) ?[°º]? ?([cf])", text.strip().lower())):
        raise ValueError('give its unit too, as in "85 F" or "29.5 C"')
    return to_celsius(float(match[1].replace(",", ".")), match[2])
