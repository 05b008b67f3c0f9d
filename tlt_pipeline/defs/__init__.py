"""Dagster's definitions: the only package that imports dagster. Loading it imports no model."""

import dagster as dg

from tlt_pipeline.defs import assets, paper_tables
from tlt_pipeline.defs.resources import season_run
from tlt_pipeline.defs.sensors import new_seasons

JOB_NAME = "process_season"

defs = dg.Definitions(
    assets=dg.load_assets_from_modules([assets]),
    jobs=[
        dg.define_asset_job(JOB_NAME, description="From a season's photos to its report."),
        paper_tables.paper_tables,
    ],
    sensors=[new_seasons],
    resources={"run": season_run},
    # One process, so that libraries and models load once per run.
    executor=dg.in_process_executor,
)
