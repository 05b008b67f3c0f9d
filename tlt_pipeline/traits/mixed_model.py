"""One trait of one trial: the varieties' adjusted means, the treatments' effects, and heritability."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy

from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.names.spelling import natural_order, words

CONFIDENCE = 0.95
LEAST_ERROR_FREEDOM = 2
CONTROLS = {"control", "ctrl", "untreated", "none", "check"}
UNREPLICATED = (
    "These are plain means, with no errors and no heritability: that needs two varieties or more, "
    "with plots repeated under the same treatment, to tell a variety from its ground."
)


@dataclass(frozen=True)
class Analysis:
    means: pd.DataFrame
    """By variety: `mean`, and with replication its `standard_error`, `mean_low` and `mean_high`."""
    summary: dict[str, Any]
    effects: list[dict[str, Any]] = field(default_factory=list)


def analyse(plots: pd.DataFrame) -> Analysis:
    """`plots` has one row for each independent plot: its `value`, `variety`, `treatment` and `block`."""
    plain = plots.groupby("variety")[["value"]].mean().set_axis(["mean"], axis=1)
    varieties, blocks = (pd.get_dummies(plots[name], dtype=float) for name in ("variety", "block"))
    treatments = pd.get_dummies(plots["treatment"], dtype=float)
    control, *others = sorted(
        map(str, treatments), key=lambda name: (not CONTROLS & set(words(name)), natural_order(name))
    )
    values, fixed, remark = plots["value"].to_numpy(), np.hstack([varieties, treatments[others]]), None
    if np.linalg.matrix_rank(fixed) < fixed.shape[1]:
        others, fixed = [], varieties.to_numpy()
        remark = "A treatment's effect cannot be told from its varieties', and is part of their means."
    both = np.hstack([fixed, blocks])
    freedom = int(len(plots) - np.linalg.matrix_rank(both))
    is_replicated = plots.duplicated(["variety", "treatment"]).any() and len(plain) > 1
    if not is_replicated or freedom < LEAST_ERROR_FREEDOM:
        return Analysis(plain, {"model": "plain means", "remark": UNREPLICATED})
    if np.allclose(both @ np.linalg.lstsq(both, values)[0], values, rtol=1e-9):
        return Analysis(
            plain, {"model": "plain means", "remark": "Plots of one variety do not differ at all."}
        )

    fit = _fit(values, fixed, plots["block"])
    estimates, covariance = fit.params[: fixed.shape[1]], fit.cov_params()[: fixed.shape[1], : fixed.shape[1]]
    reach = scipy.stats.t.ppf((1 + CONFIDENCE) / 2, freedom)
    # Each variety under every treatment alike, however its plots were shared out.
    weights = np.hstack([np.eye(len(plain)), np.full((len(plain), len(others)), 1 / (len(others) + 1))])
    mean, error = weights @ estimates, np.sqrt(np.diag(weights @ covariance @ weights.T))
    means = {
        "mean": mean,
        "standard_error": error,
        "mean_low": mean - reach * error,
        "mean_high": mean + reach * error,
    }
    effects = [
        {"treatment": name or None, "against": control or None, "effect": effect, "standard_error": doubt}
        | {"p_value": 2 * scipy.stats.t.sf(abs(effect) / doubt, freedom)}
        for name, effect, doubt in zip(
            others, estimates[len(plain) :], np.sqrt(np.diag(covariance))[len(plain) :], strict=True
        )
    ]
    terms = ["variety", *["treatment"] * bool(others), *["random block"] * (blocks.shape[1] > 1)]
    summary = {"model": " + ".join(terms), "remark": remark} | _heritability(
        plots, treatments[others], freedom
    )
    return Analysis(pd.DataFrame(means, varieties.columns), summary, effects)


def _fit(values: Floats, fixed: Floats, groups: pd.Series) -> Any:
    """By REML, with a random effect for each group."""
    from statsmodels.regression.linear_model import OLS
    from statsmodels.regression.mixed_linear_model import MixedLM

    if groups.nunique() < 2:
        return OLS(values, fixed).fit()
    # A variance of zero is a fair answer. The library warns of it, and its gradient methods stall there.
    with warnings.catch_warnings(action="ignore"):
        return MixedLM(values, fixed, groups.to_numpy()).fit(method="powell")


def _heritability(plots: pd.DataFrame, treatments: pd.DataFrame, freedom: int) -> dict[str, float]:
    """Broad-sense, with variety as the random effect. Of a variety's mean, and of one plot."""
    blocks = pd.get_dummies(plots["block"], dtype=float)
    fixed = scipy.linalg.orth(np.hstack([blocks, treatments]))
    fit = _fit(plots["value"].to_numpy(), fixed, plots["variety"])
    genetic, error, counts = float(fit.cov_re[0, 0]), float(fit.scale), plots["variety"].value_counts()
    of_means = genetic / (genetic + error / scipy.stats.hmean(counts))
    # From the F ratio of the mean squares, which is exact in a balanced trial.
    ratios = scipy.stats.f.ppf([(1 + CONFIDENCE) / 2, (1 - CONFIDENCE) / 2], len(counts) - 1, freedom)
    low, high = (1 - (1 - of_means) * ratios).clip(0, 1)
    return {
        "heritability": of_means,
        "heritability_low": low,
        "heritability_high": high,
        "plot_heritability": genetic / (genetic + error),
    }
