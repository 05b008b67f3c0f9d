"""The few sentences that open the report and close `tlt run`."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tlt_pipeline.encoder.recipes import RECIPES
from tlt_pipeline.photos.stage import used_photos
from tlt_pipeline.report.risk_words import heat_and_course_findings, risk_findings
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.wording import count, day_text, some_of

SPLIT_WORDS = {
    "plot": "plots that it has not seen",
    "track": "berries that it has not seen",
    "date": "dates that it has not seen",
    "side": "the side of each photo that it has not seen",
    "variety": "varieties that it has not seen",
}
MOST_PLOTS_NAMED = 4


def findings(season: Season) -> list[str]:
    return [
        extent(season),
        *_ripeness(season),
        *risk_findings(season),
        *heat_and_course_findings(season),
        *_growth(season.table("encoder", "metrics")),
        *_leads(season.table("trajectories", "leads")),
    ]


def beside_the_bogs(season: Season) -> list[str]:
    """What is left to say on the first screen, when each bog has its own card there."""
    return [*heat_and_course_findings(season), *_leads(season.table("trajectories", "leads")), extent(season)]


def latest_ripeness(ripeness: pd.DataFrame) -> pd.DataFrame:
    """Each plot's last date on its curve, reddest first, with the `change` since the date before."""
    ripeness = ripeness.dropna(subset="red_share")
    curves = ripeness[ripeness["in_curve"] == ripeness.groupby("plot")["in_curve"].transform("any")]
    curves = curves.assign(
        change=curves.groupby("plot")["red_share"].diff().where(curves["in_curve"]),
        date_before=curves.groupby("plot")["date"].shift(),
    )
    return curves.groupby("plot").tail(1).sort_values("red_share", ascending=False, kind="stable")


def extent(season: Season) -> str:
    photos = used_photos(season, "plot", "drone")
    if photos.empty:
        return "The season has only card photos."
    first, last = day_text(photos["date"].min()), day_text(photos["date"].max())
    when = (
        f"on {first}" if first == last else f"on {count(photos['date'].nunique(), 'date')}, {first} to {last}"
    )
    kind = "simulated photo" if season.settings.simulated else "photo"
    return f"{count(len(photos), kind)} of {count(photos['plot'].nunique(), 'plot')} {when}."


def _ripeness(season: Season) -> Iterator[str]:
    latest = rows_of(latest_ripeness(season.table("ripeness")))
    if not latest:
        yield "Ripeness: none, as no sound berries are clicked or detected."
    for row in latest if len(latest) <= MOST_PLOTS_NAMED else (latest[0], latest[-1]):
        which = (
            ""
            if len(latest) <= MOST_PLOTS_NAMED
            else ", the reddest,"
            if row is latest[0]
            else ", the least red,"
        )
        yield (
            f"{row.plot}{which} was {row.red_share:.0%} red on {day_text(row.date)} "
            f"({row.red_share_low:.0%} to {row.red_share_high:.0%}, "
            f"from {count(row.classed, 'berry')}{'' if row.calibrated else ', uncalibrated'})."
        )


def _growth(metrics: pd.DataFrame) -> Iterator[str]:
    times = {(row.scale, row.split): row for row in rows_of(metrics[metrics["metric"] == "mae_days"])}
    for scale in ("patch", "berry"):
        # The hardest split that the season allows.
        if row := next((times[scale, split] for split in SPLIT_WORDS if (scale, split) in times), None):
            verdict = "" if row.value < row.baseline else ", so it cannot tell the date"
            thing = "photo" if scale == "patch" and RECIPES[row.recipe].pools_photos else scale
            yield (
                f"Growth: on {SPLIT_WORDS[row.split]}, the model dates a {thing} with a mean error of "
                f"{row.value:.1f} days; a constant guess gives {row.baseline:.1f}{verdict}."
            )


def _leads(leads: pd.DataFrame) -> Iterator[str]:
    strays = rows_of(leads[leads["off_course"]])
    if len(strays) > MOST_PLOTS_NAMED:
        names = some_of(row.plot for row in strays)
        yield f"{count(len(strays), 'plot')} grow off their variety's course: {names}."
    elif strays:
        yield from map(stray_words, strays)
    elif compared := leads["lead_days"].count():
        yield f"Canopy: none of {count(compared, 'plot')} grows clearly ahead of its variety, or behind it."


def stray_words(row: Any) -> str:
    others = f"the other {row.variety} plots" if row.variety else "the other plots"
    if row.reason == "unlike":
        return f"{row.plot} looks unlike {others}, first on {day_text(row.date)}."
    least, most = sorted(map(abs, (row.lead_days_low, row.lead_days_high)))
    return (
        f"{row.plot} grows about {count(round(abs(row.lead_days)), 'day')} ({least:.0f} to {most:.0f}) "
        f"{'ahead of' if row.reason == 'ahead' else 'behind'} {others}, most clearly on {day_text(row.date)}."
    )
