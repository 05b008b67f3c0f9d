"""A click as its file gives it."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Literal

from tlt_pipeline.imaging.types import Size
from tlt_pipeline.names.spelling import words

Meaning = Literal["berry", "background", "hidden", "complete", "removed"]
REMOVED = "removed"

_BACKGROUND = {"background", "bg", "negative", "neg", "not", "non", "leaf", "leaves"}
_HIDDEN = {"hidden", "covered"}
_COMPLETE = {("complete",), ("completed",)}
_ROTTEN = {"rotten", "rot", "rotted"}


def says_complete(label: str) -> bool:
    return words(label) in _COMPLETE


@dataclass(frozen=True)
class Click:
    file: str
    """From the season's folder."""
    place: str
    """Where in the file, such as "row 5"."""
    photo: str
    point: tuple[float, float] | None
    """None for a mark on a whole track, such as hidden or rotten."""
    track: str | None = None
    label: str = ""
    marked_rotten: bool = False
    rotten_from: date | None = None
    seen_size: Size | None = None
    """The photo's size in the tool that made the click."""
    far_corner: tuple[float, float] | None = None
    """With `point`, a rectangle that is clicked completely. Without either, the whole photo is."""

    @property
    def meaning(self) -> Meaning:
        if says_complete(self.label) and (self.far_corner or not self.point):
            return "complete"
        said = set(words(self.label))
        if said == {REMOVED}:
            return "removed"
        # SAM's convention: 0 is background, 1 is the object.
        if said == {"0"} or (said & _BACKGROUND and not said & _ROTTEN):
            return "background"
        return "hidden" if said & _HIDDEN else "berry"

    def cancels(self, other: "Click") -> bool:
        """A removal holds for the clicks of other files that have its photo, track and pixel."""
        if self.file == other.file or (self.photo, self.track) != (other.photo, other.track):
            return False
        return (
            math.dist(self.point, other.point) <= 1
            if self.point and other.point
            else self.point == other.point
        )

    @property
    def rotten(self) -> bool:
        """Whether the berry is rotten from this photo's date on."""
        said = set(words(self.label))
        return self.marked_rotten or bool(said & _ROTTEN and not said & {"not", "non", "no"})
