"""The job that makes the paper's tables. It is no asset, so that "Materialize all" does not wait for it."""

import dagster as dg
from pydantic import Field

from tlt_pipeline.defs.partitions import seasons
from tlt_pipeline.defs.resources import SeasonRun, as_failure


class Choices(dg.Config):
    backbones: list[str] = Field(
        [], description="Names, or all. By default, those whose features are cached."
    )
    withhold: list[str] = Field([], description="Groups of varieties, each with commas between its names.")


@dg.op
def score_paper_tables(
    context: dg.OpExecutionContext, config: Choices, run: dg.ResourceParam[SeasonRun]
) -> None:
    from tlt_pipeline.paper_tables.making import make_paper_tables

    with as_failure():
        page = make_paper_tables(run.season, config.backbones, config.withhold)
    context.add_output_metadata({"page": dg.MetadataValue.path(page)})


@dg.job(partitions_def=seasons)
def paper_tables() -> None:
    """The time-lapse paper's Tables 2 to 7 from a season's features, beside the published figures."""
    score_paper_tables()
