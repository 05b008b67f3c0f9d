"""Fit each scale's map to a sample of its crops, or take a named one, and place every crop on it."""

import numpy as np

from tlt_pipeline.encoder.crops import features_by_photo, list_crops, load_crops, sample_crops
from tlt_pipeline.encoder.recipes import RECIPES
from tlt_pipeline.growth_model import named_model
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest

VERSION = 2
MOST_CROPS = 6000


def map_latents(season: Season) -> Outcome:
    facts = season.current_stages()["encoder"].facts
    keys = {scale: digest("latent_map", VERSION, key) for scale, key in facts["keys"].items()}
    return season.fit_each(
        keys, lambda scale: _fit(season, scale, facts["keys"][scale], scale in facts["named"])
    )


def _fit(season: Season, scale: str, encoder_key: str, is_named: bool) -> Record:
    """`unseen_x` and `unseen_y` are a crop's place by an encoder that has never seen its plot."""
    stored = season.store.read(encoder_key)
    if "model" not in stored:
        return {"map_points": make_table("map_points")}
    from tlt_pipeline.encoder.network import Encoder
    from tlt_pipeline.latent_map.projection import Projection, fit_projection

    encoder, crops = Encoder.from_bytes(stored["model"]), list_crops(season, scale)
    training, strangers = season.settings.training, stored.get("strangers", {})
    if is_named and (named := named_model(season)):
        projection = Projection.from_bytes(named.part(scale, "projection"))
    else:
        sample = sample_crops(crops, MOST_CROPS, training.seed)
        latents, by_date = encoder.latents(load_crops(season, sample)), "time" in training.heads
        projection = fit_projection(latents, sample, RECIPES[training.recipe], training.seed, by_date)
    others = {name: Encoder.from_bytes(stored[name]) for name in set(strangers.values())}
    places = []
    for plot, features in zip(
        crops.drop_duplicates("path")["plot"], features_by_photo(season, crops), strict=True
    ):
        own = projection.places(encoder.latents(features))
        unseen = own if is_named else np.full_like(own, np.nan)
        if plot in strangers:
            unseen = projection.places(others[strangers[plot]].latents(features))
        places.append(np.hstack([own, unseen]))
    columns = dict(zip(("map_x", "map_y", "unseen_x", "unseen_y"), np.vstack(places).T, strict=True))
    return {
        "map_points": make_table("map_points", crops.assign(scale=scale, **columns)),
        "model": projection.to_bytes(),
    }
