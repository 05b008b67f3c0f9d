"""Make the report, unless nothing that it shows has changed."""

from importlib.metadata import version

from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest

VERSION = 6


def write_report(season: Season) -> Outcome:
    stages = {name: summary.digest for name, summary in season.current_stages().items() if name != "report"}
    key = digest(
        "report", VERSION, version("tlt-pipeline"), season.name, season.settings.model_dump(), stages
    )

    def render(_: str) -> Record:
        from tlt_pipeline.report.page import render_page

        html, findings = render_page(season)
        return {"html": html.encode(), "findings": findings}

    outcome = season.fit_each({"report": key}, render)
    outcome.facts["findings"] = season.store.read(key, "findings")["findings"]
    return outcome
