"""The job that materializes every asset of a season."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.settings import nested

JOB_NAME = "process_season"

process_season = dg.define_asset_job(JOB_NAME, description="From a season's photos to its report.")


def run_config(data: DataDirectory, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The console gets only each stage's line. Dagster's own log is in its UI."""
    return {
        "resources": {"run": {"config": {"data": str(data.root), "settings": nested(overrides)}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
