"""When two spellings are one name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

Words = tuple[str, ...]


@lru_cache(maxsize=2**16)
def words(name: str) -> Words:
    """The name without its letter case, separators and leading zeros, which spreadsheets drop."""
    parts = re.split(r"[\s_\-./()]+", unicodedata.normalize("NFC", name).casefold())
    return tuple(part.lstrip("0") or "0" if part.isdigit() else part for part in parts if part)


def natural_order(name: str) -> list[str]:
    """A sort key that puts A2 before A10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())]


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each spelling to the commonest one of the same name."""
    counts = Counter(names)
    usual: dict[Words, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name.islower(), name.isupper(), name)):
        usual.setdefault(words(name), name)
    return {name: usual[words(name)] for name in counts}


def find_spelling(name: str, known: Iterable[str]) -> str | None:
    return next((spelling for spelling in known if words(spelling) == words(name)), None)
