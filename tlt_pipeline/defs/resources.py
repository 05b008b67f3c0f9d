"""The resource through which assets reach their season. It holds the season's lock for the whole run."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import BaseModel

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.defs.checks import check_results
from tlt_pipeline.defs.metadata import describe_stage
from tlt_pipeline.defs.partitions import PARTITION_TAG
from tlt_pipeline.errors import PipelineError
from tlt_pipeline.results import publish
from tlt_pipeline.season import Season
from tlt_pipeline.settings import Settings
from tlt_pipeline.stages import stage_function


@dataclass
class SeasonRun:
    season: Season
    pending: set[str]
    """The stages that this run has yet to finish."""

    def materialize(self, stage: str) -> dg.MaterializeResult:
        """Run the stage. The run's last one also publishes, so a failed run leaves the old results."""
        with as_failure():
            summary = self.season.run(stage, stage_function(stage))
            self.pending.discard(stage)
            if not self.pending:
                publish(self.season)
        counts = f"{summary.computed:>7,} computed {summary.reused:>7,} reused"
        print(f"{stage:<15} {counts} {summary.seconds:>7.1f} s", file=sys.stderr)
        return dg.MaterializeResult(
            metadata=describe_stage(self.season, stage, summary),
            check_results=check_results(self.season, stage),
        )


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
    except (PipelineError, OSError) as error:
        raise dg.Failure(str(error), allow_retries=False) from error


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
    name = run.tags[PARTITION_TAG]
    with as_failure():
        season = replace(data.season(name, config.get("settings", {})), run_id=run.run_id)
    with data.season_lock(name):
        yield SeasonRun(season, _planned_stages(context))


def _planned_stages(context: dg.InitResourceContext) -> set[str]:
    assert context.instance and context.run and context.run.execution_plan_snapshot_id
    plan = context.instance.get_execution_plan_snapshot(context.run.execution_plan_snapshot_id)
    return set(plan.step_keys_to_execute)
