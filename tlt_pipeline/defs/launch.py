"""Run a season's job in this process, on the instance that the UI shows."""

import shutil
import sqlite3
import sys
import uuid
from collections.abc import Mapping
from typing import Any

import dagster as dg
from sqlalchemy.exc import OperationalError

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.defs import defs
from tlt_pipeline.defs.instance import open_instance, reusing_engines
from tlt_pipeline.defs.jobs import JOB_NAME, run_config
from tlt_pipeline.defs.liveness import fail_dead_runs, hold_run_lock
from tlt_pipeline.defs.paper_tables import paper_tables, score_paper_tables
from tlt_pipeline.errors import FULL_DISK, PipelineError, StoppedError
from tlt_pipeline.graph import leading_to

LEAST_FREE_BYTES = 5 * 2**20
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
    if data.is_held(data.season_lock(name)):
        print(f"Waiting for another run of {name} to finish.", file=sys.stderr)
    try:
        if shutil.disk_usage(data.root).free < LEAST_FREE_BYTES:
            raise PipelineError(FULL_DISK)
        with reusing_engines(), open_instance(data) as instance:
            fail_dead_runs(data, instance)
            hold_run_lock(data, run_id := str(uuid.uuid4()))
            defs.resolve_job_def(job).execute_in_process(
                instance=instance,
                run_id=run_id,
                partition_key=name,
                asset_selection=asset_selection,
                tags=CLI_TAG,
                run_config=run_config(data, overrides) | {"ops": ops or {}},
            )
    except (OperationalError, sqlite3.OperationalError) as error:
        cause_text = (
            FULL_DISK if shutil.disk_usage(data.root).free < LEAST_FREE_BYTES else str(error).splitlines()[0]
        )
        raise PipelineError(f"Dagster cannot write its record in {data.dagster_home}. {cause_text}") from None
    except dg.DagsterExecutionInterruptedError:
        raise StoppedError("The run was stopped. The next one carries on from what is finished.") from None
    except (dg.Failure, dg.DagsterResourceFunctionError) as failure:
        cause: BaseException = failure
        while isinstance(cause, dg.Failure | dg.DagsterError) and cause.__cause__:
            cause = cause.__cause__
        raise cause from cause.__cause__
