"""Put one folder in another's place."""

import ctypes
import os
import sys
from pathlib import Path

_WORKING_DIRECTORY, _EXCHANGE = -100, 2


def exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. False where the system cannot, as on Windows or a network drive."""
    library = None if sys.platform == "win32" else ctypes.CDLL(None)
    one, other = os.fsencode(first), os.fsencode(second)
    if linux := getattr(library, "renameat2", None):
        return bool(linux(_WORKING_DIRECTORY, one, _WORKING_DIRECTORY, other, _EXCHANGE) == 0)
    if macos := getattr(library, "renamex_np", None):
        return bool(macos(one, other, _EXCHANGE) == 0)
    return False
