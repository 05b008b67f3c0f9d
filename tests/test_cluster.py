"""A real dask scheduler and two workers, on loopback."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from commands import eventually, free_port, running
from photo_files import canopy, hand_held, lay_berry
from test_increments import tables

from benchmarks.common import run_stages
from tlt_pipeline import cluster
from tlt_pipeline.errors import PipelineError

DASK = [sys.executable, "-m", "dask"]


def worker_name(_):
    from distributed import get_worker

    return get_worker().name


@pytest.fixture
def workers(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(__file__.rpartition("/")[0]) + ":.")
    address, local = f"127.0.0.1:{(port := free_port())}", ["--host", "127.0.0.1", "--no-dashboard"]
    with ExitStack() as stack:
        stack.enter_context(
            running(
                [*DASK, "scheduler", *local, "--port", str(port), "--dashboard-address", "127.0.0.1:0"],
                tmp_path / "scheduler",
            )
        )
        started = {}
        for name, options in (("plain", []), ("gpu", ["--resources", "GPU=1"])):
            command = [
                *DASK,
                "worker",
                address,
                *local,
                "--dashboard-address",
                "127.0.0.1:0",
                "--no-nanny",
                "--nthreads",
                "1",
                "--name",
                name,
                *options,
            ]
            started[name] = stack.enter_context(running(command, tmp_path / name))
        eventually(lambda: all("Registered to" in (tmp_path / name).read_text() for name in started))
        yield address, started


def test_workers_give_the_local_tables_though_one_is_killed(folder, tmp_path, workers):
    (address, started), small = workers, {"features.backbone": "dinov2-small"}
    for plot in range(4):
        scene = lay_berry(canopy(plot, (480, 360)), (240, 180))
        for day in range(1, 4):
            folder.photo(f"A{plot}/2024-06-0{day}.jpg", scene=hand_held(scene, day)[0] if day > 1 else scene)
    folder.card("card/2024-06-01.jpg")
    folder.write("clicks/a.csv", "photo,x,y,track\nA0/2024-06-01.jpg,240,180,a")
    remote = folder.season(scheduler=address)
    remote.manifest_dir.mkdir(parents=True)
    assert set(remote.map(worker_name, range(6), gpu=True)) == {"gpu"}
    assert set(remote.map(worker_name, range(20))) == {"gpu", "plain"}

    def kill_midway():
        eventually(lambda: len(list(folder.data.glob("store/*/*.zip"))) >= 3)
        started["plain"].kill()

    def run():
        folder.run("berry_features", scheduler=address, **small)
        return folder.run("patch_features", scheduler=address, **small)

    with ThreadPoolExecutor(1) as background:
        killed = background.submit(kill_midway)
        season = run()
        killed.result()
    run_stages(folder.path, tmp_path / "local", "berry_features", **small)
    local = run_stages(folder.path, tmp_path / "local", "patch_features", **small)
    assert tables(season) == tables(local) and len(season.table("berries")) == 3
    assert season.keys_in_use() == local.keys_in_use()
    assert all(
        season.store.path(key).read_bytes() == local.store.path(key).read_bytes()
        for key in local.keys_in_use()
    )


def test_a_scheduler_that_does_not_answer_is_named(folder, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    folder.photo("A1/2024-06-04.jpg")
    with pytest.raises(PipelineError, match="No scheduler answers"):
        folder.run("photos", scheduler=f"127.0.0.1:{free_port()}")
