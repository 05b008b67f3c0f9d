"""The season's table of leads, with a sentence on each that is missing."""

from tlt_pipeline.errors import InputError
from tlt_pipeline.leads.comparison import leads_table
from tlt_pipeline.leads.looks import plot_looks
from tlt_pipeline.leads.pace import LEAST_DATES, Pace
from tlt_pipeline.names.spelling import find_spelling, natural_order
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Season
from tlt_pipeline.store import Record
from tlt_pipeline.wording import some_of


def find_leads(season: Season, named_pace: Pace | None) -> Record:
    """Its `pace` can serve another season."""
    plots, settings = plot_looks(season), season.settings.trajectories
    check = _check_variety(
        season, sorted({plot.variety for plot in plots if plot.variety}, key=natural_order)
    )
    if not (pace := named_pace or Pace.fit(plots)):
        note = f"No plot's lead in days is given: that needs its photos on {LEAST_DATES} dates or more."
        return {"leads": make_table("leads"), "notes": [note]}
    table = leads_table(plots, pace, check, settings.off_course_days)
    missing, alone = table["lead_days"].isna(), table["peers"] == 0
    causes = {
        "there is no other plot of the same variety to compare with": alone,
        f"that needs {LEAST_DATES} dates shared with a peer, and clear growth over them": ~alone,
    }
    notes = [
        f"No lead in days for {some_of(table.loc[missing & which, 'plot'])}: {cause}."
        for cause, which in causes.items()
        if (missing & which).any()
    ]
    return {"leads": table, "notes": notes, "pace": pace.to_json()}


def _check_variety(season: Season, varieties: list[str]) -> str | None:
    if not (name := season.settings.trajectories.check_variety):
        return None
    if variety := find_spelling(name, varieties):
        return variety
    known = f"Give one of {some_of(varieties, 12)}" if varieties else "Name the plots' varieties in plots.csv"
    raise InputError(f"trajectories.check_variety is '{name}', but no plot of it has photos. {known}.")
