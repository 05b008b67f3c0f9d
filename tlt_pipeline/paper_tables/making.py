"""Gather each backbone's scores, and write them beside the season's report."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tlt_pipeline.errors import InputError
from tlt_pipeline.features import embed_berries, embed_patches, features_keys
from tlt_pipeline.models.weights import BACKBONES, backbones_named, weights_on_disk
from tlt_pipeline.names.spelling import find_spelling
from tlt_pipeline.paper_tables.published import TABLES, Table
from tlt_pipeline.paper_tables.scoring import MAIN_METRICS, Row, score_tables
from tlt_pipeline.report.findings import extent
from tlt_pipeline.report.page import template
from tlt_pipeline.results import PAPER_TABLES, spreadsheet_safe
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.settings import TrainingSettings
from tlt_pipeline.store import write_atomically
from tlt_pipeline.wording import some_of

COLUMNS = [
    "table",
    "backbone",
    "recipe",
    "split",
    "withheld",
    "head",
    "metric",
    "value",
    "baseline",
    "published",
    "crops",
    "reason",
]


def make_paper_tables(season: Season, backbones: Sequence[str], withheld: Sequence[str]) -> Path:
    """Each of `withheld` names varieties to withhold together. Without `backbones`, those that are cached."""
    if not {"patch_features", "berry_features"} <= set(season.current_stages()):
        raise InputError(f"{season.name} has no up-to-date features. Run it first.")
    groups, rows = [_varieties(season, names) for names in withheld], []
    blocks: int | None = None
    for name in backbones_named(backbones) or _cached(season):
        print(f"Tables for {name}", file=sys.stderr)
        own = _with_backbone(season, name)
        blocks = blocks or own.settings.features.kept_blocks
        for scale, embed in (("patch", embed_patches), ("berry", embed_berries)):
            photos = embed(own).tables[f"{scale}_features"]
            rows += [_beside_published(row, name) for row in score_tables(own, scale, photos, groups)]
    table = (
        pd.DataFrame(rows)
        .reindex(columns=COLUMNS)
        .sort_values("table", kind="stable")
        .astype({"crops": "Int64"})
    )
    page = template("paper_tables.html").render(
        season=season, extent=extent(season), blocks=blocks, tables=[_laid_out(one, table) for one in TABLES]
    )
    file = season.results_dir / PAPER_TABLES
    write_atomically(
        file.with_suffix(".csv"), spreadsheet_safe(table).to_csv(index=False, lineterminator="\n").encode()
    )
    write_atomically(file, page.encode())
    return file


def _with_backbone(season: Season, name: str) -> Season:
    changes = {
        "features": season.settings.features.model_copy(update={"backbone": name}),
        "training": TrainingSettings(seed=season.settings.training.seed),
    }
    return replace(season, settings=season.settings.model_copy(update=changes))


def _varieties(season: Season, names: str) -> list[str]:
    known = sorted(set(season.table("photos", "plots")["variety"].dropna()))
    found = {name.strip(): find_spelling(name, known) for name in names.split(",")}
    if unknown := [name for name, variety in found.items() if not variety]:
        raise InputError(
            f"{season.name} has no variety '{unknown[0]}' to withhold. It has {some_of(known, 12) or 'none'}."
        )
    return sorted(set(map(str, found.values())))


def _cached(season: Season) -> list[str]:
    keys, settings = season.table("patch_features")["crops_key"], season.settings
    cached = [
        name
        for name in dict.fromkeys([*BACKBONES, settings.features.backbone])
        if (weights := weights_on_disk(name, settings.models_dir))
        if len(keys)
        and all(
            season.store.path(key).exists()
            for key in features_keys(_with_backbone(season, name), "patch_features", weights, keys)[0]
        )
    ]
    return cached or [settings.features.backbone]


def _beside_published(row: Row, backbone: str) -> Row:
    table, withheld = next(table for table in TABLES if table.number == row["table"]), row.get("withheld", [])
    figures = dict(zip(table.heads, table.published.get((backbone, len(withheld)), ()), strict=False))
    published = round(figures[row["head"]], 4) if figures and row.get("metric") in MAIN_METRICS else None
    return row | {"backbone": backbone, "withheld": ", ".join(withheld), "published": published}


def _laid_out(table: Table, rows: pd.DataFrame) -> dict[str, Any]:
    rows = rows[rows["table"] == table.number]

    def lines() -> Iterator[dict[str, Any]]:
        scored = rows.dropna(subset="value")
        for (backbone, withheld, recipe), line in scored.groupby(
            ["backbone", "withheld", "recipe"], sort=False
        ):
            main = line[line["metric"].isin(MAIN_METRICS)].set_index("head").to_dict("index")
            others = {(row.head, row.metric): row.value for row in rows_of(line)}
            yield {
                "backbone": backbone,
                "withheld": withheld,
                "recipe": recipe,
                "scores": main,
                "others": others,
            }

    return {
        "table": table,
        "lines": list(lines()),
        "reasons": set(rows["reason"].dropna()),
        "splits": set(rows["split"].dropna()),
    }
