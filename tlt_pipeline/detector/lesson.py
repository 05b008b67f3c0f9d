"""A piece of a clicked photo, as the detector learns from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tlt_pipeline.imaging.types import Floats, Mask, Pixels

BERRY_RADIUS_PX = 8
"""Photos are zoomed until the usual berry has this radius."""
MOST_ZOOM = 2
BODY, SKIN, UNSURE = range(3)
BLOCK_PX = 96
HELD_OUT_SHARE, LEAST_HELD_OUT, MOST_HELD_OUT = 0.2, 12, 300


@dataclass(frozen=True)
class Lesson:
    """At the network's scale. Points are (x, y)."""

    pixels: Pixels
    layers: Pixels
    """(height, width, 3), from 0 to 255: the berries' BODY with its notches filled, the SKIN that shows, and
    the UNSURE surroundings of clicks that have no mask."""
    complete: Mask
    """Ground on which every berry is clicked. Nothing else is background."""
    centres: Floats
    radii_px: Floats
    masked: Mask
    """Which clicks have a mask from SAM 2. The others have the usual radius."""
    classes: Floats
    """Each click's albedo class."""
    is_tile: bool = False
    """It is all of a small photo with no area marked, which the user may have clicked from edge to edge."""

    def covers(self, points: Floats) -> Mask:
        """Which of the (n, 2) points lie on its complete ground."""
        x, y = np.clip(points.round().astype(int), 0, np.array(self.complete.shape[::-1]) - 1).T
        return self.complete[y, x]


def hold_out(lessons: Sequence[Lesson], seed: int) -> tuple[list[Lesson], list[Lesson]]:
    """The lessons without some square blocks of their ground, and with nothing else."""
    blocks, clicks = [], []
    for index, lesson in enumerate(lessons):
        places = lesson.centres[lesson.covers(lesson.centres)].round() // BLOCK_PX
        for place in np.unique(np.argwhere(lesson.complete[::4, ::4]) * 4 // BLOCK_PX, axis=0):
            blocks.append((index, *place * BLOCK_PX))
            clicks.append((places[:, ::-1] == place).all(axis=1).sum())
    order = np.random.default_rng(seed).permutation(len(blocks))
    wanted = np.clip(HELD_OUT_SHARE * sum(clicks), LEAST_HELD_OUT, MOST_HELD_OUT)
    running = np.cumsum(np.array(clicks)[order])
    held = [np.zeros_like(lesson.complete) for lesson in lessons]
    # Clicks that crowd into one block must not all be held out.
    for block in order[(running - np.array(clicks)[order] < wanted) & (running <= 0.6 * sum(clicks))]:
        index, top, left = blocks[block]
        held[index][top : top + BLOCK_PX, left : left + BLOCK_PX] = True
    pairs = list(zip(lessons, held, strict=True))
    return (
        [replace(lesson, complete=lesson.complete & ~part) for lesson, part in pairs],
        [replace(lesson, complete=lesson.complete & part) for lesson, part in pairs if part.any()],
    )
