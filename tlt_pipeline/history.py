"""How a season's latest run ended, and what its last full run saw."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tlt_pipeline.errors import InputError, explain
from tlt_pipeline.graph import UPSTREAM
from tlt_pipeline.listing_digest import listing_digest
from tlt_pipeline.models.weights import xfeat_cache
from tlt_pipeline.results import named_files, own_results
from tlt_pipeline.season import Season
from tlt_pipeline.settings import dotted
from tlt_pipeline.store import digest, file_digest, write_atomically

FORMAT = 1


@dataclass(frozen=True)
class History:
    format: int = FORMAT
    started_at: float | None = None
    """Of the first run since one last finished, if any has begun."""
    error: str | None = None
    failed_inputs: str | None = None
    finished_at: float | None = None
    """This and the rest are of the last full run."""
    inputs: str | None = None
    recipe: str | None = None
    """A digest of all else that decides the results."""
    results: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    overridden: dict[str, Any] = field(default_factory=dict)
    """What the settings files said of those keys."""

    @classmethod
    def of(cls, manifest_dir: Path) -> "History":
        try:
            return cls(**json.loads((manifest_dir / "history.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return cls()

    def save(self, manifest_dir: Path) -> None:
        write_atomically(manifest_dir / "history.json", json.dumps(asdict(self), default=str).encode())

    def standing_overrides(self, plain: Season) -> dict[str, Any]:
        """Those of the last full run, but for any key that a settings file has changed since."""
        now = _flat(plain)
        return {
            key: value for key, value in self.overrides.items() if now.get(key) == self.overridden.get(key)
        }


def inputs_digest(season: Season) -> str:
    """Of the season's files, the data directory's settings, and the models that it names."""
    try:
        models = [file_digest(file) for file in named_files(season)]
    except (InputError, OSError):
        models = []
    return digest(
        listing_digest(season.folder), listing_digest(season.store.root.parent / "tlt.toml"), models
    )


class Attempt:
    """One run of a season, under its lock. `plain` is the season without the run's overrides."""

    def __init__(self, season: Season, plain: Season, overrides: Mapping[str, Any], is_full: bool) -> None:
        self._season, self._is_full, self._before = season, is_full, History.of(season.manifest_dir)
        keys, before = [key.lower() for key, _ in dotted(overrides)], self._before
        self._seen = History(
            inputs=inputs_digest(season),
            recipe=_recipe_digest(season),
            overrides={key: value for key, value in _flat(season).items() if key in keys},
            overridden={key: value for key, value in _flat(plain).items() if key in keys},
        )
        self.has_nothing_to_do = (
            is_full
            and not before.started_at
            and (before.inputs, before.recipe, before.results)
            == (self._seen.inputs, self._seen.recipe, _results_digest(season))
            and len(season.current_stages()) == len(UPSTREAM)
            and season.store.unchanged_since(season.keys_in_use(), before.finished_at or 0)
        )
        if is_full and not before.finished_at:
            # If a first run is killed, the one that carries on must not start over with other settings.
            before = replace(before, overrides=self._seen.overrides, overridden=self._seen.overridden)
        self._before = replace(
            before, started_at=before.started_at or time.time(), error=None, failed_inputs=None
        )
        self._before.save(season.manifest_dir)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # On a full disk even this fails, and must not hide the cause.
            with suppress(OSError):
                replace(self._before, error=explain(error), failed_inputs=self._seen.inputs).save(
                    self._season.manifest_dir
                )
            raise

    def finish(self) -> None:
        history = replace(self._before, started_at=None)
        if self._is_full:
            history = replace(self._seen, finished_at=time.time(), results=_results_digest(self._season))
        history.save(self._season.manifest_dir)


def _flat(season: Season) -> dict[str, Any]:
    return dict(dotted(season.settings.model_dump(mode="json")))


def _recipe_digest(season: Season) -> str:
    settings = season.settings
    weights = [settings.models_dir, xfeat_cache(), Path(settings.features.backbone)]
    code = [
        file.stat().st_mtime_ns
        for file in sorted(Path(__file__).parent.rglob("*.*"))
        if file.suffix != ".pyc"
    ]
    return digest(
        _flat(season), version("tlt-pipeline"), code, [path and listing_digest(path) for path in weights]
    )


def _results_digest(season: Season) -> str:
    manifests = [season.manifest_dir / f"{stage}.zip" for stage in UPSTREAM]
    published = [season.results_dir / name for name in sorted(own_results())]
    return digest([listing_digest(file) for file in manifests + published])
