"""What `tlt status`, `tlt prune` and `tlt fetch` do."""

import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import Timeout

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.errors import PipelineError
from tlt_pipeline.history import History
from tlt_pipeline.models import weights
from tlt_pipeline.season import keys_in_use, lists_its_keys
from tlt_pipeline.settings import load_settings
from tlt_pipeline.standing import Standing, standing
from tlt_pipeline.store import write_atomically
from tlt_pipeline.wording import count, size_text, some_of

_MADE_BY_US = re.compile(r"[0-9a-f]{32}\.zip|\.[0-9a-f]{32}\.partial")
_STATES = {
    "missing": "its folder is missing or empty; is its disk mounted?",
    "new": "stale: it has no report yet",
    "changed": "stale: its files, settings or named models have changed",
    "current": "up to date",
    "unknown": "it has a report; run it once to learn whether that is up to date",
}


def status_lines(data: DataDirectory) -> Iterator[str]:
    if not (seasons := data.seasons()):
        yield f"{data.root} knows no season. Add one with `tlt run FOLDER`."
    for name in sorted(seasons):
        one = standing(data, name)
        yield f"{name}: {_STATES[one.state]}"
        yield from (f"  {label:<14}{text}" for label, text in _details(data, one))
    if data.root.exists():
        sizes = ", ".join(
            f"{name} {size_text(_size(data.root / name))}"
            for name in ("store", "manifests", "results", "dagster")
        )
        yield f"Disk: {sizes}; {size_text(shutil.disk_usage(data.root).free)} free."


def _details(data: DataDirectory, one: Standing) -> Iterator[tuple[str, str]]:
    history = one.history
    yield "Folder", str(one.folder)
    if history.finished_at:
        yield "Last full run", time.strftime("%Y-%m-%d %H:%M", time.localtime(history.finished_at))
    if one.overrides:
        yield "With", ", ".join(f"{key}={value}" for key, value in one.overrides.items())
    if history.started_at and data.is_held(data.season_lock(one.name)):
        yield "Latest run", "is running"
    elif history.error:
        yield "Fault", history.error
    elif history.started_at:
        yield "Latest run", "was killed; the next carries on"


def _size(folder: Path) -> int:
    total = 0
    for file in folder.rglob("*"):
        # A run may be replacing it.
        with suppress(FileNotFoundError):
            total += file.lstat().st_size
    return total


def prune(data: DataDirectory, dry_run: bool) -> str:
    """Remove the store's entries that no season's results rest on. Nothing outside the store is touched."""
    manifests, started = sorted(data.root.glob("manifests/*/")), time.time()
    with ExitStack() as locks:
        for name in {*data.seasons(), *(folder.name for folder in manifests)}:
            try:
                locks.enter_context(data.season_lock(name).acquire(blocking=False))
            except Timeout:
                raise PipelineError(f"{name} is running. Prune when it has finished.") from None
        if unlisted := [folder.name for folder in manifests if not lists_its_keys(folder)]:
            raise PipelineError(
                f"Run {some_of(unlisted)} once first: it is not yet known what is in use there."
            )
        kept = set().union(*map(keys_in_use, manifests))
        # What an unfinished run has made is in no manifest yet, and the next run carries on from it.
        before = min([started, *filter(None, (History.of(folder).started_at for folder in manifests))])
        files = (file for file in data.root.glob("store/??/*") if _MADE_BY_US.fullmatch(file.name))
        unused = {
            file: stat.st_size
            for file in files
            if file.stem not in kept and (stat := file.lstat()).st_mtime < before
        }
        for file in () if dry_run else unused:
            file.unlink()
    verb = "Would remove" if dry_run else "Removed"
    return f"{verb} {count(len(unused), 'entry')} of the store, {size_text(sum(unused.values()))}."


def fetch(data: DataDirectory, backbones: Sequence[str], target: Path | None) -> Iterator[str]:
    """With a `target`, they are copied there too, to serve as `models_dir` on another machine."""
    settings = load_settings([data.root / "tlt.toml"], {})
    names = weights.backbones_named(backbones) or [settings.features.backbone]
    for name in dict.fromkeys([*names, "dinov2-small", weights.SAM2, weights.DETECTOR_ENCODER]):
        found = weights.hub_weights(name, settings.models_dir)
        if target and not (copy := target / Path(found.name).name).exists():
            shutil.copytree(found.path, partial := target / f".{copy.name}", dirs_exist_ok=True)
            partial.rename(copy)
        yield f"{found.name} is on disk."
    matchers = weights.matcher_weights(settings.models_dir, download=True)
    for found in matchers.values():
        if target and not (target / found.name).exists():
            write_atomically(target / found.name, found.path.read_bytes())
        yield f"{found.name} is on disk."
    if missing := [name for name in weights.XFEAT_SHA256 if name not in matchers]:
        raise PipelineError(
            f"{' and '.join(missing)} cannot be had from {weights.XFEAT_URL}. "
            "Without them, alignment uses SIFT."
        )
