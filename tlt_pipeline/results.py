"""Publish a season's results, which are replaced as a set: the report, run.json, tables and models."""

import json
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from tlt_pipeline.errors import InputError
from tlt_pipeline.folder_swap import exchange
from tlt_pipeline.graph import leading_to
from tlt_pipeline.schemas import TABLE_NAMES, make_table, published_columns
from tlt_pipeline.season import Season, Summary
from tlt_pipeline.settings import MODEL_SUFFIXES
from tlt_pipeline.store import write_atomically
from tlt_pipeline.user_files import FORMULA, GUARDED_FORMULA

FORMAT = 1
REPORT = "report.html"
DETECTOR = "berry_detector.safetensors"
GROWTH_MODEL = "growth_model.zip"
PAPER_TABLES = "paper_tables.html"
WORKBOOK, BREEDBASE = "traits.xlsx", "breedbase.csv"
COMPARISON = "seasons.html"
LAST_FULL_RUN = "last-full-run"
LIBRARIES = (
    *("tlt-pipeline", "dagster", "torch", "timm", "transformers", "kornia", "opencv-python-headless"),
    *("colour-science", "scikit-learn", "umap-learn"),
)
MOST_WARNINGS_PRINTED = 6
_OURS = {
    REPORT,
    DETECTOR,
    GROWTH_MODEL,
    WORKBOOK,
    BREEDBASE,
    "run.json",
    *(f"tables/{name}.csv" for name in TABLE_NAMES),
}


def publish(season: Season) -> None:
    """Publish every stage that is up to date."""
    stages = season.current_stages()
    target = season.results_dir
    new, old = (target.with_name(f".{target.name}.{age}") for age in ("new", "old"))
    _finish_swap(target, old)
    shutil.rmtree(new, ignore_errors=True)
    (new / "tables").mkdir(parents=True)
    for stage, summary in stages.items():
        for name in summary.rows:
            table = spreadsheet_safe(published_columns(season.table(stage, name)))
            table.to_csv(
                new / "tables" / f"{name}.csv", index=False, float_format="%.10g", lineterminator="\n"
            )
    (new / "run.json").write_bytes(_run_json(season, stages))
    if key := "berry_detector" in stages and stages["berry_detector"].facts.get("detector"):
        (new / DETECTOR).write_bytes(season.store.read(key, "weights")["weights"])
    if key := "trajectories" in stages and stages["trajectories"].facts.get("model"):
        shutil.copyfile(season.store.path(key), new / GROWTH_MODEL)
    if "traits" in stages:
        for name, data in season.store.read(
            stages["traits"].facts["keys"]["traits"], WORKBOOK, BREEDBASE
        ).items():
            (new / name).write_bytes(data)
    if "report" in stages:
        (new / REPORT).write_bytes(
            season.store.read(stages["report"].facts["keys"]["report"], "html")["html"]
        )
    elif full := next((f for f in (target, target / LAST_FULL_RUN) if (f / REPORT).exists()), None):
        # A run that stops early must not cost the user their last report.
        (new / LAST_FULL_RUN / "tables").mkdir(parents=True)
        for name in _OURS:
            if (full / name).exists():
                shutil.copy2(full / name, new / LAST_FULL_RUN / name)
    if target.exists():
        new.rename(old)
        if exchange(old, target):
            return _finish_swap(target, old)
        old.rename(new)
        target.rename(old)
    new.rename(target)
    _finish_swap(target, old)


def note_idle_run(season: Season) -> None:
    """After a run with nothing to do, only run.json is new."""
    write_atomically(season.results_dir / "run.json", _run_json(season, season.current_stages()))


def own_results() -> set[str]:
    """Those that stay as they are until something is computed."""
    return _OURS - {"run.json"}


def named_seasons(season: Season) -> list[str]:
    """Those whose models this one names."""
    return sorted(
        {
            name
            for setting, name, _ in _named(season)
            if name and name != season.name and not name.lower().endswith(MODEL_SUFFIXES[setting])
        }
    )


def named_files(season: Season) -> list[Path]:
    return [file for named in _named(season) if (file := named_result(season, *named))]


def _named(season: Season) -> list[tuple[str, str | None, str]]:
    settings = season.settings
    return [
        ("detector.model", settings.detector.model, DETECTOR),
        ("training.model", settings.training.model, GROWTH_MODEL),
    ]


def named_result(season: Season, setting: str, name: str | None, result: str) -> Path | None:
    """The file that a setting names: by its path, or as another season's `result`.

    A season that names itself learns as usual.
    """
    if name is None or name == season.name:
        return None
    if name.lower().endswith(MODEL_SUFFIXES[setting]):
        if not Path(name).is_file():
            raise InputError(f"{setting} is {name}, but there is no such file. Correct its path.")
        return Path(name)
    results = season.results_dir.parent / name
    for file in (results / result, results / LAST_FULL_RUN / result):
        if file.is_file():
            return file
    raise InputError(
        f"{setting} is '{name}', but {results} holds no {result}. "
        "Run that season first, or give the file's path."
    )


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    texts = {str(name): column for name, column in table.items() if column.dtype == "str"}
    return table.assign(
        **{name: column.str.replace(FORMULA, r"'\1", regex=True) for name, column in texts.items()}
    )


def read_published(folder: Path, name: str) -> pd.DataFrame:
    """A table of these results, whichever version wrote it. It is empty if that one had no such table."""
    table, file = published_columns(make_table(name)), folder / "tables" / f"{name}.csv"
    if not file.exists():
        return table
    texts: dict[Any, Any] = dict.fromkeys(table.select_dtypes("str"), "str")
    table = pd.read_csv(file, dtype=texts, keep_default_na=False, na_values=[""])
    return make_table(name, table.replace(dict.fromkeys(texts, GUARDED_FORMULA), r"\1", regex=True))


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def closing_lines(season: Season, until: str) -> list[str]:
    """What `tlt run` ends with: warnings, findings, and where to look."""
    stages = [season.current_stages()[stage] for stage in leading_to(until)]
    warnings = [f"Warning: {warning}" for summary in stages for warning in summary.warnings]
    if until != "report":
        return [*warnings, f"Tables: {season.results_dir / 'tables'}"]
    if (more := len(warnings) - MOST_WARNINGS_PRINTED) > 0:
        warnings[MOST_WARNINGS_PRINTED:] = [f"Warning: the report lists {more} more."]
    return [*warnings, *stages[-1].facts["findings"], f"Report: {season.results_dir / REPORT}"]


def _finish_swap(target: Path, old: Path) -> None:
    """Move what the user had saved among the old results into the new. Also mends a swap that was cut off."""
    if not old.exists():
        return
    if not target.exists():
        old.rename(target)
        return
    for file in sorted(old.rglob("*")):
        name = file.relative_to(old).as_posix()
        if (file.is_symlink() or not file.is_dir()) and name.removeprefix(f"{LAST_FULL_RUN}/") not in _OURS:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            file.rename(target / name)
    shutil.rmtree(old)


def _run_json(season: Season, stages: Mapping[str, Summary]) -> bytes:
    return json.dumps(_describe_run(season, stages), indent=2).encode()


def _describe_run(season: Season, stages: Mapping[str, Summary]) -> dict[str, Any]:
    def counts(summary: Summary) -> dict[str, float]:
        summary = summary if summary.run_id == season.run_id else summary.as_reused()
        return {"computed": summary.computed, "reused": summary.reused, "seconds": summary.seconds}

    return {
        "format": FORMAT,
        "season": season.name,
        "folder": str(season.folder),
        "run_id": season.run_id,
        "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": library_versions(),
        "settings": season.settings.model_dump(mode="json"),
        "models": {name: revision for s in stages.values() for name, revision in s.models.items()},
        "stages": {stage: counts(summary) for stage, summary in stages.items()},
        "warnings": [warning for summary in stages.values() for warning in summary.warnings],
        "notes": [note for summary in stages.values() for note in summary.notes],
    }
