"""Save each edit at once, and take edits back."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tlt_pipeline.errors import InputError
from tlt_pipeline.store import write_atomically

MOST_STEPS = 200
READ_ONLY = "{} is read-only, so edits cannot be saved. Make it writable, or review a copy of the season."


@dataclass(frozen=True)
class Step:
    photo: str
    file: Path
    before: bytes | None
    after: bytes | None


@dataclass
class Journal:
    done: list[Step] = field(default_factory=list)
    undone: list[Step] = field(default_factory=list)

    def save(self, photo: str, file: Path, content: bytes) -> None:
        step = Step(photo, file, _content(file), content)
        _write(file, content)
        self.done, self.undone = [*self.done[-MOST_STEPS:], step], []

    def undo(self) -> str:
        """Returns the photo whose edit it was."""
        return _reverse(self.done, self.undone, "undo")

    def redo(self) -> str:
        return _reverse(self.undone, self.done, "redo")


def is_writable(path: Path) -> bool:
    # An administrator may write anywhere, but whoever took every permission away meant it.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _reverse(source: list[Step], target: list[Step], verb: str) -> str:
    if not source:
        raise InputError(f"There is nothing to {verb}.")
    step = source[-1]
    if _content(step.file) != step.after:
        raise InputError(f"{step.file} has been changed elsewhere since, and to {verb} would lose that.")
    _write(step.file, step.before)
    target.append(Step(step.photo, step.file, step.after, source.pop().before))
    return step.photo


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _write(file: Path, content: bytes | None) -> None:
    file = file.resolve()
    for path in (file, next(folder for folder in file.parents if folder.exists())):
        if path.exists() and not is_writable(path):
            raise InputError(READ_ONLY.format(path))
    if content is None:
        return file.unlink()
    mode = file.stat().st_mode if file.exists() else None
    write_atomically(file, content)
    if mode:
        file.chmod(mode)
