"""The data directory: known seasons, the store, manifests, results and Dagster's instance."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from tlt_pipeline.errors import InputError
from tlt_pipeline.season import Season
from tlt_pipeline.settings import Settings, load_settings
from tlt_pipeline.store import Store, write_atomically
from tlt_pipeline.user_files import find_entry

REGISTRY_FORMAT = 1


@dataclass(frozen=True)
class DataDirectory:
    root: Path

    @property
    def dagster_home(self) -> Path:
        return self.root / "dagster"

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which the system frees when its holder dies."""
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / f"{name}.lock", is_singleton=True)

    def season_lock(self, name: str) -> BaseFileLock:
        return self.lock(f"season-{name}")

    @staticmethod
    def is_held(lock: BaseFileLock) -> bool:
        if lock.is_locked:
            return True
        try:
            with lock.acquire(blocking=False):
                return False
        except Timeout:
            return True

    def seasons(self) -> dict[str, Path]:
        """Each season's folder by name: those remembered, and those under `seasons/`."""
        inside = {path.name: path for path in sorted(self.root.glob("seasons/[!.]*")) if path.is_dir()}
        return self._remembered() | inside

    def locate(self, folder_or_name: str) -> Path:
        """The folder that a word on the command line stands for."""
        if not folder_or_name:
            raise InputError("The season's name is empty. Give a folder of photos.")
        # Not resolved: a link's own name is the season's name.
        folder = Path(os.path.abspath(Path(folder_or_name).expanduser()))  # noqa: PTH100
        if not folder.is_dir():
            folder = self.seasons().get(folder_or_name, folder)
        if not folder.is_dir() and folder in self.seasons().values():
            raise InputError(f"{folder} is missing. Mount its disk, or run the season from where it is now.")
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give a folder of photos, or a known season's name.")
        if self.root.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"The data directory {self.root} lies inside the season {folder}, where nothing is written. "
                "Run from another folder, or name one with --data."
            )
        return folder

    def remember(self, folder: Path) -> None:
        """Know the folder as a season. A name is never taken from a folder that still exists."""
        with self.lock("registry"):
            known = self.seasons().get(folder.name)
            if known and known.is_dir():
                if not known.samefile(folder):
                    raise InputError(
                        f"The season '{folder.name}' is already {known}, whose results would be replaced. "
                        f"Rename {folder}, or use another --data."
                    )
                return
            seasons = {name: str(path) for name, path in (self._remembered() | {folder.name: folder}).items()}
            registry = json.dumps({"format": REGISTRY_FORMAT, "seasons": seasons}, indent=2)
            write_atomically(self.root / "seasons.json", registry.encode())

    def settings(self, folder: Path, overrides: Mapping[str, Any]) -> Settings:
        return load_settings([self.root / "tlt.toml", find_entry(folder, "season.toml")], overrides)

    def open_folder(self, folder: Path, overrides: Mapping[str, Any]) -> Season:
        return Season(
            name=folder.name,
            folder=folder,
            settings=self.settings(folder, overrides),
            store=Store(self.root / "store"),
            manifest_dir=self.root / "manifests" / folder.name,
            results_dir=self.root / "results" / folder.name,
        )

    def season(self, name: str, overrides: Mapping[str, Any]) -> Season:
        folder = self.seasons().get(name)
        if folder is None:
            raise InputError(f"No season is named '{name}'. Run `tlt run FOLDER` once to add it.")
        return self.open_folder(self.locate(str(folder)), overrides)

    def _remembered(self) -> dict[str, Path]:
        file = self.root / "seasons.json"
        if not file.exists():
            return {}
        try:
            return {name: Path(path) for name, path in json.loads(file.read_bytes())["seasons"].items()}
        except (ValueError, KeyError):
            raise InputError(f"{file} is damaged. Delete it, and run each season's folder again.") from None
