"""Run a season's job in this process, on the instance that the UI shows."""

import sys
from collections.abc import Mapping
from typing import Any

import dagster as dg
from filelock import Timeout

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.defs import JOB_NAME, defs
from tlt_pipeline.defs.instance import open_instance, reusing_engines
from tlt_pipeline.defs.paper_tables import paper_tables, score_paper_tables
from tlt_pipeline.defs.partitions import PARTITION_TAG
from tlt_pipeline.errors import PipelineError
from tlt_pipeline.graph import leading_to
from tlt_pipeline.settings import nested

CLI_TAG = {"tlt/launched_by": "cli"}


def launch(data: DataDirectory, name: str, until: str, overrides: Mapping[str, Any]) -> None:
    selection = [dg.AssetKey(stage) for stage in leading_to(until)]
    _execute(data, name, JOB_NAME, overrides, asset_selection=selection)


def launch_paper_tables(
    data: DataDirectory, name: str, overrides: Mapping[str, Any], **choices: list[str]
) -> None:
    _execute(data, name, paper_tables.name, overrides, ops={score_paper_tables.name: {"config": choices}})


def _execute(
    data: DataDirectory,
    name: str,
    job: str,
    overrides: Mapping[str, Any],
    ops: Any = None,
    asset_selection: Any = None,
) -> None:
    """Raises what the step that failed raised."""
    lock = data.season_lock(name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run of {name} to finish.", file=sys.stderr)
        lock.acquire()
    try:
        with reusing_engines(), open_instance(data) as instance:
            _fail_dead_runs(instance, name)
            defs.resolve_job_def(job).execute_in_process(
                instance=instance,
                partition_key=name,
                asset_selection=asset_selection,
                tags=CLI_TAG,
                run_config={
                    "ops": ops or {},
                    "resources": {"run": {"config": {"data": str(data.root), "settings": nested(overrides)}}},
                    "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
                },
            )
    except dg.DagsterExecutionInterruptedError:
        raise PipelineError("The run was stopped. The next one carries on from what is finished.") from None
    except (dg.Failure, dg.DagsterResourceFunctionError) as failure:
        cause: BaseException = failure
        while isinstance(cause, dg.Failure | dg.DagsterError) and cause.__cause__:
            cause = cause.__cause__
        raise cause from cause.__cause__
    finally:
        lock.release()


def _fail_dead_runs(instance: dg.DagsterInstance, name: str) -> None:
    """A killed command leaves its run started, blocking the UI's queue. We hold its lock, so it is dead."""
    unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished, tags={PARTITION_TAG: name, **CLI_TAG})):
        instance.report_run_failed(run, "The command that ran this was killed.")
