"""Where each season stands: for the sensor, the schedule and `tlt status`."""

from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.errors import InputError, PipelineError, explain
from tlt_pipeline.history import History, inputs_digest
from tlt_pipeline.listing_digest import listing_digest
from tlt_pipeline.results import REPORT, named_seasons
from tlt_pipeline.store import digest


@dataclass(frozen=True)
class Standing:
    name: str
    folder: Path
    history: History
    state: Literal["missing", "new", "changed", "current", "unknown"]
    """It is `unknown` if it has a report, but no record of what that was made from."""
    inputs: str = ""
    overrides: dict[str, Any] = field(default_factory=dict)
    """For a run that nobody launches."""
    needs: list[str] = field(default_factory=list)
    """The seasons whose models it names."""

    @property
    def is_stale(self) -> bool:
        return self.state in ("new", "changed")


def standing(data: DataDirectory, name: str) -> Standing:
    folder, history = data.seasons()[name], History.of(data.root / "manifests" / name)
    try:
        # A disk that is not mounted may leave an empty folder.
        if not any(folder.iterdir()):
            raise FileNotFoundError
    except OSError:
        return Standing(name, folder, history, "missing")
    try:
        overrides = history.standing_overrides(data.open_folder(folder, {}))
        season = data.open_folder(folder, overrides)
    except (PipelineError, OSError) as error:
        history = replace(history, error=explain(error))
        return Standing(
            name,
            folder,
            history,
            "changed",
            digest(listing_digest(folder), listing_digest(data.root / "tlt.toml")),
        )
    inputs, state = inputs_digest(season), "unknown" if (season.results_dir / REPORT).exists() else "new"
    if history.inputs and state != "new":
        state = "current" if history.inputs == inputs else "changed"
    return Standing(name, folder, history, state, inputs, overrides, named_seasons(season))  # type: ignore[arg-type]


def running_order(needs: dict[str, list[str]]) -> list[str]:
    """The seasons, each after those whose models it names."""
    try:
        return [name for name in TopologicalSorter(needs).static_order() if name in needs]
    except CycleError as error:
        circle = " and ".join(sorted(set(error.args[1])))
        raise InputError(
            f"{circle} name each other's models. Remove that setting from one of them."
        ) from None


def latest_season(data: DataDirectory) -> str:
    """The one that was run last."""
    if not (names := list(data.seasons())):
        raise InputError(f"{data.root} knows no season. Name a folder of photos.")
    return max(names, key=lambda name: History.of(data.root / "manifests" / name).finished_at or 0)
