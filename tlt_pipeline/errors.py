"""Errors whose message is written for the user."""

import errno
from pathlib import Path


class PipelineError(Exception):
    """A failure with a known cause. The message is one line, and says what to do."""


class InputError(PipelineError):
    """The input or the call is wrong."""


class StoppedError(Exception):
    """The user has stopped the run, and so wants no other season run either."""


class PhotoError(PipelineError):
    """A photo cannot be decoded. The fault is `lasting` if it lies in the file's bytes."""

    def __init__(self, file: Path, reason: str, lasting: bool = True) -> None:
        super().__init__(file, reason, lasting)
        self.file, self.reason, self.lasting = file, reason, lasting

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}." + ("" if self.lasting else " Run again: finished work is kept.")


NO_GPU_MEMORY = "The GPU has too little free memory. Stop what else uses it, or set device to cpu."
FULL_DISK = "The disk is full. Free some space (`tlt prune` helps), and run again: finished work is kept."


def explain(error: BaseException) -> str:
    """The cause, on one line."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return FULL_DISK
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Run again when that is mended: finished work is kept."
    # By name, since importing torch takes seconds.
    if type(error).__name__ == "OutOfMemoryError":
        return NO_GPU_MEMORY
    return (
        str(error)
        if isinstance(error, PipelineError | StoppedError | OSError)
        else f"{type(error).__name__}: {error}"
    )
