"""How well a detector finds clicked berries, and whether that is good enough."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.berries.albedo import FIRST_RED_CLASS
from tlt_pipeline.detector.found import SURE_SCORE, Found, pair_up
from tlt_pipeline.detector.lesson import BERRY_RADIUS_PX, Lesson
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.ripeness.interval import share_interval
from tlt_pipeline.schemas import make_table, rows_of

USABLE_F1, GOOD_F1 = 0.45, 0.7
RECALL_GAP, SIGNIFICANT_Z = 0.1, 1.96
LEAST_CLICKS_OF_A_COLOUR = 5


def score(find: Callable[[Pixels], Found], lessons: Sequence[Lesson]) -> pd.DataFrame:
    """A row for all the clicks on the lessons' complete ground, then one for each albedo class."""
    clicks, true = [np.zeros((0, 2))], []
    for lesson in lessons:
        found = find(lesson.pixels)
        points, scores = found.centres, np.zeros(len(lesson.centres))
        detected, clicked = pair_up(
            points, lesson.centres, np.maximum(lesson.radii_px, 0.7 * BERRY_RADIUS_PX)
        )
        # A pair lies where its click does, so that the ground's edge does not part it.
        points[detected], scores[clicked] = lesson.centres[clicked], found.scores[detected]
        true += np.isin(np.flatnonzero(lesson.covers(points)), detected).tolist()
        clicks.append(np.column_stack([scores, lesson.classes])[lesson.covers(lesson.centres)])
    scores, classes = np.vstack(clicks).T
    rows = [_recall(scores) | {"detections": len(true), "precision": np.mean(true) if true else None}]
    rows += [_recall(scores[classes == number]) | {"albedo_class": number} for number in range(1, 6)]
    return make_table("detector_scores", rows)


def f1(scores: pd.DataFrame) -> float:
    overall = rows_of(scores)[0]
    return 2 * overall.found / max(1, overall.clicks + overall.detections)


def in_words(scores: pd.DataFrame) -> str:
    overall = rows_of(scores)[0]
    return (
        f"finds {overall.found} of {overall.clicks} clicked berries that it has not learned from, "
        f"and {overall.detections - overall.found} more where there is no click"
    )


def faults(scores: pd.DataFrame) -> list[str]:
    return [f"It {in_words(scores)}."] * (f1(scores) < GOOD_F1) + list(colour_warnings(scores))


def colour_warnings(scores: pd.DataFrame) -> Iterator[str]:
    """Finding red berries more often than the others, or less often, shifts the red share."""
    is_red = scores["albedo_class"][1:] >= FIRST_RED_CLASS
    found, clicks = scores[1:].groupby(is_red)[["sure", "clicks"]].sum().to_numpy(int).T
    if clicks.min() < LEAST_CLICKS_OF_A_COLOUR:
        return
    unripe, red = found / clicks
    pooled = found.sum() / clicks.sum()
    by_chance = SIGNIFICANT_Z * np.sqrt(pooled * (1 - pooled) * (1 / clicks).sum())
    if abs(red - unripe) > max(RECALL_GAP, by_chance):
        yield (
            f"The detector is sure of {red:.0%} of red berries and {unripe:.0%} of the others, so the red "
            f"share is too {'high' if red > unripe else 'low'}. Click more ground with "
            f"{'green' if red > unripe else 'red'} berries."
        )


def _recall(scores: Floats) -> dict[str, Any]:
    """From each click's score, which is 0 where it is missed."""
    found = int((scores > 0).sum())
    row: dict[str, Any] = {"clicks": len(scores), "found": found, "sure": int((scores >= SURE_SCORE).sum())}
    if len(scores):
        low, high = share_interval(np.array([found]), np.array([len(scores)]))
        row |= {"recall": found / len(scores), "recall_low": low, "recall_high": high}
    return row
