"""Gather what the report shows, and fill its template."""

from typing import Any

import jinja2
import pandas as pd

from tlt_pipeline.calibration.stage import is_calibrated
from tlt_pipeline.report import charts, pictures
from tlt_pipeline.report.findings import SPLIT_WORDS, beside_the_bogs, findings
from tlt_pipeline.report.growth_section import growth_section
from tlt_pipeline.report.ripeness_section import ripeness_section
from tlt_pipeline.report.time_lapse import time_lapses
from tlt_pipeline.report.traits_section import traits_section
from tlt_pipeline.results import library_versions
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.season import Season
from tlt_pipeline.settings import dotted
from tlt_pipeline.wording import count, day_text, short_day

MOST_ROWS = 200


def render_page(season: Season) -> tuple[str, list[str]]:
    """The HTML, and the findings that head it."""
    stages = {name: summary for name, summary in season.current_stages().items() if name != "report"}
    plots = season.table("photos", "plots")[["plot", "variety"]]
    colours = charts.variety_colours(plots["variety"].dropna())
    photos, found = season.table("photos"), findings(season)
    settings = season.settings.model_dump(mode="json", exclude={"models_dir", "scheduler"})
    ripeness = ripeness_section(season, colours)
    html = template("report.html").render(
        season=season,
        headlines=beside_the_bogs(season) if ripeness["bogs"] else found,
        colours=colours,
        uncalibrated=not is_calibrated(season),
        warnings={name: summary.warnings for name, summary in stages.items()},
        notes={name: summary.notes for name, summary in stages.items()},
        **ripeness,
        **traits_section(season, ripeness["latest"]),
        filmstrips=pictures.filmstrips(season),
        **growth_section(season, colours),
        metrics=_main_scores(season.table("encoder", "metrics")),
        split_words=SPLIT_WORDS,
        time_lapses=time_lapses(season),
        patch_pictures=pictures.patch_pictures(season),
        cards=pictures.card_pictures(season),
        tallies=_tallies(season),
        troubled_photos=rows_of(photos[(photos["status"] == "rejected") | photos["flags"].notna()]),
        unused_clicks=rows_of(season.table("berries", "unused_clicks")),
        most_rows=MOST_ROWS,
        settings=[(key, value) for key, value in dotted(settings) if value not in (None, [])],
        models={name: revision for summary in stages.values() for name, revision in summary.models.items()},
        versions=library_versions(),
    )
    return html, found


def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("tlt_pipeline.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"day": day_text, "short_day": short_day, "of": count, "percent": "{:.0%}".format}
    return environment.get_template(name)


def _main_scores(metrics: pd.DataFrame) -> list[Any]:
    main = metrics["metric"].isin(["mae_days", "accuracy", "agreement"]) | (metrics["head"] == "rot")
    return rows_of(metrics[main])


def _tallies(season: Season) -> dict[str, dict[str, int]]:
    def tally(stage: str, column: str, words: dict[str, str]) -> dict[str, int]:
        counts = season.table(stage)[column].value_counts()
        return {text: int(counts[value]) for value, text in words.items() if value in counts}

    patches = season.table("patches")
    dropped = {"frame": "on the pipe frame", "card": "on the card", "outside": "outside the photo"}
    cut = {"used": patches["patches"].sum()} | {
        text: patches[f"dropped_{cause}"].sum() for cause, text in dropped.items()
    }
    return {
        "Photos": tally(
            "photos",
            "status",
            {"ok": "used", "rejected": "rejected", "excluded": "excluded", "duplicate": "copies"},
        ),
        "Colour": tally(
            "calibration",
            "status",
            {"card": "by a card in the photo", "session": "by the session's card", "none": "uncalibrated"},
        ),
        "Alignment": tally("alignment", "status", {"ok": "aligned", "failed": "failed"}),
        "Patches": {text: int(number) for text, number in cut.items() if number},
        "Berry masks": tally(
            "berries",
            "source",
            {"click": "from a click", "tracked": "followed from another date", "detected": "detected"},
        ),
    }
