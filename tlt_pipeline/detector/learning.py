"""From lessons to a finished detector, with its scores on clicks that it had not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tlt_pipeline.detector.finder import Finder
from tlt_pipeline.detector.found import SURE_SCORE, THRESHOLDS
from tlt_pipeline.detector.lesson import Lesson, hold_out
from tlt_pipeline.detector.scores import score
from tlt_pipeline.detector.training import Recipe, train, untrained
from tlt_pipeline.models.runtime import Runtime
from tlt_pipeline.parallel import progress
from tlt_pipeline.sampling import spread

SCOUT_STEPS = 120
MOST_STRAYS_PER_CLICK = 0.25
FINAL_STEPS_SHARE = 0.25
MOST_BALANCING_LESSONS = 50


def learn(
    encoder: Path | None, runtime: Runtime, lessons: Sequence[Lesson], recipe: Recipe
) -> tuple[Finder, pd.DataFrame]:
    scout_steps = min(SCOUT_STEPS, recipe.steps) if any(lesson.is_tile for lesson in lessons) else 0
    final_steps = round(FINAL_STEPS_SHARE * recipe.steps)
    with progress("detector", scout_steps + recipe.steps, "steps") as bar:
        if scout_steps:
            # It is thrown away, since it has seen the clicks that will be held out.
            scout = Finder(untrained(encoder, runtime, recipe.seed), runtime)
            train(scout.network, runtime, lessons, replace(recipe, steps=scout_steps), bar.update)
            scout = balanced(scout, lessons)
            lessons = [widened(scout, lesson) if lesson.is_tile else lesson for lesson in lessons]
        studied, held_out = hold_out(lessons, recipe.seed)
        finder = Finder(untrained(encoder, runtime, recipe.seed), runtime)
        train(finder.network, runtime, studied, replace(recipe, steps=recipe.steps - final_steps), bar.update)
        scores = score(balanced(finder, studied).find, held_out)
        # Clicks are dear, so once the held-out ones have scored it, it learns from them too.
        gently = replace(
            recipe, steps=final_steps, seed=recipe.seed + 1, learning_rate=recipe.learning_rate / 4
        )
        train(finder.network, runtime, lessons, gently, bar.update)
    return balanced(finder, lessons), scores


def widened(scout: Finder, tile: Lesson) -> Lesson:
    """A tile is complete from edge to edge if few berries turn up away from its clicks."""
    found = scout.find(tile.pixels)
    sure = found.scores >= min(SURE_SCORE, scout.least_score + 0.1)
    covered = tile.covers(found.centres)
    # Measured against what it finds among the clicks, so that a timid scout widens nothing.
    if (sure & ~covered).sum() >= MOST_STRAYS_PER_CLICK * (sure & covered).sum():
        return tile
    return replace(tile, complete=np.ones_like(tile.complete))


def balanced(finder: Finder, lessons: Sequence[Lesson]) -> Finder:
    """With the threshold at which it finds as many berries on complete ground as are clicked there."""
    finder, scores, clicks = replace(finder, least_score=THRESHOLDS[0]), [], 0
    for lesson in spread(lessons, MOST_BALANCING_LESSONS):
        found = finder.find(lesson.pixels)
        scores += found.scores[lesson.covers(found.centres)].tolist()
        clicks += int(lesson.covers(lesson.centres).sum())
    surplus = sorted(scores, reverse=True)[clicks:]
    return replace(finder, least_score=float(np.clip(max(surplus, default=0), *THRESHOLDS).round(3)))
