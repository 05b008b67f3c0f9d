"""A season as the stages see it: its folder, its settings, the store, and what earlier stages found."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tlt_pipeline.cluster import map_on_cluster
from tlt_pipeline.errors import PipelineError
from tlt_pipeline.graph import UPSTREAM
from tlt_pipeline.models.loaded import unload
from tlt_pipeline.parallel import map_ahead, progress
from tlt_pipeline.schemas import conform
from tlt_pipeline.settings import Settings
from tlt_pipeline.store import Record, Store, digest, read_record, table_digest, write_record

MANIFEST_VERSION = 3
"""Raise it when a table gains a column: older outcomes are then remade from the store."""


@dataclass
class Outcome:
    """What a stage hands on. Counts are in its own items: photos, patches, berries, or 1 for a fit."""

    computed: int = 0
    reused: int = 0
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    models: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Summary:
    """The manifest's entry for one stage."""

    computed: int
    reused: int
    seconds: float
    notes: list[str]
    warnings: list[str]
    models: dict[str, str]
    facts: dict[str, Any]
    rows: dict[str, int]
    digest: str
    upstream_digests: list[str]
    run_id: str

    def as_reused(self) -> "Summary":
        return replace(self, computed=0, reused=self.computed + self.reused, seconds=0)


@dataclass(frozen=True)
class Season:
    name: str
    folder: Path
    settings: Settings
    store: Store
    manifest_dir: Path
    results_dir: Path
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def run(self, stage: str, function: Callable[["Season"], Outcome]) -> Summary:
        """Run one stage, and record its outcome in the manifest."""
        current = self.current_stages()
        for parent in UPSTREAM[stage]:
            if parent not in current:
                raise PipelineError(f"{stage} needs an up-to-date {parent}. Materialize all assets.")
        started = time.perf_counter()
        self.store.touched.clear()
        try:
            outcome = function(self)
        finally:
            unload()
        # A stage that computes nothing does not ask for the entries behind its stored result.
        earlier = set() if outcome.computed else _keys_of(self._manifest(stage))
        keys = sorted(key for key in self.store.touched | earlier if self.store.path(key).exists())
        tables = {name: conform(name, table) for name, table in outcome.tables.items()}
        upstream = [current[parent].digest for parent in UPSTREAM[stage]]
        said = (outcome.notes, outcome.warnings, outcome.models, outcome.facts)
        summary = Summary(
            int(outcome.computed),
            int(outcome.reused),
            round(time.perf_counter() - started, 3),
            *said,
            rows={name: len(table) for name, table in tables.items()},
            digest=digest(upstream, said, {name: table_digest(table) for name, table in tables.items()}),
            upstream_digests=upstream,
            run_id=self.run_id,
        )
        write_record(
            self._manifest(stage),
            {"summary": asdict(summary), "version": MANIFEST_VERSION, "keys": keys, **tables},
        )
        return summary

    def current_stages(self) -> dict[str, Summary]:
        """The stages whose outcome rests on the latest outcome of every stage before them."""
        current: dict[str, Summary] = {}
        for stage, parents in UPSTREAM.items():
            record = read_record(self._manifest(stage), "summary", "version") or {}
            if record.get("version") == MANIFEST_VERSION and all(parent in current for parent in parents):
                summary = Summary(**record["summary"])
                if summary.upstream_digests == [current[parent].digest for parent in parents]:
                    current[stage] = summary
        return current

    def table(self, stage: str, name: str | None = None) -> pd.DataFrame:
        """A table of a stage that has run; by default the one named after the stage."""
        name = name or stage
        record = read_record(self._manifest(stage), name)
        if not record:
            raise PipelineError(f"{self._manifest(stage)} is damaged. Run the whole season to remake it.")
        return record[name]

    def map[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        gpu: bool = False,
        locally: Any = map_ahead,
    ) -> Iterator[Result]:
        """Per-photo work: on the scheduler's workers if one is named, and else by `locally`."""
        if self.settings.scheduler and items:
            return map_on_cluster(self, function, items, gpu)
        return locally(function, items)

    def fill[Item](
        self, label: str, items: Mapping[str, Item], compute: Callable[[Item], Record], **where: Any
    ) -> set[str]:
        """Compute, as `map` does, each item whose key is not in the store. Returns the keys computed."""
        missing = {key: item for key, item in items.items() if not self.store.has(key)}
        with progress(label, len(missing), "photos") as bar:
            for _ in self.map(partial(_put, self.store, compute), list(missing.items()), **where):
                bar.update()
        return set(missing)

    def remembered(self, name: str, key: str, make: Callable[[], Record]) -> Record:
        """A small record beside the manifest, which is made anew when its key changes."""
        record = read_record(self._manifest(name))
        if not record or record.get("key") != key:
            write_record(self._manifest(name), record := make() | {"key": key})
        return record

    def keys_in_use(self) -> set[str]:
        return keys_in_use(self.manifest_dir)

    def fit_each(self, keys: Mapping[str, str], fit: Callable[[str], Record]) -> Outcome:
        """A season-level fit in named parts, each from the store if it is there.

        The parts' tables are joined, and their notes handed on.
        """
        records, computed = [], False
        for part, key in keys.items():
            if (record := self.store.get(key)) is None:
                record, computed = fit(part), True
                self.store.put(key, record)
            records.append(record)
        parts: dict[str, list[pd.DataFrame]] = {}
        for name, value in (entry for record in records for entry in record.items()):
            if isinstance(value, pd.DataFrame):
                parts.setdefault(name, []).append(value)
        tables = {name: pd.concat(of_name, ignore_index=True) for name, of_name in parts.items()}
        notes = [note for record in records for note in record.get("notes", [])]
        return Outcome(int(computed), int(not computed), tables, notes, facts={"keys": dict(keys)})

    def _manifest(self, stage: str) -> Path:
        return self.manifest_dir / f"{stage}.zip"


def keys_in_use(manifest_dir: Path) -> set[str]:
    """The store's entries that a season's stages rest on."""
    return set().union(*(_keys_of(manifest_dir / f"{stage}.zip") for stage in UPSTREAM))


def lists_its_keys(manifest_dir: Path) -> bool:
    """A damaged manifest does not, nor one of an earlier version."""
    files = (manifest_dir / f"{stage}.zip" for stage in UPSTREAM)
    return all(read_record(file, "keys") for file in files if file.exists())


def _keys_of(manifest: Path) -> set[str]:
    return set((read_record(manifest, "keys") or {}).get("keys", ()))


def _put[Item](store: Store, compute: Callable[[Item], Record], entry: tuple[str, Item]) -> None:
    store.put(entry[0], compute(entry[1]))
