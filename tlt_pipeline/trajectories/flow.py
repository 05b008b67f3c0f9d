"""A Bayesian Gaussian mixture over position and velocity, and the moves that it implies."""

import warnings
from dataclasses import dataclass

import numpy as np

from tlt_pipeline.imaging.types import Floats

MOST_COMPONENTS = 20
MOVES_PER_COMPONENT = 100
MOST_MOVES = 2000


@dataclass(frozen=True)
class Flow:
    weights: Floats
    means: Floats
    """(k, 4): x, y, and the move in each."""
    covariances: Floats

    @classmethod
    def fit(cls, positions: Floats, moves: Floats, seed: int) -> "Flow":
        """Both are (n, 2)."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import BayesianGaussianMixture

        rows = np.random.default_rng(seed).permutation(np.hstack([positions, moves]))[:MOST_MOVES]
        components = int(np.clip(len(rows) // MOVES_PER_COMPONENT, 1, MOST_COMPONENTS))
        # The library's prior is as wide as all the data, which blurs every component into one.
        prior = np.diag(rows.var(axis=0) / components + 1e-6)
        mixture = BayesianGaussianMixture(
            n_components=components, covariance_prior=prior, mean_precision_prior=0.01, random_state=seed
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
