"""How well a detector finds clicked berries, and whether that is good enough."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy

from tlt_pipeline.berries.albedo import FIRST_RED_CLASS
from tlt_pipeline.detector.found import Found, pair_up
from tlt_pipeline.detector.lesson import BERRY_RADIUS_PX, Lesson
from tlt_pipeline.imaging.types import Pixels
from tlt_pipeline.ripeness.interval import share_interval
from tlt_pipeline.schemas import make_table, rows_of

USABLE_F1, GOOD_F1 = 0.45, 0.7
RECALL_GAP, SIGNIFICANCE = 0.1, 0.05
LEAST_CLICKS_OF_A_COLOUR = 5


def score(find: Callable[[Pixels], Found], lessons: Sequence[Lesson]) -> pd.DataFrame:
    """A row for all the clicks on the lessons' complete ground, then one for each albedo class."""
    hits, classes, true = [], [], []
    for lesson in lessons:
        points = find(lesson.pixels).centres
        radii = np.maximum(lesson.radii_px, 0.7 * BERRY_RADIUS_PX)
        detected, clicked = pair_up(points, lesson.centres, radii)
        # A pair lies where its click does, so that the ground's edge does not part it.
        points[detected] = lesson.centres[clicked]
        true += np.isin(np.flatnonzero(lesson.covers(points)), detected).tolist()
        counted = np.flatnonzero(lesson.covers(lesson.centres))
        hits += np.isin(counted, clicked).tolist()
        classes += lesson.classes[counted].tolist()
    rows = [_recall(hits) | {"detections": len(true), "precision": np.mean(true) if true else None}]
    for number in range(1, 6):
        of_class = [hit for hit, own in zip(hits, classes, strict=True) if own == number]
        rows.append(_recall(of_class) | {"albedo_class": number})
    return make_table("detector_scores", rows)


def f1(scores: pd.DataFrame) -> float:
    overall = rows_of(scores)[0]
    return 2 * overall.found / max(1, overall.clicks + overall.detections)


def in_words(scores: pd.DataFrame) -> str:
    overall = rows_of(scores)[0]
    return (
        f"finds {overall.found} of {overall.clicks} clicked berries that it has not learned from, "
        f"and {overall.detections - overall.found} that are not clicked"
    )


def colour_warnings(scores: pd.DataFrame) -> Iterator[str]:
    """Finding red berries more often than the others, or less often, shifts the red share."""
    is_red = scores["albedo_class"][1:] >= FIRST_RED_CLASS
    found, clicks = scores[1:].groupby(is_red)[["found", "clicks"]].sum().to_numpy(int).T
    if clicks.min() < LEAST_CLICKS_OF_A_COLOUR:
        return
    unripe, red = found / clicks
    if abs(red - unripe) > RECALL_GAP and scipy.stats.fisher_exact([found, clicks - found])[1] < SIGNIFICANCE:
        yield (
            f"The detector finds {red:.0%} of red berries and {unripe:.0%} of the others, so the red share "
            f"is too {'high' if red > unripe else 'low'}. Click more ground with "
            f"{'green' if red > unripe else 'red'} berries."
        )


def _recall(hits: Sequence[bool]) -> dict[str, Any]:
    row: dict[str, Any] = {"clicks": len(hits), "found": sum(hits)}
    if hits:
        low, high = share_interval(np.array([sum(hits)]), np.array([len(hits)]))
        row |= {"recall": np.mean(hits), "recall_low": low, "recall_high": high}
    return row
