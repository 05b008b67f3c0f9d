"""A Bayesian Gaussian mixture over position and velocity, and the moves that it implies."""

import warnings
from dataclasses import dataclass

import numpy as np

from tlt_pipeline.imaging.types import Floats

MOST_COMPONENTS = 20
MOVES_PER_COMPONENT, UNITS_PER_COMPONENT = 100, 4
MOST_MOVES = 2000
PRIOR_PERSISTENCE, PRIOR_UNITS = 0.4, 8
"""Before any data, this share of an offset is expected to last. That belief counts as so many plots."""


@dataclass(frozen=True)
class Flow:
    weights: Floats
    means: Floats
    """(k, 4): x, y, and the move in each."""
    covariances: Floats

    @classmethod
    def fit(cls, positions: Floats, moves: Floats, units: int, seed: int) -> "Flow":
        """Both are (n, 2), about a track that is at 0, and come from so many independent plots."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import BayesianGaussianMixture

        rows = np.random.default_rng(seed).permutation(np.hstack([positions, moves]))[:MOST_MOVES]
        components = int(
            np.clip(min(len(rows) // MOVES_PER_COMPONENT, units // UNITS_PER_COMPONENT), 1, MOST_COMPONENTS)
        )
        # One plot's moves repeat each other, so the prior is weighed against the plots, and not the moves.
        # They are measured against each other, so two plots are one piece of evidence.
        weight = max(4, len(rows) / components * PRIOR_UNITS / max(1, units - 1))
        spread = np.diag(np.mean(np.vstack([positions, positions + moves]) ** 2, axis=0) + 1e-6)
        fading = 1 - PRIOR_PERSISTENCE
        mixture = BayesianGaussianMixture(
            n_components=components,
            mean_prior=np.zeros(4),
            mean_precision_prior=weight,
            covariance_prior=weight * np.kron([[1, -fading], [-fading, 2 * fading]], spread),
            degrees_of_freedom_prior=weight,
            init_params="k-means++",
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(rows)
        return cls(mixture.weights_, mixture.means_, mixture.covariances_)

    def draw_moves(self, positions: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
        """For each of (n, 2) positions, a move that the mixture expects there, and a scatter around it."""
        place, joint, move = (
            self.covariances[:, :2, :2],
            self.covariances[:, 2:, :2],
            self.covariances[:, 2:, 2:],
        )
        precision, offsets = np.linalg.inv(place), positions[:, None] - self.means[:, :2]
        distances = np.einsum("nki,kij,nkj->nk", offsets, precision, offsets)
        odds = np.log(self.weights + 1e-300) - (distances + np.linalg.slogdet(place)[1]) / 2
        chosen = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
        slope = joint @ precision
        scatter = np.linalg.cholesky(move - slope @ joint.mT)
        expected = self.means[chosen, 2:] + np.einsum(
            "nij,nj->ni", slope[chosen], offsets[np.arange(len(chosen)), chosen]
        )
        return expected, np.einsum("nij,nj->ni", scatter[chosen], random.normal(size=positions.shape))
