"""Write a simulated season, laid out as a breeder's would be.

2024-06-04/P001.jpg, 2024-06-04/card.jpg
drone/2024-08-02/B1/DJI_0001.JPG, drone/2024-08-02/card.jpg
plots.csv, clicks/berries.csv, clicks/complete.csv, weather.csv, season.toml
"""

import datetime as dt
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pandas as pd

from tlt_pipeline.parallel import map_ahead
from tlt_pipeline.simulate import truth
from tlt_pipeline.simulate.camera import DRONE_CAMERA, HAND_CAMERA, random_light, save_jpeg
from tlt_pipeline.simulate.clicks import (
    AREA_COLUMNS,
    CLICK_COLUMNS,
    aim,
    choose_tracks,
    click_table,
    corner_of,
)
from tlt_pipeline.simulate.design import (
    Design,
    Plot,
    bogs,
    flight_dates,
    random_stream,
    session_dates,
    tracked_plots,
    trial_plots,
    variety,
)
from tlt_pipeline.simulate.photo import Kind, Shot, take_photo
from tlt_pipeline.simulate.weather import weather

# With very few sessions the shoots move as if they were closer in time, or no two would match.
LONGEST_DRIFT_DAYS = 22
MOST_THREADS = 8
MOST_PIXELS_AT_ONCE = 200_000_000


@dataclass(frozen=True)
class _Record:
    """What is kept of a photo once its pixels are on disk."""

    shot: Shot
    row: dict[str, object]
    berries: pd.DataFrame
    aimed: pd.DataFrame  # the berries that may be clicked, and where
    areas: list[dict[str, object]]  # in which every berry is clicked


def photo_count(design: Design) -> int:
    """How many photos `render_season` writes, cards included."""
    return len(_shots(design))


def render_season(
    design: Design, folder: Path, truth_folder: Path, on_photo: Callable[[], object] = lambda: None
) -> None:
    """Write the season to `folder` and its truth to `truth_folder`, replacing files of the same names.

    `on_photo` is called in the caller's thread, once for each photo.
    """
    if truth_folder.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"the truth must be kept outside the season, but {truth_folder} is in {folder}")
    (folder / "clicks").mkdir(parents=True, exist_ok=True)
    truth_folder.mkdir(parents=True, exist_ok=True)
    (folder / "season.toml").write_text("simulated = true\n")
    _write_plots(trial_plots(design) + bogs(design), folder, truth_folder)

    if flight_dates(design):
        _write(weather(design), folder / "weather.csv")

    clicks_path = folder / "clicks" / "berries.csv"
    _write(pd.DataFrame(columns=CLICK_COLUMNS), clicks_path)
    photo_rows, areas, first = [], [], True
    # A plot's tables are written as soon as it is done: a large trial has millions of berries.
    for plot, group in groupby(_records(design, folder, truth_folder, on_photo), lambda r: r.shot.plot.name):
        records = list(group)
        photo_rows += [record.row for record in records]
        areas += [area for record in records for area in record.areas]
        if records[0].shot.kind == "card":
            continue
        berries, clicks = _berries_and_clicks(design, records)
        dates = sorted({record.shot.taken.date().isoformat() for record in records})
        _write(berries, truth_folder / "berries.csv", append=not first)
        _write(truth.ripeness_table(plot, dates, berries), truth_folder / "ripeness.csv", append=not first)
        _write(clicks, clicks_path, append=True)
        first = False
    _write(pd.DataFrame(photo_rows), truth_folder / "photos.csv")
    if areas:
        _write(pd.DataFrame(areas, columns=AREA_COLUMNS), folder / "clicks" / "complete.csv")


def _shots(design: Design) -> list[Shot]:
    """Every photo of the season: the cards, then plot by plot."""
    seed, shots = design.seed, []
    verge = Plot("", "verge", variety(seed, 0), lead_days=0, scatter_days=0, visit_s=0)
    for camera, dates, size_px, plots in (
        (HAND_CAMERA, session_dates(design), design.photo_px, trial_plots(design)),
        (DRONE_CAMERA, flight_dates(design), design.drone_px, bogs(design)),
    ):
        drift_days = 0
        for previous, date in zip(dates[:1] + dates, dates, strict=False):
            drift_days += min((date - previous).days, LONGEST_DRIFT_DAYS)
            light = random_light(random_stream(seed, "light", camera.model, date))
            for plot in [verge, *plots]:
                for number in range(design.photos_per_flight if plot.name and camera is DRONE_CAMERA else 1):
                    path, kind, ground_key = _place(plot, date, number, flown=camera is DRONE_CAMERA)
                    start = dt.datetime.combine(date, dt.time(10))
                    taken = start + dt.timedelta(seconds=plot.visit_s + 3 * number)
                    shots.append(
                        Shot(seed, path, kind, plot, ground_key, taken, drift_days, camera, light, size_px)
                    )
    return sorted(shots, key=lambda shot: (len(shot.plot.name), shot.plot.name))


def _place(plot: Plot, date: dt.date, number: int, *, flown: bool) -> tuple[str, Kind, str]:
    """A photo's path, its kind, and the key of its ground, which only a marked plot's photos share."""
    session = f"drone/{date}" if flown else f"{date}"
    if not plot.name:
        return f"{session}/card.jpg", "card", session
    if flown:
        path = f"{session}/{plot.name}/DJI_{number + 1:04d}.JPG"
        return path, "drone", path
    return f"{session}/{plot.name}.jpg", "plot", plot.key


def _records(
    design: Design, folder: Path, truth_folder: Path, on_photo: Callable[[], object]
) -> Iterator[_Record]:
    """Render on several threads, and yield in the order of the shots."""
    tracked = tracked_plots(design)

    def render(shot: Shot) -> _Record:
        photo = take_photo(shot)
        save_jpeg(folder / shot.path, photo.rgb, shot.camera, photo.exposure, shot.taken)
        if shot.kind != "card":
            truth.save_mask(truth_folder, shot, photo)
        berries, rng = truth.berry_table(shot, photo), shot.stream("clicks")
        clickable, area = truth.visible(berries), list[dict[str, object]]()
        if shot.kind == "drone":
            clickable, area = corner_of(clickable, design.clicks_per_drone_photo, shot)
        elif shot.plot.name not in tracked:
            clickable = clickable.head(0)
        return _Record(shot, truth.photo_row(shot, photo), berries, aim(rng, clickable, photo.labels), area)

    for record in map_ahead(render, _shots(design), _most_threads(design)):
        on_photo()
        yield record


def _most_threads(design: Design) -> int:
    pixels = max(width * height for width, height in (design.photo_px, design.drone_px))
    return max(1, min(MOST_THREADS, MOST_PIXELS_AT_ONCE // pixels))


def _berries_and_clicks(design: Design, records: list[_Record]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One plot's true berries and its clicks, with tracks named in both."""
    berries = pd.concat([record.berries for record in records], ignore_index=True)
    aimed = pd.concat([record.aimed for record in records], ignore_index=True)
    shot = records[0].shot
    if shot.kind == "plot":
        rng = random_stream(design.seed, "tracks", shot.plot.key)
        tracks = choose_tracks(rng, shot.plot.name, aimed, design.tracks_per_plot)
        berries["track"], aimed["track"] = berries["berry"].map(tracks), aimed["berry"].map(tracks)
        aimed = aimed.dropna(subset="track")
    return berries, click_table(aimed)


def _write_plots(plots: list[Plot], folder: Path, truth_folder: Path) -> None:
    table = pd.DataFrame(
        [(p.name, p.variety.name, p.treatment, p.rep, p.rep, p.row, p.column) for p in plots],
        columns=["plot", "variety", "treatment", "rep", "block", "row", "column"],
        dtype=object,  # keeps whole numbers whole beside the bogs' blanks
    )
    _write(table, folder / "plots.csv")
    _write(table.join(pd.DataFrame([truth.plot_row(plot) for plot in plots])), truth_folder / "plots.csv")


def _write(table: pd.DataFrame, path: Path, *, append: bool = False) -> None:
    table.to_csv(path, mode="a" if append else "w", header=not append, index=False, lineterminator="\n")
