"""Scores on held-out crops, each beside what a constant answer gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tlt_pipeline.encoder.labels import UNKNOWN, Labels
from tlt_pipeline.imaging.types import Floats

ALONE = "_alone"
"""Ends the name of a metric in which each patch is answered without the rest of its photo."""


@dataclass(frozen=True)
class Fold:
    learnt: Labels
    true: Labels
    predicted: Labels


def score_folds(folds: Sequence[Fold]) -> Iterator[dict[str, Any]]:
    """Pooled over the folds. A class that a fold could not learn is not scored in it."""
    for head in folds[0].true.values:
        true, *answers = np.hstack([_scorable(fold, head) for fold in folds])
        if head == "time":
            errors = abs(np.array(answers) - true)
            yield metric_row(head, "mae_days", errors.mean(axis=1), true)
            yield metric_row(head, "error_sd_days", errors.std(axis=1), true)
        elif len(set(true)) > 1:
            right = np.array(answers) == true
            recalls = np.array([right[:, true == value].mean(axis=1) for value in np.unique(true)])
            yield metric_row(head, "accuracy", right.mean(axis=1), true)
            yield metric_row(head, "balanced_accuracy", recalls.mean(axis=0), true)
            if head == "rot":
                yield metric_row(head, "recall", recalls[1], true)


def metric_row(head: str, metric: str, values: Any, true: Floats) -> dict[str, Any]:
    value, baseline = (round(float(value), 4) for value in values)
    return {"head": head, "metric": metric, "value": value, "baseline": baseline, "crops": len(true)}


def _scorable(fold: Fold, head: str) -> Floats:
    """(3, n): the truth, the prediction, and the middle date or the commonest class in training."""
    learnt, true, predicted = (labels.values[head] for labels in (fold.learnt, fold.true, fold.predicted))
    if head == "time":
        return np.array([true, predicted, np.full_like(true, np.median(learnt))])
    learnt = learnt[learnt != UNKNOWN]
    commonest = np.full_like(true, np.bincount(learnt, minlength=1).argmax())
    return np.array([true, predicted, commonest])[:, np.isin(true, learnt)]
