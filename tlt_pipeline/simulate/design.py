"""The simulated trial: what is planted where, and on which dates it is photographed."""

import datetime as dt
import math
import zlib
from dataclasses import dataclass

import numpy as np

TREATMENTS = ("control", "treated")
ROT_SHARE = {"control": 0.22, "treated": 0.05, "": 0.04}
NEW_YEARS_EVE = dt.date(2023, 12, 31)
SESSION_SPAN = (dt.date(2024, 6, 4), dt.date(2024, 9, 14))
FLIGHT_SPAN = (dt.date(2024, 7, 26), dt.date(2024, 9, 13))
EARLIEST_RED_DATE = dt.date(2024, 8, 17)
SMALLEST_SIDE_PX = 64


@dataclass(frozen=True)
class Design:
    """The size of a simulated season. The same design gives the same bytes."""

    seed: int = 0
    varieties: int = 3
    treatments: int = 2  # 1 or 2: control, treated
    replicates: int = 2
    sessions: int = 6
    photo_px: tuple[int, int] = (1120, 747)  # width, height
    bogs: int = 2  # 0 for no flights
    flights: int = 4
    photos_per_flight: int = 2  # of each bog
    drone_px: tuple[int, int] = (608, 456)
    tracked_plots: int = 3  # spread over the varieties; 0 for none
    tracks_per_plot: int = 3
    clicks_per_drone_photo: int = 8  # every berry of a corner that holds so many
    lead_days: tuple[tuple[str, float], ...] = ()  # plots planted ahead of their variety's schedule

    def __post_init__(self) -> None:
        limits = {
            "varieties": (1, math.inf),
            "treatments": (1, len(TREATMENTS)),
            "sessions": (0, _days_in(SESSION_SPAN)),
            "flights": (0, _days_in(FLIGHT_SPAN)),
        }
        for name, value in vars(self).items():
            low, high = limits.get(name, (0, math.inf))
            if isinstance(value, int) and not low <= value <= high:
                allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise ValueError(f"{name} must be {allowed}, not {value}")
        if min(*self.photo_px, *self.drone_px) < SMALLEST_SIDE_PX:
            raise ValueError(f"a simulated photo needs at least {SMALLEST_SIDE_PX} px on each side")
        if unknown := set(dict(self.lead_days)) - {plot.name for plot in trial_plots(self) + bogs(self)}:
            raise ValueError(f"lead_days names plots that are not planted: {', '.join(sorted(unknown))}")


@dataclass(frozen=True)
class Variety:
    name: str
    red_day: float  # day of the year on which half its berries are red
    days_per_class: float
    leaf_length_mm: float
    leaf_aspect: float  # width over length
    leaf_lab_shift: tuple[float, float, float]
    uprights_per_m2: float
    berry_diameter_mm: float
    berry_elongation: float


@dataclass(frozen=True)
class Plot:
    """A marked plot, or a bog, which has no treatment and no place in the trial's grid."""

    name: str
    key: str  # seeds the plot; unlike the name, it stays the same when the trial grows
    variety: Variety
    lead_days: float
    scatter_days: float
    visit_s: int  # when it is photographed, after the card
    treatment: str = ""
    rep: int | None = None
    row: int | None = None
    column: int | None = None

    @property
    def red_day(self) -> float:
        return self.variety.red_day + self.scatter_days - self.lead_days


def random_stream(seed: int, *key: object) -> np.random.Generator:
    """Random numbers that depend on the key alone, never on what else was drawn or in which order."""
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in key)])


def day_of_year(date: dt.date) -> int:
    return (date - NEW_YEARS_EVE).days


def date_of(day: float) -> dt.date:
    return NEW_YEARS_EVE + dt.timedelta(days=round(day))


def variety(seed: int, index: int) -> Variety:
    """Sim-A, Sim-B and Sim-C ripen in that order, 9.5 days apart; further varieties fill the gaps."""
    rng = random_stream(seed, "variety", index)
    # Strides round a circle keep any number of varieties apart, where random draws could make twins.
    size, tone, shape = 2 * ((rng.uniform(0, 0.08, 3) + index * np.array([0.38, 0.71, 0.29])) % 1) - 1
    return Variety(
        name=f"Sim-{_letters(index)}",
        red_day=day_of_year(EARLIEST_RED_DATE) + (index * 9.5) % 24.7,
        days_per_class=rng.uniform(9, 11.5),
        leaf_length_mm=9.6 * (1 + 0.1 * size),
        leaf_aspect=0.46 + 0.04 * shape,
        leaf_lab_shift=(2 * tone, rng.uniform(-2, 2), 3.5 * tone),
        uprights_per_m2=4500 * (1 - 0.15 * size) * rng.uniform(0.93, 1.07),
        berry_diameter_mm=14.2 + 0.8 * tone,
        berry_elongation=1.16 + 0.12 * shape,
    )


def trial_plots(design: Design) -> list[Plot]:
    """Complete blocks, one per replicate, numbered block by block and placed at random within each."""
    block_size = design.varieties * design.treatments
    columns = math.ceil(math.sqrt(block_size))
    rows_per_block = math.ceil(block_size / columns)
    varieties = [variety(design.seed, index) for index in range(design.varieties)]
    plots: list[Plot] = []
    for rep in range(design.replicates):
        places = random_stream(design.seed, "layout", rep).permutation(block_size).tolist()
        for entry, place in enumerate(places):
            variety_index, treatment_index = divmod(entry, design.treatments)
            name, key = f"P{len(plots) + 1:03d}", f"{variety_index}/{treatment_index}/{rep}"
            plots.append(
                Plot(
                    name=name,
                    key=key,
                    variety=varieties[variety_index],
                    lead_days=dict(design.lead_days).get(name, 0.0),
                    scatter_days=random_stream(design.seed, "scatter", key).normal(0, 1.2),
                    visit_s=60 + (40 * variety_index + 20 * treatment_index + 1201 * rep) % (6 * 3600),
                    treatment=TREATMENTS[treatment_index],
                    rep=rep + 1,
                    row=rep * rows_per_block + place // columns + 1,
                    column=place % columns + 1,
                )
            )
    return plots


def bogs(design: Design) -> list[Plot]:
    names = [f"B{index + 1}" for index in range(design.bogs)]
    return [
        Plot(
            name=name,
            key=name,
            variety=variety(design.seed, index % design.varieties),
            lead_days=dict(design.lead_days).get(name, 0.0),
            scatter_days=random_stream(design.seed, "scatter", name).normal(0, 1.2),
            visit_s=(120 + 600 * index) % (6 * 3600),
        )
        for index, name in enumerate(names)
    ]


def tracked_plots(design: Design) -> set[str]:
    """One plot of each variety before a second of any; controls first, since they rot more."""
    plots = sorted(trial_plots(design), key=lambda plot: (plot.rep, plot.treatment))
    return {plot.name for plot in plots[: design.tracked_plots]}


def session_dates(design: Design) -> list[dt.date]:
    """Closer together late in the season, so that even a few dates see the fruit ripen."""
    return _uneven_dates(random_stream(design.seed, "sessions"), SESSION_SPAN, design.sessions, 0.75)


def flight_dates(design: Design) -> list[dt.date]:
    count = design.flights if design.bogs and design.photos_per_flight else 0
    return _uneven_dates(random_stream(design.seed, "flights"), FLIGHT_SPAN, count, 0.9)


def _uneven_dates(
    rng: np.random.Generator, span: tuple[dt.date, dt.date], count: int, exponent: float
) -> list[dt.date]:
    if count < 2:
        return [span[1]] * count
    steps = np.arange(count, dtype=float)
    steps[1:-1] += rng.uniform(-0.2, 0.2, count - 2)
    # Each date has a day of its own; only the spare days are shared out unevenly.
    spare_days = np.round((_days_in(span) - count) * (steps / steps[-1]) ** exponent)
    return [span[0] + dt.timedelta(days=index + spare) for index, spare in enumerate(spare_days)]


def _days_in(span: tuple[dt.date, dt.date]) -> int:
    return (span[1] - span[0]).days + 1


def _letters(index: int) -> str:
    """A to Z, then AA, AB and so on."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
