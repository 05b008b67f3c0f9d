"""Asset checks. They warn and never block: a bad photo does not fail its season."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import dagster as dg
import pandas as pd

from tlt_pipeline.defs.partitions import seasons
from tlt_pipeline.detector.scores import faults
from tlt_pipeline.season import Season
from tlt_pipeline.wording import some_of


@dataclass(frozen=True)
class Check:
    stage: str
    table: str
    name: str
    description: str
    offenders: Callable[[pd.DataFrame], pd.Series]


def _no_better_than_baseline(metrics: pd.DataFrame) -> pd.Series:
    poor = metrics[(metrics["metric"] == "mae_days") & (metrics["value"] >= metrics["baseline"])]
    return poor["scale"] + " scale, split by " + poor["split"]


CHECKS = [
    Check(
        "photos",
        "photos",
        "none_rejected",
        "Every photo decodes, and has a plot and a date.",
        lambda table: table.loc[table["status"] == "rejected", "path"],
    ),
    Check(
        "calibration",
        "calibration",
        "cards_fit",
        "Every card that was photographed can be trusted.",
        lambda table: table.loc[table["reason"].notna(), "path"],
    ),
    Check(
        "calibration",
        "calibration",
        "all_calibrated",
        "Every photo has a card of its camera and session.",
        lambda table: table.loc[table["status"] == "none", "path"],
    ),
    Check(
        "alignment",
        "alignment",
        "all_aligned",
        "Every plot photo has a verified alignment.",
        lambda table: table.loc[table["status"] == "failed", "path"],
    ),
    Check(
        "berries",
        "unused_clicks",
        "clicks_usable",
        "Every click lies in a photo of the season.",
        lambda table: table["file"] + ", " + table["place"],
    ),
    Check(
        "berry_detector",
        "detector_scores",
        "finds_every_colour",
        "Where a detector is scored, it finds held-out clicks well, red ones no better than the others.",
        lambda table: pd.Series(faults(table) if len(table) else [], dtype=str),
    ),
    Check(
        "ripeness",
        "risk",
        "on_course",
        "No plot ripens far from its variety's other plots.",
        lambda table: table.loc[table["off_course"], "plot"],
    ),
    Check(
        "trajectories",
        "leads",
        "grows_on_course",
        "No plot grows far ahead of its variety or behind it, or looks unlike it.",
        lambda table: table.loc[table["off_course"], "plot"],
    ),
    Check(
        "encoder",
        "metrics",
        "tells_time",
        "The encoder dates held-out crops better than a constant guess does.",
        _no_better_than_baseline,
    ),
]


def check_specs(stage: str) -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return [
            dg.AssetCheckSpec(check.name, asset=stage, description=check.description, partitions_def=seasons)
            for check in CHECKS
            if check.stage == stage
        ]


def check_results(season: Season, stage: str) -> list[dg.AssetCheckResult]:
    results = []
    for check in (check for check in CHECKS if check.stage == stage):
        offenders = check.offenders(season.table(stage, check.table))
        results.append(
            dg.AssetCheckResult(
                check_name=check.name,
                passed=offenders.empty,
                severity=dg.AssetCheckSeverity.WARN,
                metadata={"count": len(offenders), "first": some_of(offenders, most=10)},
            )
        )
    return results
