"""Dagster's definitions: the only package that imports dagster. Loading it imports no model."""

import dagster as dg

from tlt_pipeline.defs import assets, paper_tables
from tlt_pipeline.defs.jobs import process_season
from tlt_pipeline.defs.resources import season_run
from tlt_pipeline.defs.sensors import new_photos, nightly_retry

defs = dg.Definitions(
    assets=dg.load_assets_from_modules([assets]),
    jobs=[process_season, paper_tables.paper_tables],
    sensors=[new_photos],
    schedules=[nightly_retry],
    resources={"run": season_run},
    # One process, so that libraries and models load once per run.
    executor=dg.in_process_executor,
)
