"""What Dagster's UI shows of a materialization."""

from typing import Any

import dagster as dg
import pandas as pd

from tlt_pipeline.report.previews import preview
from tlt_pipeline.report_server import report_address
from tlt_pipeline.results import REPORT
from tlt_pipeline.season import Season, Summary
from tlt_pipeline.store import digest

_SESSIONS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "photos": (
        "photos",
        "photos",
        {"used": "status == 'ok'", "rejected": "status == 'rejected'", "cards": "shows_card"},
    ),
    "calibration": (
        "calibration",
        "calibration",
        {"calibrated": "status != 'none'", "uncalibrated": "status == 'none'"},
    ),
    "alignment": ("alignment", "alignment", {"aligned": "status == 'ok'", "failed": "status == 'failed'"}),
    "patches": ("patches", "patches", {"patches": "patches", "on the frame": "dropped_frame"}),
    "patch_features": ("patch_features", "patch_features", {"patches": "crops"}),
    "berry_detector": ("photos", "photos", {"drone photos": "(kind == 'drone') & (status == 'ok')"}),
    "berries": (
        "berries",
        "berries",
        {name: f"source == '{name}'" for name in ("click", "tracked", "detected")},
    ),
    "berry_features": ("berry_features", "berry_features", {"berries": "crops"}),
    "encoder": ("patch_features", "patch_features", {"patches": "crops"}),
    "latent_map": (
        "latent_map",
        "map_points",
        {"patches": "scale == 'patch'", "berries": "scale == 'berry'"},
    ),
    "trajectories": ("trajectories", "tracks", {"plots": "scale == 'patch'", "berries": "scale == 'berry'"}),
    "ripeness": ("ripeness", "ripeness", {"berries": "berries", "classed": "classed"}),
}
"""By stage: a stage and one of its tables, and what to add up over each session's rows."""


def describe_stage(season: Season, stage: str, summary: Summary) -> dict[str, Any]:
    metadata: dict[str, Any] = {
        "computed": summary.computed,
        "reused": summary.reused,
        "seconds": summary.seconds,
    }
    # Plain text, since these quote the user's file names.
    for label, lines in (
        ("findings", summary.facts.get("findings")),
        ("warnings", summary.warnings),
        ("notes", summary.notes),
    ):
        if lines:
            metadata[label] = dg.MetadataValue.text("\n".join(lines))
    metadata["open report"] = dg.MetadataValue.url(
        report_address(season.store.root.parent / "dagster", season.name)
    )
    metadata["report"] = dg.MetadataValue.path(season.results_dir / REPORT)
    shown = season.remembered(
        f"{stage}-shown",
        digest(summary.digest),
        lambda: {"picture": preview(season, stage), "sessions": _sessions(season, stage)},
    )
    if shown["picture"]:
        metadata["preview"] = dg.MetadataValue.md(f"![{stage}]({shown['picture']})")
    if rows := shown["sessions"]:
        columns = [dg.TableColumn(name, "string" if name == "session" else "int") for name in rows[0]]
        metadata["sessions"] = dg.MetadataValue.table(
            [dg.TableRecord(row) for row in rows], dg.TableSchema(columns)
        )
    return metadata


def _sessions(season: Season, stage: str) -> list[Any]:
    source, name, sums = _SESSIONS.get(stage, _SESSIONS["photos"])
    table = season.table(source, name)
    if "date" not in table:
        table = table.merge(season.table("photos")[["path", "date"]])
    counts = pd.DataFrame(
        {label: table.eval(expression, engine="python") for label, expression in sums.items()}
    )
    by_date = counts.groupby(table["date"]).sum().astype(int)
    return [
        {"session": str(day), **row}
        for day, row in zip(by_date.index, by_date.to_dict("records"), strict=True)
    ]
