"""Ripeness by plot and date, and what follows from it: risk dates, the varieties' order, and heat."""

import pandas as pd

from tlt_pipeline.calibration.stage import is_calibrated
from tlt_pipeline.ripeness.heat import heat_days, season_start, weather_table
from tlt_pipeline.ripeness.risk import risk_tables
from tlt_pipeline.ripeness.shares import ripeness_table
from tlt_pipeline.ripeness.weather_file import read_weather
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest, table_digest
from tlt_pipeline.temperatures import parse_celsius
from tlt_pipeline.user_files import find_table

VERSION = 5


def summarise_ripeness(season: Season) -> Outcome:
    settings = season.settings.ripeness
    weather, warnings = _weather(season)
    berries = season.current_stages()["berries"].digest

    def summarise(_: str) -> Record:
        searched = season.table("berries", "searched_photos")
        ripeness = ripeness_table(season.table("berries"), searched, is_calibrated(season), settings.finished)
        tables = risk_tables(ripeness, season.table("photos", "plots"), settings)
        risk, degree_days = tables["risk"], weather.set_index("date")["degree_days_f"]
        ripeness["degree_days_f"] = degree_days.reindex(ripeness["date"]).to_numpy()
        risk["degree_days_f"] = degree_days.reindex(risk["risk_date"]).to_numpy()
        return {"ripeness": ripeness, **tables, "weather": weather, "heat_days": heat_days(risk, weather)}

    key = digest("ripeness", VERSION, berries, settings.model_dump(), table_digest(weather))
    outcome = season.fit_each({"ripeness": key}, summarise)
    outcome.warnings += warnings
    return outcome


def _weather(season: Season) -> tuple[pd.DataFrame, list[str]]:
    settings, photos = season.settings.ripeness, season.table("photos")
    dates = photos.loc[photos["status"] == "ok", "date"].dropna()
    file = find_table(season.folder, "weather")
    if not file or dates.empty:
        return make_table("weather"), []
    daily = read_weather(file, season.settings.photos.date_order)
    start = season_start(dates.min(), settings.degree_days_from)
    return weather_table(daily, start, dates.max(), parse_celsius(settings.hot_from))
