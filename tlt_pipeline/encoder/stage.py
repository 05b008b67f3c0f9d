"""Score the encoder on each split, and train the one that the map uses on every crop."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.columns import units
from tlt_pipeline.encoder.crops import SCALES, crops_digest, list_crops, load_crops, sample_crops
from tlt_pipeline.encoder.labels import Labels
from tlt_pipeline.encoder.recipes import RECIPES
from tlt_pipeline.encoder.splits import splits
from tlt_pipeline.growth_model import named_model
from tlt_pipeline.sampling import spread
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest
from tlt_pipeline.wording import count

VERSION = 3
MOST_CROPS, MOST_CROPS_TURNED = 30_000, 3000
LEAST_CROPS = 12
LEAST_GAIN = 0.5
"""Of the way from a constant guess to a perfect score."""
NEEDS = {
    "patch": f"photos of one plot on two dates or more, with {LEAST_CROPS} patches in all.",
    "berry": f"tracked berries on two dates or more, seen {LEAST_CROPS} times in all: "
    "give a click a track name, and it is followed through the season.",
}


def train_encoders(season: Season) -> Outcome:
    """Its `keys` fact names each scale's record, which holds a `model` unless the scale was skipped.

    Its `named` fact lists the scales whose encoder, map and courses are those of `training.model`.
    """
    training, named = season.settings.training, named_model(season)
    adopted = {s: named for s in SCALES if named and s in named.scales and len(season.table(f"{s}_features"))}
    recipe = training.recipe, asdict(RECIPES[training.recipe]), training.seed, training.heads
    keys = {
        scale: digest(
            "encoder", VERSION, scale, crops_digest(season, scale), model.digest if model else recipe
        )
        for scale, model in ((scale, adopted.get(scale)) for scale in SCALES)
    }

    def fit(scale: str) -> Record:
        if scale in adopted:
            return {"metrics": make_table("metrics"), "model": adopted[scale].part(scale, "encoder")}
        return _fit(season, scale)

    outcome = season.fit_each(keys, fit)
    outcome.facts["named"] = list(adopted)
    if named:
        outcome.models, outcome.warnings = {"growth model": named.digest}, named.warnings(season)
    return outcome


def is_enough(photos: pd.DataFrame) -> bool:
    """Where each plot has one date, telling the date would only be telling the plot."""
    return bool((photos.groupby("plot")["date"].nunique() > 1).any() and photos["crops"].sum() >= LEAST_CROPS)


def _fit(season: Season, scale: str) -> Record:
    training, skipped = season.settings.training, {"metrics": make_table("metrics")}
    if not is_enough(season.table(f"{scale}_features")):
        kind = "growth" if scale == "patch" else scale
        return skipped | {"notes": [f"There are no {kind} trajectories. They need {NEEDS[scale]}"]}
    crops = sample_crops(list_crops(season, scale), MOST_CROPS, training.seed)
    heads, tests = list(Labels.of(crops, training.heads).values), splits(crops)
    if not heads:
        wanted = " or ".join(training.heads)
        return skipped | {
            "notes": [f"There is no {scale} map: training.heads is {wanted}, which does not vary."]
        }
    from tlt_pipeline.encoder.descent import side_by_side
    from tlt_pipeline.encoder.trial import Trial

    trial = Trial(scale, crops, load_crops(season, crops), RECIPES[training.recipe], training.seed)
    models = trial.train(heads, tests)
    rows = [row | {"split": split} for split in tests for row in trial.score(models[split], tests[split])]
    notes = [_confounded(crops, head, scale) for head in ("variety", "treatment") if head in heads]
    if trial.recipe.drops_untold_heads and (untold := _untold(rows)) and set(heads) - set(untold):
        heads = [head for head in heads if head not in untold]
        notes.append(
            f"On plots that it has not seen, the {scale} model cannot tell the {' or '.join(untold)}, "
            "so the map is not sorted by that."
        )
    last_fits: list[Any] = [partial(trial.train, heads, {"all": [np.zeros(len(crops), bool)]})]
    if "variety" in tests and crops.loc[tests["variety"][0], "variety"].nunique() > 1:
        last_fits.append(partial(trial.agreement, tests["variety"][0]))
    final, *agreement = side_by_side(lambda fit: fit(), last_fits)
    models |= final
    rows += [row | {"split": "variety"} for row in agreement]
    return {
        "metrics": make_table("metrics", [row | {"scale": scale, "recipe": training.recipe} for row in rows]),
        "model": models["all"][0].encoder.to_bytes(),
        "notes": list(filter(None, notes)),
        **_strangers(trial, models, tests.get("plot", [])),
    }


def _untold(rows: list[dict[str, Any]]) -> list[str]:
    """Heads that only learn the plots by heart, and would scatter new ones between islands on the map."""
    return [
        row["head"]
        for row in rows
        if (row["split"], row["metric"]) == ("plot", "balanced_accuracy") and row["head"] != "rot"
        if row["value"] - row["baseline"] < LEAST_GAIN * (1 - row["baseline"])
    ]


def _strangers(trial: Any, models: dict[str, list[Any]], tests: list[Any]) -> Record:
    """For each plot, an encoder that has never seen it, in the latent space of the one that has."""
    record: Record = {"strangers": {}}
    for number, test in enumerate(tests):
        encoder, known = models["plot"][number].encoder, trial.crops[~test]
        encoder.turn_to(models["all"][0].encoder, trial.features[spread(known.index, MOST_CROPS_TURNED)])
        record[f"stranger_{number}"] = encoder.to_bytes()
        # It could not place a variety that it has never seen.
        plots = trial.crops.loc[test & trial.crops["variety"].isin(known["variety"]), "plot"]
        record["strangers"] |= dict.fromkeys(plots, f"stranger_{number}")
    return record


def _confounded(crops: pd.DataFrame, head: str, scale: str) -> str | None:
    replicates = units(crops).groupby(crops[head]).nunique()
    if not (alone := int((replicates == 1).sum())):
        return None
    which = f"Each {head}" if alone == len(replicates) else f"{alone} of the {count(len(replicates), head)}"
    return (
        f"{which} {'has' if alone in (1, len(replicates)) else 'have'} only one plot or plant "
        f"at {scale} scale. There, telling the {head} may be no more than telling the plot."
    )
