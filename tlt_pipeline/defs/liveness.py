"""Tell a run that is working from one that was killed, which would block the queue for good."""

import time

import dagster as dg
from filelock import BaseFileLock

from tlt_pipeline.data_directory import DataDirectory

START_SECONDS = 180
"""A run has this long to take its lock."""
BEGUN = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]

_held: list[BaseFileLock] = []


def hold_run_lock(data: DataDirectory, run_id: str) -> None:
    """Until this process ends: Dagster records a run's end after every hook of ours."""
    _held.append(lock := data.lock(f"run-{run_id}"))
    lock.acquire()
    (data.root / "locks" / f"run-{run_id}.begun").touch()


def fail_dead_runs(data: DataDirectory, instance: dg.DagsterInstance) -> None:
    marks = {file.stem.removeprefix("run-"): file for file in data.root.glob("locks/run-*.begun")}
    for run_id, mark in marks.items():
        if not data.is_held(data.lock(f"run-{run_id}")):
            _fail(instance, run_id)
            for file in (mark, mark.with_suffix(".lock")):
                file.unlink(missing_ok=True)
    for record in instance.get_run_records(dg.RunsFilter(statuses=BEGUN)):
        if (
            record.dagster_run.run_id not in marks
            and time.time() - record.update_timestamp.timestamp() > START_SECONDS
        ):
            _fail(instance, record.dagster_run.run_id)


def _fail(instance: dg.DagsterInstance, run_id: str) -> None:
    if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
        instance.report_run_failed(run, "The process that ran this was killed. The next run carries on.")
