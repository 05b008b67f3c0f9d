"""Tracks, forecasts and leads, and the model that another season can name."""

from tlt_pipeline.encoder.crops import SCALES
from tlt_pipeline.growth_model import describe, named_model
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest

VERSION = 6


def model_trajectories(season: Season) -> Outcome:
    """Its `model` fact is the store's key to the season's growth model, if it has one."""
    stages, settings = season.current_stages(), season.settings
    maps, named = stages["latent_map"].facts["keys"], stages["encoder"].facts["named"]
    horizon, seed = settings.trajectories.forecast_days, settings.training.seed
    keys = {scale: digest("trajectories", VERSION, key, horizon, seed) for scale, key in maps.items()}
    judging = settings.trajectories.model_dump(include={"check_variety", "off_course_days"})
    keys["leads"] = digest("leads", VERSION, keys["patch"], judging)

    def fit(part: str) -> Record:
        if part == "leads":
            return _leads(season, keys["patch"])
        return _forecasts(season, part, maps[part], part in named)

    outcome = season.fit_each(keys, fit)
    if scales := [scale for scale in SCALES if scale in set(outcome.tables["tracks"]["scale"])]:
        about = describe(season, scales).model_dump()
        key = outcome.facts["model"] = digest("growth model", keys, about)
        if not season.store.has(key):
            season.store.put(key, {"about": about, **_model_parts(season, scales, keys)})
    return outcome


def _forecasts(season: Season, scale: str, map_key: str, is_named: bool) -> Record:
    points = season.store.read(map_key, "map_points")["map_points"]
    if points.empty:
        return {name: make_table(name) for name in ("tracks", "rollouts", "forecasts", "backtest")}
    from tlt_pipeline.trajectories.forecasts import named_forecasts, own_forecasts, subject_points

    points = subject_points(points, season.table("photos", "plots"))
    horizon, seed = season.settings.trajectories.forecast_days, season.settings.training.seed
    if is_named and (named := named_model(season)):
        return named_forecasts(points, named.part(scale, "courses"), scale, horizon, seed)
    return own_forecasts(points, scale, horizon, seed)


def _leads(season: Season, forecasts_key: str) -> Record:
    forecasts = season.store.read(forecasts_key, "tracks", "days_later")
    if forecasts["tracks"].empty:
        return {"leads": make_table("leads")}
    from tlt_pipeline.leads.pace import Pace
    from tlt_pipeline.leads.season_leads import find_leads

    named, pace = named_model(season), None
    if named and "days_later" in forecasts and (stored := named.part("patch", "pace")):
        pace = Pace.from_json(stored, forecasts["days_later"])
    return find_leads(season, pace)


def _model_parts(season: Season, scales: list[str], keys: dict[str, str]) -> Record:
    stages = season.current_stages()
    parts = {"patch_pace": season.store.read(keys["leads"], "pace").get("pace")}
    for scale in scales:
        for name, stage in (("encoder", "encoder"), ("projection", "latent_map")):
            parts[f"{scale}_{name}"] = season.store.read(stages[stage].facts["keys"][scale], "model")["model"]
        parts[f"{scale}_courses"] = season.store.read(keys[scale], "courses")["courses"]
    return parts
