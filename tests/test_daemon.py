"""`tlt ui` with its real daemon: new photos, backfills, dead runs and the nightly retry."""

import json
import shutil
import time
import urllib.error
import urllib.request

import dagster as dg
import pytest
from commands import QUICK, eventually, free_port, running, tlt_command
from photo_files import Folder, canopy

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.defs import defs
from tlt_pipeline.defs.instance import open_instance
from tlt_pipeline.defs.partitions import PARTITION_TAG
from tlt_pipeline.defs.sensors import nightly_retry
from tlt_pipeline.graph import UPSTREAM

BACKFILL = """mutation($partitions: [String!], $assets: [AssetKeyInput!]) {
  launchPartitionBackfill(backfillParams: {partitionNames: $partitions, assetSelection: $assets}) {
    __typename
  }
}"""


class Ui:
    def __init__(self, data, port, instance):
        self.data, self.port, self.instance = data, port, instance

    def runs(self, season):
        return self.instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: season}))

    def finished(self, season, number):
        return eventually(
            lambda: (
                (runs := self.runs(season))
                and len(runs) >= number
                and all(run.is_finished for run in runs)
                and runs
            )
        )

    def get(self, port, path, body=None, **headers):
        request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body, headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.read().decode()


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    root = tmp_path_factory.mktemp("daemon")
    folder, data, port = Folder(root), DataDirectory(root / "data"), free_port()
    for plot in range(4):
        folder.photo(f"2024-06-04/A{plot}.jpg", scene=canopy(plot, (224, 224)))
    folder.write("season.toml", QUICK)
    with running(tlt_command("ui", "--port", port, "--settle", 4, data=data.root), root / "ui.log"):
        shutil.copytree(folder.path, data.root / "seasons/good")
        shutil.copytree(folder.path, data.root / "seasons/bad")
        (data.root / "seasons/bad/season.toml").write_text("colour = 1")
        with open_instance(data) as instance:
            yield Ui(data, port, instance)


def test_new_seasons_become_partitions_and_run(ui):
    [good], [bad] = ui.finished("good", 1), ui.finished("bad", 1)
    assert good.is_success and bad.is_failure
    assert set(ui.instance.get_dynamic_partitions("seasons")) == {"good", "bad"}


def test_the_link_opens_the_report_and_nothing_else(ui):
    ui.finished("good", 1)
    metadata = ui.instance.get_latest_materialization_event(
        dg.AssetKey("patches")
    ).asset_materialization.metadata
    assert metadata["open report"].url == f"http://127.0.0.1:{ui.port + 1}/good"
    assert (
        "data:image/jpeg" in metadata["preview"].md_str
        and metadata["sessions"].records[0].data["patches"] == 4
    )
    assert "4 photos of 4 plots" in ui.get(ui.port + 1, "/good")
    for path, headers in (("/../seasons.json", {}), ("/good", {"Host": "example.org"})):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            ui.get(ui.port + 1, path, **headers)
        refusal.value.close()


def test_a_slow_copy_starts_one_run_though_a_dead_one_holds_the_queue(ui, tmp_path):
    ui.finished("good", 1)
    dead = ui.instance.add_run(dg.DagsterRun("process_season", status=dg.DagsterRunStatus.STARTED))
    (ui.data.root / "locks" / f"run-{dead.run_id}.begun").touch()
    folder = Folder(tmp_path)
    for plot in range(4):
        photo = folder.photo(f"2024-06-11/A{plot}.jpg", scene=canopy(plot + 4, (224, 224)))
        shutil.copytree(photo.parent, ui.data.root / "seasons/good/2024-06-11", dirs_exist_ok=True)
        time.sleep(2.5)
    assert ui.finished("good", 2)[0].is_success and ui.instance.get_run_by_id(dead.run_id).is_failure
    stages = json.loads((ui.data.root / "results/good/run.json").read_text())["stages"]
    assert (stages["patch_features"]["computed"], stages["patch_features"]["reused"]) == (4, 4)


def test_a_backfill_goes_on_past_a_bad_season_and_nothing_else_has_run(ui):
    before = len(ui.finished("good", 1))
    variables = {"partitions": ["bad", "good"], "assets": [{"path": [stage]} for stage in UPSTREAM]}
    body = json.dumps({"query": BACKFILL, "variables": variables}).encode()
    assert "LaunchBackfillSuccess" in ui.get(
        ui.port, "/graphql", body, **{"Content-Type": "application/json"}
    )
    good, bad = ui.finished("good", before + 1), ui.finished("bad", 2)
    assert good[0].is_success and bad[0].is_failure
    assert len(bad) == 2 and len(good) == before + 1 <= 3


def test_the_night_retries_only_what_failed(ui, monkeypatch):
    ui.finished("good", 1), ui.finished("bad", 1)
    monkeypatch.setenv("TLT_DATA", str(ui.data.root))
    with dg.build_schedule_context(ui.instance, repository_def=defs.get_repository_def()) as context:
        assert [request.partition_key for request in nightly_retry.evaluate_tick(context).run_requests] == [
            "bad"
        ]
