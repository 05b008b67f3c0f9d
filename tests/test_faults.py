"""After a fault the last results are whole, the message names the cause, and the next run carries on."""

import errno
import json
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import dagster as dg
import numpy as np
import pytest
import torch
from commands import QUICK, eventually, free_port, running, tlt, tlt_command
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from photo_files import Folder, canopy

from tlt_pipeline import housekeeping, results
from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.defs.instance import open_instance
from tlt_pipeline.defs.launch import launch
from tlt_pipeline.errors import InputError, PipelineError, explain
from tlt_pipeline.models.runtime import ShrinkingBatches
from tlt_pipeline.patches import stage as patches
from tlt_pipeline.standing import standing
from tlt_pipeline.store import Store


class Run(Folder):
    """A season that has been run once."""

    def __init__(self, root):
        super().__init__(root)
        self.directory, self.results = DataDirectory(self.data), self.data / "results/season"
        self.write("season.toml", QUICK)
        self.add_plots(range(2))
        self.directory.remember(self.path)
        self.launch()

    def add_plots(self, plots):
        for plot in plots:
            self.photo(f"2024-06-04/A{plot}.jpg", scene=canopy(plot, (448, 224)))

    def launch(self, name="season", **overrides):
        launch(self.directory, name, "report", overrides)
        return json.loads((self.data / "results" / name / "run.json").read_text())["stages"]

    def published(self):
        return {file: file.read_bytes() for file in self.results.rglob("*") if file.is_file()}

    def status(self):
        return "\n".join(housekeeping.status_lines(self.directory))


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path)


def test_a_killed_run_loses_nothing_and_two_runs_take_turns(run, tmp_path):
    before, command = run.published(), tlt_command("run", "season", data=run.data)
    run.add_plots(range(2, 8))
    with running(command, log := tmp_path / "log") as process:
        eventually(lambda: "\npatches " in log.read_text())
        process.kill()
    assert run.published() == before and "was killed" in run.status()
    with running(command, log) as other:
        assert subprocess.run(command, capture_output=True).returncode == other.wait() == 0
    with open_instance(run.directory) as instance:
        *latest, killed, _ = instance.get_runs()
        events = instance.fetch_materializations(dg.AssetKey("patch_features"), limit=2).records
        patch_events = instance.fetch_materializations(dg.AssetKey("patches"), limit=2).records
    assert killed.is_failure and all(one.is_success for one in latest)
    assert [event.asset_materialization.metadata["computed"].value for event in events] == [0, 12]
    assert not any(event.asset_materialization.metadata["computed"].value for event in patch_events)


@pytest.mark.parametrize("can_exchange", [True, False])
def test_results_are_a_whole_set_wherever_publishing_stops(run, monkeypatch, can_exchange):
    (run.results / "notes.txt").write_text("mine")
    names, rename = set(run.published()) - {run.results / "notes.txt"}, Path.rename
    if not can_exchange:
        monkeypatch.setattr(results, "exchange", lambda *_: False)
    for last in range(5):
        steps = iter(range(last))
        with (
            monkeypatch.context() as patch,
            pytest.raises(StopIteration) if last < 2 else suppress(StopIteration),
        ):
            patch.setattr(Path, "rename", lambda *paths, steps=steps: (next(steps), rename(*paths)))
            results.publish(run.season())
        assert names <= set(run.published()) or (not can_exchange and not run.results.exists())
        results.publish(run.season())
        assert names < set(run.published()) and (run.results / "notes.txt").read_text() == "mine"


def test_a_full_disk_and_a_vanished_photo(run, monkeypatch):
    before, write = run.published(), Path.write_bytes
    run.add_plots([2, 3])

    def until_full(file, data):
        if file.name == "report.html":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data)

    with monkeypatch.context() as patch, pytest.raises(PipelineError, match=r"A3\.jpg"):
        choose = patches.choose_patches
        patch.setattr(
            patches,
            "choose_patches",
            lambda season: (choose(season), (run.path / "2024-06-04/A3.jpg").unlink())[0],
        )
        run.launch()
    assert run.published() == before
    with monkeypatch.context() as patch, pytest.raises(OSError) as failure:
        patch.setattr(Path, "write_bytes", until_full)
        run.launch()
    assert "disk is full" in explain(failure.value) and "disk is full" in run.status()
    assert run.published() == before
    assert not any(stage["computed"] for stage in run.launch().values()) and "up to date" in run.status()


def test_damaged_entries_are_remade_without_a_network(run, monkeypatch):
    before = {file: data for file, data in run.published().items() if file.suffix == ".csv"}
    for file in run.data.glob("store/*/*"):
        file.write_bytes(file.read_bytes()[:-30])
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    assert run.launch()["patch_features"]["computed"] == 4
    assert before.items() <= run.published().items()


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10_000), st.integers(1, 255))
def test_no_flipped_byte_changes_an_entry_unnoticed(tmp_path, place, bits):
    store, record = Store(tmp_path), {"a": b"bytes", "b": [1, 2]}
    store.put("key", record)
    data = bytearray(store.path("key").read_bytes())
    data[place % len(data)] ^= bits
    store.path("key").write_bytes(data)
    assert store.get("key") == (record if store.has("key") else None)


@pytest.mark.parametrize("fault", ["gone", "empty", "link"])
def test_an_unmounted_folder_leaves_the_results(folder, tmp_path, fault):
    folder.photo("A1/2024-06-04.jpg")
    DataDirectory(folder.data).remember(folder.path)
    if fault == "link":
        (folder.path / "A2").symlink_to(tmp_path / "disk")
    else:
        shutil.rmtree(folder.path if fault == "gone" else folder.path / "A1")
    done = tlt("run", "season", data=folder.data)
    assert done.returncode == 2 and "ount its disk" in done.stderr and not (folder.data / "results").exists()


def test_an_unreachable_hub_is_named(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    done = tlt("fetch", data=folder.data)
    assert done.returncode == 1 and "cannot be downloaded" in done.stderr.splitlines()[-1]


def test_batches_shrink_to_what_the_gpu_holds():
    def model(room):
        def double(part):
            if len(part) > room:
                raise torch.OutOfMemoryError
            return np.multiply(part, 2)

        return double

    batches = ShrinkingBatches(16)
    assert (
        np.concatenate(batches(model(5), range(21))).tolist() == list(range(0, 42, 2)) and batches.size == 4
    )
    with pytest.raises(PipelineError, match="set device to cpu"):
        batches(model(0), range(3))


def test_pruning_keeps_what_is_in_use_and_what_users_made(run):
    (run.path / "2024-06-04/A1.jpg").unlink()
    assert standing(run.directory, "season").state == "changed"
    run.launch()
    (mine := next(run.data.glob("store/*")) / "mine.zip").write_text("mine")
    before = run.published()
    assert housekeeping.prune(run.directory, dry_run=True).startswith("Would remove")
    assert not housekeeping.prune(run.directory, dry_run=False).startswith("Removed 0 ")
    assert mine.exists() and run.published() == before
    run.write("notes.txt", "This makes every stage look at the store.")
    assert not any(stage["computed"] for stage in run.launch().values())
    (run.data / "manifests/season/patch_features.zip").write_text("damaged")
    with pytest.raises(PipelineError, match="Run season once first"):
        housekeeping.prune(run.directory, dry_run=False)


def test_automatic_runs_keep_an_override_until_a_file_changes_it(run):
    run.launch(**{"ripeness.risk_threshold": "0.5"})
    assert standing(run.directory, "season").overrides == {"ripeness.risk_threshold": 0.5}
    run.write("season.toml", QUICK + "ripeness.risk_threshold = 0.7")
    one = standing(run.directory, "season")
    assert (one.state, one.overrides) == ("changed", {})


def test_a_season_runs_after_the_one_whose_model_it_names(folder):
    data = DataDirectory(folder.data)
    for day in range(1, 4):
        folder.photo(f"A1/2024-06-0{day}.jpg", scene=canopy(day, (448, 448)))
    for name, model in (("2024", "2025"), ("2025", "2024")):
        shutil.copytree(folder.path, data.root / "seasons" / name)
        (data.root / "seasons" / name / "season.toml").write_text(QUICK + f"training.model = {model}")
    with pytest.raises(InputError, match="2024 and 2025 name each other"):
        launch(data, "2025", "report", {})
    (data.root / "seasons/2024/season.toml").write_text(QUICK)
    launch(data, "2025", "report", {})
    assert [standing(data, name).state for name in ("2024", "2025")] == ["current", "current"]
    assert "the named model" in (data.root / "results/2025/report.html").read_text()
