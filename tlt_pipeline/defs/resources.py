"""The resource through which assets reach their season. It holds the season's lock for the whole run."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import BaseModel

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.defs.checks import check_results
from tlt_pipeline.defs.liveness import hold_run_lock
from tlt_pipeline.defs.metadata import describe_stage
from tlt_pipeline.defs.partitions import PARTITION_TAG
from tlt_pipeline.errors import NO_GPU_MEMORY, InputError, PipelineError, explain
from tlt_pipeline.graph import UPSTREAM
from tlt_pipeline.history import Attempt
from tlt_pipeline.results import named_seasons, note_idle_run, publish
from tlt_pipeline.season import Season
from tlt_pipeline.settings import Settings
from tlt_pipeline.stages import stage_function
from tlt_pipeline.standing import running_order, standing


@dataclass
class SeasonRun:
    season: Season
    pending: set[str]
    """The stages that this run has yet to finish."""
    attempt: Attempt | None
    """None for a job that materializes no asset."""

    def materialize(self, stage: str) -> dg.MaterializeResult:
        """Run the stage. The run's last one also publishes, so a failed run leaves the old results."""
        assert self.attempt
        with as_failure(), self.attempt.noting_failure():
            if is_idle := self.attempt.has_nothing_to_do:
                summary = self.season.current_stages()[stage].as_reused()
            else:
                summary = self.season.run(stage, stage_function(stage))
            metadata, checks = describe_stage(self.season, stage, summary), check_results(self.season, stage)
            self.pending.discard(stage)
            if not self.pending:
                (note_idle_run if is_idle else publish)(self.season)
                self.attempt.finish()
        if stage == "report" and not is_idle:
            _compare_seasons(self.season)
        counts = f"{summary.computed:>7,} computed {summary.reused:>7,} reused"
        print(f"{stage:<15} {counts} {summary.seconds:>7.1f} s", file=sys.stderr)
        return dg.MaterializeResult(metadata=metadata, check_results=checks)


def _compare_seasons(season: Season) -> None:
    from tlt_pipeline.report.comparison import compare_seasons

    # There may be no other season, and one whose tables were changed by hand must not fail this one.
    with suppress(InputError):
        compare_seasons(season.results_dir.parent, [])


def default_data_directory() -> DataDirectory:
    return DataDirectory(Path(os.environ.get("TLT_DATA", "data")).absolute())


def _launchpad_fields(section: BaseModel) -> Mapping[str, dg.Field]:
    """Every setting, each optional. The settings model checks the values."""
    return {
        name: dg.Field(dg.Shape(_launchpad_fields(default)), is_required=False)
        if isinstance(default, BaseModel)
        else dg.Field(Any, is_required=False, description=f"Unless a settings file says otherwise: {default}")
        for name, default in section
    }


@contextmanager
def as_failure() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, PipelineError | OSError):
            raise dg.Failure(explain(error), allow_retries=False) from error
        if explain(error) == NO_GPU_MEMORY:
            raise dg.Failure(NO_GPU_MEMORY, allow_retries=False) from PipelineError(NO_GPU_MEMORY)
        raise


@dg.resource(
    config_schema={
        "data": dg.Field(str, is_required=False, description="The data directory, if not that of `tlt ui`."),
        "settings": dg.Field(dg.Shape(_launchpad_fields(Settings())), is_required=False),
    },
    description="The season of this run, with the settings that override tlt.toml and season.toml.",
)
def season_run(context: dg.InitResourceContext) -> Iterator[SeasonRun]:
    config, run = context.resource_config, context.run
    assert run
    data = DataDirectory(Path(config["data"])) if "data" in config else default_data_directory()
    name, overrides, stages = (
        run.tags[PARTITION_TAG],
        config.get("settings", {}),
        _planned_stages(context) & set(UPSTREAM),
    )
    with as_failure():
        hold_run_lock(data, run.run_id)
        _run_named_seasons(data, data.season(name, overrides))
    with data.season_lock(name):
        with as_failure():
            season = replace(data.season(name, overrides), run_id=run.run_id)
            attempt = (
                Attempt(season, data.season(name, {}), overrides, stages == set(UPSTREAM)) if stages else None
            )
        yield SeasonRun(season, stages, attempt)


def _run_named_seasons(data: DataDirectory, season: Season) -> None:
    """A backfill's runs come in any order, so a run first brings the models that it names up to date."""
    from tlt_pipeline.defs.launch import launch

    needs, standings = {season.name: named_seasons(season)}, {}
    while unseen := [
        name for names in needs.values() for name in names if name in data.seasons() and name not in needs
    ]:
        standings[unseen[0]] = standing(data, unseen[0])
        needs[unseen[0]] = standings[unseen[0]].needs
    for name in running_order(needs):
        if (
            name in needs[season.name]
            and (one := standings[name]).is_stale
            and one.inputs != one.history.failed_inputs
        ):
            print(f"Running {name} first, as {season.name} names its model.", file=sys.stderr)
            try:
                launch(data, name, "report", one.overrides)
            except (PipelineError, OSError) as error:
                print(f"Warning: {name} failed, so its last model is used. {explain(error)}", file=sys.stderr)


def _planned_stages(context: dg.InitResourceContext) -> set[str]:
    assert context.instance and context.run and context.run.execution_plan_snapshot_id
    plan = context.instance.get_execution_plan_snapshot(context.run.execution_plan_snapshot_id)
    return set(plan.step_keys_to_execute)
