"""The `tlt` command. Each command imports what it needs, so that help and errors come at once."""

import atexit
import gc
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tlt_pipeline.errors import InputError, PipelineError, StoppedError, explain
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
    from tlt_pipeline.results import named_seasons
    from tlt_pipeline.standing import running_order

    statuses, admitted = [0], {}

    @contextmanager
    def carrying_on() -> Iterator[None]:
        try:
            yield
        except (PipelineError, OSError) as error:
            statuses.append(_explain(error))
        except StoppedError:
            raise
        except Exception:
            # A fault of ours in one season must not stop the others either.
            traceback.print_exc()
            statuses.append(1)

    for given in seasons:
        with carrying_on():
            season = _admit(data, data.locate(given), overrides)
            admitted[season.name] = season
    order = list(admitted)
    # Seasons that name each other are refused by their own runs.
    with suppress(InputError):
        order = running_order({name: named_seasons(season) for name, season in admitted.items()})
    for name in order:
        if len(seasons) > 1:
            click.echo(f"Season {name}", err=True)
        with carrying_on():
            _run_season(data, admitted[name], until, overrides)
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
@click.option("--port", type=click.IntRange(1, 65534), default=3000, show_default=True)
@click.option(
    "--settle",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="How long a season's files must rest before it is run (30).",
)
def ui(data: DataDirectory, port: int, settle: float | None) -> None:
    """Serve Dagster's UI on this computer, and run each season when its files change."""
    import subprocess

    from tlt_pipeline import report_server
    from tlt_pipeline.defs.instance import open_instance

    open_instance(data).dispose()
    (data.dagster_home / report_server.PORT_FILE).write_text(str(port + 1))
    subprocess.Popen([sys.executable, "-m", report_server.__name__, data.root / "results", str(port + 1)])
    os.environ.update({} if settle is None else {"TLT_SETTLE_SECONDS": str(settle)})
    click.echo(f"Open http://127.0.0.1:{port} in a browser. Ctrl+C stops the server.")
    os.environ.update(DAGSTER_HOME=str(data.dagster_home), TLT_DATA=str(data.root))
    options = ["-m", "tlt_pipeline.defs", "-h", "127.0.0.1", "-p", str(port), "--log-level", "warning"]
    os.chdir(data.dagster_home)
    # A script's background job starts with SIGINT ignored, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Its successor needs a project folder, which an installed package has not.
    os.execv(
        sys.executable,
        [sys.executable, "-W", "ignore:Function `dev_command`", "-m", "dagster", "dev", *options],
    )


@tlt.command()
@data_option
@set_option
def demo(data: DataDirectory, overrides: dict[str, Any]) -> None:
    """Render a simulated season, run it, and print the report's path."""
    from tlt_pipeline.demo import render_demo

    _run_season(data, _admit(data, render_demo(data), overrides), "report", overrides)


@tlt.command()
@click.argument("seasons", nargs=-1, metavar="[SEASON]...")
@data_option
def compare(seasons: tuple[str, ...], data: DataDirectory) -> None:
    """Write a page that sets seasons side by side: these, or all that have a report."""
    from tlt_pipeline.report.comparison import compare_seasons

    click.echo(f"Comparison: {compare_seasons(data.root / 'results', [Path(name).name for name in seasons])}")


@tlt.command()
@click.argument("season", required=False, metavar="[FOLDER|SEASON]")
@data_option
@click.option("--port", type=click.IntRange(1, 65535), default=3002, show_default=True)
@click.option("--browser/--no-browser", default=True, help="Whether to open the page.")
@set_option
def review(
    season: str | None, data: DataDirectory, port: int, browser: bool, overrides: dict[str, Any]
) -> None:
    """Click berries, correct tracks, and fix or exclude photos, in a browser."""
    from tlt_pipeline.review.server import serve
    from tlt_pipeline.standing import latest_season, standing

    name = _admit(data, data.locate(season or latest_season(data)), overrides).name
    serve(data, name, standing(data, name).overrides | overrides, port, browser)


@tlt.command()
@data_option
def status(data: DataDirectory) -> None:
    """Show each season, its last runs, whether it is stale, and the disk that is used."""
    from tlt_pipeline.housekeeping import status_lines

    click.echo("\n".join(status_lines(data)))


@tlt.command()
@data_option
@click.option("--dry-run", is_flag=True, help="Only say how much would be removed.")
def prune(data: DataDirectory, dry_run: bool) -> None:
    """Free the store of what no season's results rest on. Nothing that you made is touched."""
    from tlt_pipeline import housekeeping

    click.echo(housekeeping.prune(data, dry_run))


@tlt.command()
@data_option
@click.option(
    "--backbone", multiple=True, help="A backbone, or all for the paper's four. By default, that of tlt.toml."
)
@click.option(
    "--to", type=click.Path(file_okay=False, path_type=Path), help="Also copy them here, as a models_dir."
)
def fetch(data: DataDirectory, backbone: tuple[str, ...], to: Path | None) -> None:
    """Download the models' weights, so that runs need no network."""
    from tlt_pipeline import housekeeping

    for line in housekeeping.fetch(data, backbone, to):
        click.echo(line)


def _admit(data: DataDirectory, folder: Path, overrides: dict[str, Any]) -> Season:
    """A wrong call is refused before the season is remembered, or Dagster is started."""
    from tlt_pipeline.photos.listing import list_photos

    list_photos(folder)
    season = data.open_folder(folder, overrides)
    data.remember(folder)
    return season


def _run_season(data: DataDirectory, season: Season, until: str, overrides: dict[str, Any]) -> None:
    from tlt_pipeline.defs.launch import launch
    from tlt_pipeline.results import closing_lines

    launch(data, season.name, until, overrides)
    click.echo("\n".join(closing_lines(season, until)))


def _explain(error: Exception) -> int:
    """Print the cause on one line, and return the exit status."""
    click.echo(f"Error: {explain(error)}", err=True)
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
    except (PipelineError, StoppedError, OSError) as error:
        sys.exit(_explain(error))
