"""The `tlt` command. Each command imports what it needs, so that help and errors come at once."""

import atexit
import gc
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tlt_pipeline.errors import InputError, PipelineError
from tlt_pipeline.graph import UPSTREAM

if TYPE_CHECKING:
    from tlt_pipeline.data_directory import DataDirectory
    from tlt_pipeline.season import Season


def _data_directory(context: click.Context, option: click.Parameter, root: Path) -> DataDirectory:
    from tlt_pipeline.data_directory import DataDirectory

    return DataDirectory(root.expanduser().absolute())


def _overrides(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    from tlt_pipeline.settings import parse_assignments

    return parse_assignments(pairs)


data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default="data",
    envvar="TLT_DATA",
    show_default=True,
    callback=_data_directory,
    help="Where results and the store are kept.",
)
set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_overrides,
    help="A setting for this run, such as features.backbone=dinov2-small.",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tlt-pipeline")
def tlt() -> None:
    """Turn a season of cranberry photos into growth trajectories and ripeness reports."""


@tlt.command()
@click.argument("seasons", nargs=-1, required=True, metavar="FOLDER|SEASON...")
@data_option
@click.option("--until", type=click.Choice(list(UPSTREAM)), default="report", help="Stop after this asset.")
@set_option
def run(seasons: tuple[str, ...], data: DataDirectory, until: str, overrides: dict[str, Any]) -> None:
    """Process each season, and write its report. Only what has changed is computed."""
    statuses = [0]
    for season in seasons:
        try:
            _run_season(data, data.locate(season), until, overrides)
        except (PipelineError, OSError) as error:
            statuses.append(_explain(error))
    sys.exit(1 if 1 in statuses else max(statuses))


@tlt.command()
@click.argument("folder")
@data_option
@click.option("--deep", is_flag=True, help="Look inside every photo for cards, blur and damage.")
@set_option
def scan(folder: str, data: DataDirectory, deep: bool, overrides: dict[str, Any]) -> None:
    """Show how the photos were understood: plots, dates, gaps, cards and rejects."""
    from tlt_pipeline.scan import describe_season

    click.echo(describe_season(data.open_folder(data.locate(folder), overrides), deep))


@tlt.command()
@click.argument("season", metavar="FOLDER|SEASON")
@data_option
@click.option(
    "--backbone",
    multiple=True,
    help="A backbone, or all for the paper's four. By default, those already run.",
)
@click.option(
    "--withhold", multiple=True, metavar="A,B", help="Varieties to withhold together, for Tables 6 and 7."
)
@set_option
def tables(
    season: str,
    data: DataDirectory,
    backbone: tuple[str, ...],
    withhold: tuple[str, ...],
    overrides: dict[str, Any],
) -> None:
    """Make the time-lapse paper's Tables 2 to 7 for a season, beside the published figures."""
    opened = _admit(data, data.locate(season), overrides)

    from tlt_pipeline.defs.launch import launch, launch_paper_tables
    from tlt_pipeline.results import PAPER_TABLES

    if "encoder" not in opened.current_stages():
        launch(data, opened.name, "encoder", overrides)
    launch_paper_tables(data, opened.name, overrides, backbones=list(backbone), withhold=list(withhold))
    click.echo(f"Tables: {opened.results_dir / PAPER_TABLES}")


@tlt.command()
@data_option
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(data: DataDirectory, port: int) -> None:
    """Serve Dagster's UI on this computer, with the seasons and runs of `tlt run`."""
    from tlt_pipeline.defs.instance import open_instance

    open_instance(data).dispose()
    click.echo(f"Open http://127.0.0.1:{port} in a browser. Ctrl+C stops the server.")
    os.environ.update(DAGSTER_HOME=str(data.dagster_home), TLT_DATA=str(data.root))
    options = ["-m", "tlt_pipeline.defs", "-h", "127.0.0.1", "-p", str(port), "--log-level", "warning"]
    os.chdir(data.dagster_home)
    # A script's background job starts with SIGINT ignored, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(sys.executable, [sys.executable, "-m", "dagster", "dev", *options])


@tlt.command()
@data_option
@set_option
def demo(data: DataDirectory, overrides: dict[str, Any]) -> None:
    """Render a simulated season, run it, and print the report's path."""
    from tlt_pipeline.demo import render_demo

    _run_season(data, render_demo(data), "report", overrides)


def _admit(data: DataDirectory, folder: Path, overrides: dict[str, Any]) -> Season:
    """A wrong call is refused before the season is remembered, or Dagster is started."""
    from tlt_pipeline.photos.listing import list_photos

    list_photos(folder)
    season = data.open_folder(folder, overrides)
    data.remember(folder)
    return season


def _run_season(data: DataDirectory, folder: Path, until: str, overrides: dict[str, Any]) -> None:
    season = _admit(data, folder, overrides)

    from tlt_pipeline.defs.launch import launch
    from tlt_pipeline.results import closing_lines

    launch(data, season.name, until, overrides)
    click.echo("\n".join(closing_lines(season, until)))


def _explain(error: Exception) -> int:
    """Print the cause on one line, and return the exit status."""
    click.echo(f"Error: {error}", err=True)
    return 2 if isinstance(error, InputError) else 1


def _skip_last_sweep() -> None:
    # Triton, which torch brings, would print every object that is left as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # The libraries make millions of lasting objects. Sweeping them took a sixth of a run with nothing to do.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_sweep)
    try:
        tlt(prog_name="tlt")
    except (PipelineError, OSError) as error:
        sys.exit(_explain(error))
