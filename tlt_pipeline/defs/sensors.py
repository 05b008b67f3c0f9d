"""Runs that nobody launches: when a season's files have changed, and each night for those that failed."""

import json
import os
import time
from math import inf
from typing import Any

import dagster as dg
from tzlocal import get_localzone_name

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.defs.jobs import process_season, run_config
from tlt_pipeline.defs.liveness import BEGUN, fail_dead_runs
from tlt_pipeline.defs.partitions import PARTITION_TAG, PARTITIONS_NAME, seasons
from tlt_pipeline.defs.resources import default_data_directory
from tlt_pipeline.listing_digest import listing_digest
from tlt_pipeline.standing import Standing, standing

SETTLE_SECONDS = float(os.environ.get("TLT_SETTLE_SECONDS", "30"))
TICK_SECONDS = max(5, round(SETTLE_SECONDS / 3))


@dg.sensor(
    job=process_season, minimum_interval_seconds=TICK_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING
)
def new_photos(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Adds a partition for each season, and runs one once its changed files have stopped changing."""
    data, cursor = default_data_directory(), json.loads(context.cursor or "{}")
    fail_dead_runs(data, context.instance)
    known, busy = context.instance.get_dynamic_partitions(PARTITIONS_NAME), _busy(context.instance)
    standings = [standing(data, name) for name in data.seasons()]
    watched, ready = {}, []
    for one in standings:
        watch = watched[one.name] = _watch(one, cursor.get(one.name, {}))
        settled = cursor.get(one.name) == watch and time.time() - watch.get("since", inf) >= SETTLE_SECONDS
        if settled and one.name not in busy:
            ready.append(one)
    # One that names another's model waits for it, and is then run once.
    waiting = busy | {name for name, watch in watched.items() if "since" in watch}
    ready = [one for one in ready if not waiting.intersection(one.needs) or _in_a_circle(one, standings)]
    watched |= {one.name: {"tried": one.inputs} for one in ready}
    new = [one.name for one in standings if one.name not in known]
    return dg.SensorResult(
        [_request(data, one) for one in ready],
        None if ready else "No season has changed and settled.",
        json.dumps(watched),
        [seasons.build_add_request(new)] if new else [],
    )


def _watch(one: Standing, before: dict[str, Any]) -> dict[str, Any]:
    """`tried` are the inputs of the last run that it asked for, and `since` is when others last changed."""
    tried = before.get("tried", one.inputs if one.state == "unknown" else None)
    if one.state in ("missing", "current") or one.inputs in (tried, one.history.failed_inputs):
        return {"tried": tried} if one.state != "current" else {}
    # A copy in progress may be a hidden file that grows.
    seen = [one.inputs, listing_digest(one.folder, with_clutter=True)]
    return {
        "tried": tried,
        "seen": seen,
        "since": before["since"] if before.get("seen") == seen else time.time(),
    }


def _in_a_circle(one: Standing, standings: list[Standing]) -> bool:
    """Its run says so."""
    needs, reached = {other.name: other.needs for other in standings}, set(one.needs)
    for _ in standings:
        reached = reached.union(*(needs.get(name, ()) for name in reached))
    return one.name in reached


@dg.schedule(
    job=process_season,
    cron_schedule="0 2 * * *",
    execution_timezone=get_localzone_name() or "UTC",
    default_status=dg.DefaultScheduleStatus.RUNNING,
)
def nightly_retry(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest]:
    """Runs again each season whose latest run failed or was killed."""
    data, instance = default_data_directory(), context.instance
    fail_dead_runs(data, instance)
    failed = [
        standing(data, name)
        for name in sorted(
            set(data.seasons()).intersection(instance.get_dynamic_partitions(PARTITIONS_NAME))
            - _busy(instance)
        )
        for run in instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: name}), limit=1)
        if run.is_failure and run.job_name != "paper_tables"
    ]
    return [_request(data, one) for one in failed if one.state != "missing"]


def _busy(instance: dg.DagsterInstance) -> set[str]:
    runs = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *BEGUN]))
    return {run.tags.get(PARTITION_TAG, "") for run in runs}


def _request(data: DataDirectory, one: Standing) -> dg.RunRequest:
    return dg.RunRequest(partition_key=one.name, run_config=run_config(data, one.overrides))
