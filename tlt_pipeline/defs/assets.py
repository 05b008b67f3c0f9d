"""One asset per stage, partitioned by season."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import dagster as dg

from tlt_pipeline.defs.checks import check_specs
from tlt_pipeline.defs.partitions import seasons
from tlt_pipeline.defs.resources import SeasonRun
from tlt_pipeline.graph import UPSTREAM

Run = dg.ResourceParam[SeasonRun]


def stage_asset(group: str) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    """An asset for the stage that the function is named after."""

    def define(function: Callable[..., Any]) -> dg.AssetsDefinition:
        stage = function.__name__
        return dg.asset(
            partitions_def=seasons,
            deps=UPSTREAM[stage],
            group_name=group,
            code_version=version("tlt-pipeline"),
            check_specs=check_specs(stage),
        )(function)

    return define


@stage_asset("prepare")
def photos(run: Run) -> dg.MaterializeResult:
    """Each photo's plot, date and kind, or the reason why it cannot be used."""
    return run.materialize("photos")


@stage_asset("prepare")
def calibration(run: Run) -> dg.MaterializeResult:
    """Each photo's colour correction, from the ColorChecker of its session."""
    return run.materialize("calibration")


@stage_asset("prepare")
def alignment(run: Run) -> dg.MaterializeResult:
    """Each plot photo's verified homography to its plot's reference photo."""
    return run.materialize("alignment")


@stage_asset("growth")
def patches(run: Run) -> dg.MaterializeResult:
    """The 224 px squares of ground in each plot photo, without the pipe frame and the card."""
    return run.materialize("patches")


@stage_asset("growth")
def patch_features(run: Run) -> dg.MaterializeResult:
    """The frozen backbone's features of each patch."""
    return run.materialize("patch_features")


@stage_asset("fruit")
def berry_detector(run: Run) -> dg.MaterializeResult:
    """A network that finds every berry, trained from clicks or named, and its scores on held-out clicks."""
    return run.materialize("berry_detector")


@stage_asset("fruit")
def berries(run: Run) -> dg.MaterializeResult:
    """Each clicked, tracked or detected berry, with its size, colour and albedo class."""
    return run.materialize("berries")


@stage_asset("growth")
def berry_features(run: Run) -> dg.MaterializeResult:
    """The frozen backbone's features of each tracked berry on each date."""
    return run.materialize("berry_features")


@stage_asset("growth")
def encoder(run: Run) -> dg.MaterializeResult:
    """The encoder, trained to tell date, variety, treatment and rot, and its scores on held-out data."""
    return run.materialize("encoder")


@stage_asset("growth")
def latent_map(run: Run) -> dg.MaterializeResult:
    """Each patch's and berry's place on a UMAP of the encoder's latent space."""
    return run.materialize("latent_map")


@stage_asset("growth")
def trajectories(run: Run) -> dg.MaterializeResult:
    """Each plot's track on the map, each variety's expected one, forecasts, and leads in days."""
    return run.materialize("trajectories")


@stage_asset("fruit")
def ripeness(run: Run) -> dg.MaterializeResult:
    """Class shares and red share per plot and date, each plot's risk date, and the varieties' order."""
    return run.materialize("ripeness")


@stage_asset("answers")
def traits(run: Run) -> dg.MaterializeResult:
    """Each plot's traits, the varieties' adjusted means and heritability, and a test against hand samples."""
    return run.materialize("traits")


@stage_asset("answers")
def report(run: Run) -> dg.MaterializeResult:
    """One HTML file that opens offline, published with the tables."""
    return run.materialize("report")
