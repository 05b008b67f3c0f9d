"""Train and score what each table tries, with both recipes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from tlt_pipeline.encoder import stage
from tlt_pipeline.encoder.crops import crops_digest, list_crops, load_crops, sample_crops
from tlt_pipeline.encoder.labels import Labels
from tlt_pipeline.encoder.recipes import RECIPES
from tlt_pipeline.encoder.splits import splits, to_withhold
from tlt_pipeline.paper_tables.published import TABLES, Table
from tlt_pipeline.season import Season
from tlt_pipeline.store import digest

VERSION = 1
MAIN_METRICS = ("mae_days", "accuracy", "agreement")

Row = dict[str, Any]


class SkippedError(Exception):
    """The season is too small for a table, for this reason."""


def score_tables(
    season: Season, scale: str, photos: pd.DataFrame, withheld: Sequence[list[str]]
) -> list[Row]:
    """From one backbone's table of features. A table that is skipped has one row, with a `reason`."""
    seed, tables = season.settings.training.seed, [table for table in TABLES if table.scale == scale]
    if not stage.is_enough(photos):
        return [{"table": table.number, "reason": f"it needs {stage.NEEDS[scale]}"} for table in tables]
    recipes = [asdict(recipe) for recipe in RECIPES.values()]
    key = digest(
        "paper tables", VERSION, stage.VERSION, recipes, seed, withheld, crops_digest(season, scale, photos)
    )
    if not season.store.has(key):
        crops = sample_crops(list_crops(season, scale, photos), stage.MOST_CROPS, seed)
        features, rows = load_crops(season, crops), []
        for table in tables:
            try:
                rows += [
                    row | {"table": table.number} for row in _score(table, crops, features, withheld, seed)
                ]
            except SkippedError as skipped:
                rows.append({"table": table.number, "reason": str(skipped)})
        season.store.put(key, {"rows": rows})
    return season.store.read(key)["rows"]


def _score(
    table: Table, crops: pd.DataFrame, features: Any, withheld: Sequence[list[str]], seed: int
) -> Iterator[Row]:
    from tlt_pipeline.encoder.trial import Trial

    heads = list(Labels.of(crops, table.heads).values)
    # Table 5 is the only one of its scale, so it does without the heads that it cannot have.
    if table.scale == "patch" and (missing := [head for head in table.heads if head not in heads]):
        raise SkippedError(f"it needs more than one {' and '.join(missing)}, named in plots.csv.")
    for about, tests in _tests(table, crops, withheld):
        for name in ("paper", "tuned"):
            trial = Trial(table.scale, crops, features, RECIPES[name], seed)
            if table.heads == ("variety",):
                rows = [trial.agreement(tests[0])]
            else:
                rows = list(trial.score(trial.train(heads, {"test": tests})["test"], tests))
            yield from (row | about | {"recipe": name} for row in rows)


def _tests(table: Table, crops: pd.DataFrame, withheld: Sequence[list[str]]) -> list[tuple[Row, list[Any]]]:
    if table.split != "variety":
        possible = splits(crops)
        # A photo that is one patch has no sides.
        if split := next((name for name in (table.split, "date") if name in possible), None):
            return [({"split": split, "withheld": []}, possible[split])]
        raise SkippedError("it needs more patches in a photo, more tracks, or more dates.")
    groups = (
        withheld
        or [group for number in (2, 3) if (group := to_withhold(crops, number))]
        or [to_withhold(crops, 1)]
    )
    tests = [(group, crops["variety"].isin(group).to_numpy()) for group in groups]
    least = 2 if table.heads == ("variety",) else 1
    usable = [
        ({"split": "variety", "withheld": group}, [test])
        for group, test in tests
        if min(crops.loc[part, "variety"].nunique() for part in (test, ~test)) >= least
        if crops.loc[~test, "date"].nunique() > 1
    ]
    if not usable:
        raise SkippedError(
            "it needs two varieties to withhold, and two more to learn from."
            if least == 2
            else "it needs three varieties."
        )
    return usable
