from dataclasses import replace
from datetime import date, timedelta
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

from tlt_pipeline.encoder.labels import Labels
from tlt_pipeline.encoder.network import Encoder
from tlt_pipeline.encoder.recipes import RECIPES
from tlt_pipeline.encoder.scores import Fold, score_folds
from tlt_pipeline.encoder.splits import splits
from tlt_pipeline.encoder.trial import Trial
from tlt_pipeline.imaging.tints import TINTS, tint_shares
from tlt_pipeline.latent_map.projection import Projection, fit_projection
from tlt_pipeline.settings import HEADS

DAYS = [0, 3, 10, 14, 30, 41, 50, 72]


@pytest.fixture(scope="module")
def crops():
    rows = [
        {
            "plot": f"P{plot}",
            "plant": f"plant {plot // 2}",
            "variety": "ABCD"[plot // 2],
            "path": f"{plot}/{day}",
        }
        | {"date": date(2024, 6, 1) + timedelta(day), "treatment": "wet" if plot == 0 else None}
        | {"across": (column + 1) / 9}
        for plot, day, column in product(range(8), DAYS, range(9))
    ]
    return pd.DataFrame(rows).assign(track=None, rotten=None).astype({"date": "date32[pyarrow]"})


def trial_of(crops, recipe="tuned", signal=1):
    random, labels = np.random.default_rng(0), Labels.of(crops).values
    planted = np.column_stack([labels["time"] / 20, labels["variety"]]) @ random.normal(size=(2, 128 + TINTS))
    features = (signal * planted + random.normal(size=planted.shape)).astype("f2")
    return Trial("patch", crops, features, RECIPES[recipe], 0)


def scores(trial, heads=HEADS):
    side = splits(trial.crops)["side"]
    rows = trial.score(trial.train(heads, {"side": side})["side"], side)
    return {(row["head"], row["metric"]): row for row in rows}


@pytest.mark.parametrize("recipe", RECIPES)
def test_planted_labels_are_learnt_in_real_days(crops, recipe):
    found = scores(trial_of(crops, recipe))
    assert {head for head, _ in found} == {"time", "variety"}
    assert found["time", "mae_days"]["value"] < 6 and found["variety", "accuracy"]["value"] > 0.9
    assert found["time", "mae_days"]["baseline"] == pytest.approx(np.abs(np.array(DAYS) - 22).mean())
    assert found["variety", "accuracy"]["baseline"] == 0.25


def test_noise_scores_no_better_than_the_baseline(crops):
    found = scores(trial_of(crops, signal=0))
    assert found["time", "mae_days"]["value"] > 0.95 * found["time", "mae_days"]["baseline"]
    assert found["variety", "accuracy"]["value"] < 0.42


def test_only_the_chosen_heads_are_trained(crops):
    assert {head for head, _ in scores(trial_of(crops, "paper"), ["variety", "rot"])} == {"variety"}


def test_training_reads_no_held_out_crop(crops):
    trial, tests = trial_of(crops), {"side": splits(crops)["side"]}
    spoilt = replace(trial, features=np.where(tests["side"][0][:, None], np.nan, trial.features))
    first, second = (one.train(HEADS, tests)["side"][0].encoder.to_bytes() for one in (trial, spoilt))
    assert first == second


def test_splits_share_nothing_with_their_training_crops(crops):
    folds = splits(crops)
    assert set(folds) == {"side", "date", "plot", "variety"} and len(folds["plot"]) == 4
    assert folds["side"][0].mean() == pytest.approx(2 / 9)
    for name, column in (("side", "across"), ("date", "date"), ("plot", "plant"), ("variety", "variety")):
        for test in folds[name]:
            assert not set(crops.loc[test, column]) & set(crops.loc[~test, column])


@pytest.mark.parametrize(("signal", "least", "most"), [(1, 0.9, 1), (0, 0.5, 0.75)])
def test_withheld_varieties_agree_with_a_mixture_only_if_they_differ(crops, signal, least, most):
    row = trial_of(crops, signal=signal).agreement(splits(crops)["variety"][0])
    assert least <= row["value"] <= most and row["baseline"] == 0.5


def test_always_answering_sound_gets_half_for_rot():
    true = Labels({"rot": np.array([0] * 9 + [1])})
    rows = score_folds([Fold(true, true, Labels({"rot": np.zeros(10, int)}))])
    assert {row["metric"]: row["value"] for row in rows} == {
        "accuracy": 0.9,
        "balanced_accuracy": 0.5,
        "recall": 0,
    }


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_stored_map_has_time_across_and_varieties_up_and_ignores_the_batch(crops, recipe):
    trial = trial_of(crops, recipe)
    [model] = trial.train(HEADS, {"all": [np.zeros(len(crops), bool)]})["all"]
    latents = Encoder.from_bytes(model.encoder.to_bytes()).latents(trial.features)
    assert torch.equal(latents, model.encoder.latents(trial.features))
    projection = Projection.from_bytes(fit_projection(latents, crops, trial.recipe, 0, True).to_bytes())
    places, labels = projection.places(latents), Labels.of(crops).values
    least = 0.6 if recipe == "tuned" else 0
    assert np.corrcoef(places[:, 0], labels["time"])[0, 1] > least
    assert np.corrcoef(places[:, 1], labels["variety"])[0, 1] > least
    assert np.allclose(projection.places(latents[5:6]), places[5:6], atol=2e-4)


def test_tints_tell_red_from_green_and_overlook_shade():
    red, shaded, green = tint_shares(
        np.array([[[colour] * 8] * 8 for colour in ((170, 60, 50), (130, 45, 37), (90, 140, 50))], "u1")
    )
    assert red @ shaded == 1 and red @ green == 0
