"""How well what the photos show predicts what was measured by hand, on plots that the fit has not seen."""

import numpy as np
import pandas as pd

from tlt_pipeline.columns import day_ordinals, rounded, units
from tlt_pipeline.names.spelling import words
from tlt_pipeline.schemas import CLASS_COLUMNS, make_table
from tlt_pipeline.season import Season
from tlt_pipeline.store import Record
from tlt_pipeline.wording import count, some_of

MOST_DAYS_APART = 7
LEAST_SAMPLES, LEAST_PLOTS, MOST_FOLDS = 8, 4, 10
PENALTIES = np.logspace(-2, 4, 13)
_ERRORS = {"rmse": "predicted", "rmse_mean": "by_mean", "rmse_date": "by_date"}


def predict_samples(season: Season, samples: pd.DataFrame, traits: pd.DataFrame) -> Record:
    record: Record = {
        "sample_scores": make_table("sample_scores"),
        "sample_predictions": make_table("sample_predictions"),
    }
    if samples.empty:
        return record
    seen, plots = _image_traits(season), traits.set_index("plot")
    named = samples["plot"].map(words).map({words(plot): plot for plot in traits["plot"]}.get).astype("str")
    last_days = seen.groupby("plot")["day"].max()
    # A sample without a date is from the harvest.
    days = pd.Series(day_ordinals(samples), samples.index).fillna(named.map(last_days))
    placed = (
        samples.assign(plot=named, day=days.astype(float)).dropna(subset=["plot", "day"]).sort_values("day")
    )
    for _, source in seen.set_index(["plot", "day"]).items():
        known = source.dropna().reset_index().sort_values("day")
        placed = pd.merge_asof(
            placed, known, on="day", by="plot", direction="nearest", tolerance=MOST_DAYS_APART
        )
    predictors = list(seen.columns.drop(["plot", "day"]))
    placed = placed.dropna(subset=predictors, how="all").sort_values(["measure", "plot", "day", "value"])
    notes, scores, fits = [], [], []
    if unused := sorted(set(samples["line"]) - set(placed["line"])):
        notes.append(
            f"{count(len(unused), 'row')} of samples not used ({some_of(unused)}): "
            f"no photo of such a plot is within {MOST_DAYS_APART} days."
        )
    for measure, rows in placed.assign(unit=placed["plot"].map(units(traits).set_axis(plots.index))).groupby(
        "measure"
    ):
        if len(rows) < LEAST_SAMPLES or rows["unit"].nunique() < LEAST_PLOTS or rows["value"].nunique() < 2:
            notes.append(
                f"{measure} is not predicted: that needs {LEAST_SAMPLES} samples "
                f"that differ, from {LEAST_PLOTS} plots."
            )
            continue
        fits.append(fit := _cross_validated(rows, rows[predictors].dropna(axis=1, how="all")))
        errors = {
            name: float(((fit[guess] - fit["value"]) ** 2).mean() ** 0.5) for name, guess in _ERRORS.items()
        }
        r2 = 1 - errors["rmse"] ** 2 / fit["value"].var(ddof=0)
        scores.append(
            {"measure": measure, "samples": len(fit), "plots": fit["unit"].nunique(), "r2": r2, **errors}
        )
    tables = {
        "sample_scores": make_table("sample_scores", scores),
        "sample_predictions": make_table("sample_predictions", pd.concat(fits) if fits else []),
    }
    return {name: rounded(table, 4) for name, table in tables.items()} | {"notes": notes}


def _image_traits(season: Season) -> pd.DataFrame:
    """By plot and day: the fruit's colour, count, size and marked rot, and the canopy's place on the map."""
    keys, berries, tracks = ["plot", "date"], season.table("berries"), season.table("trajectories", "tracks")
    ripeness = season.table("ripeness").set_index(keys)[
        [*CLASS_COLUMNS, "red_share", "berries_per_photo", "berries_per_m2"]
    ]
    fruit = berries.groupby(keys)[["lab_l", "lab_a", "lab_b", "area_px", "rotten"]].mean()
    canopy = tracks[tracks["scale"] == "patch"].set_index(keys)[["map_x", "map_y"]]
    table = pd.concat([ripeness, fruit, canopy], axis=1, sort=True).astype(float).reset_index()
    return table.assign(day=day_ordinals(table)).drop(columns="date")


def _cross_validated(rows: pd.DataFrame, predictors: pd.DataFrame) -> pd.DataFrame:
    """A ridge regression, beside the mean and beside the mean of the nearest date, which needs no photo."""
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import GroupKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), RidgeCV(PENALTIES))
    parts = []
    for taught, tested in GroupKFold(min(MOST_FOLDS, rows["unit"].nunique())).split(
        rows, groups=rows["unit"]
    ):
        known, unseen = rows.iloc[taught], rows.iloc[tested]
        predicted = model.fit(predictors.iloc[taught], known["value"]).predict(predictors.iloc[tested])
        by_date = known.groupby("day")["value"].mean()
        guesses = {
            "by_mean": known["value"].mean(),
            "by_date": np.interp(unseen["day"], by_date.index, by_date),
        }
        parts.append(unseen.assign(predicted=predicted, **guesses))
    return pd.concat(parts).sort_values(["plot", "day", "value"])
