"""One recipe on one set of crops: train it with some of them held out, and score it on those."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tlt_pipeline.encoder.descent import side_by_side
from tlt_pipeline.encoder.labels import Labels
from tlt_pipeline.encoder.recipes import Recipe
from tlt_pipeline.encoder.scores import ALONE, Fold, metric_row, score_folds
from tlt_pipeline.encoder.training import Predictor, train
from tlt_pipeline.imaging.types import Floats, Mask
from tlt_pipeline.parallel import progress

MOST_CROPS_MAPPED = 2000


@dataclass(frozen=True)
class Trial:
    scale: str
    crops: pd.DataFrame
    features: Floats
    recipe: Recipe
    seed: int

    def train(
        self, heads: Collection[str], tests: Mapping[str, Sequence[Mask]]
    ) -> dict[str, list[Predictor]]:
        """By split, a model for each fold that has not seen the fold's crops."""
        labels = Labels.of(self.crops, heads)

        def without(test: Mask) -> Predictor:
            return train(self.features, labels, self.recipe, self.seed, np.flatnonzero(~test))

        every, models = [test for folds in tests.values() for test in folds], []
        with progress(f"{self.scale} encoder", len(every), "fits") as bar:
            for model in side_by_side(without, every):
                models.append(model)
                bar.update()
        return {split: [models.pop(0) for _ in folds] for split, folds in tests.items()}

    def score(self, models: Sequence[Predictor], tests: Sequence[Mask]) -> Iterator[dict[str, Any]]:
        labels, photos = Labels.of(self.crops, models[0].tasks), self.crops["path"].factorize()[0]

        def rows(pooled: bool) -> Iterator[dict[str, Any]]:
            folds = []
            for model, test in zip(models, tests, strict=True):
                answers = model.predict(self.features[test], photos[test] if pooled else None)
                folds.append(Fold(labels[~test], labels[test], answers))
            return score_folds(folds)

        pooled = self.recipe.pools_photos and self.scale == "patch" and self.crops["path"].duplicated().any()
        yield from rows(bool(pooled))
        if pooled:
            alone = (row for row in rows(False) if row["metric"] in ("mae_days", "accuracy"))
            yield from (row | {"metric": row["metric"] + ALONE} for row in alone)

    def agreement(self, withheld: Mask) -> dict[str, Any]:
        """The paper's test of whether varieties that were never seen lie apart on the map.

        A mixture with a component for each is fitted to their crops, and each component stands for the
        variety that most of its crops have. The baseline is a mixture that has nothing to do with variety.
        """
        from sklearn.mixture import GaussianMixture

        from tlt_pipeline.latent_map.projection import fit_projection

        [model] = self.train(["variety"], {"variety": [withheld]})["variety"]
        learnt = np.random.default_rng(self.seed).permutation(np.flatnonzero(~withheld))[:MOST_CROPS_MAPPED]
        latents = model.encoder.latents(self.features[learnt])
        projection = fit_projection(latents, self.crops.iloc[learnt], self.recipe, self.seed, by_date=False)
        places = pd.DataFrame(projection.places(model.encoder.latents(self.features[withheld])))
        if self.recipe.pools_photos and self.scale == "patch":
            places = places.groupby(self.crops.loc[withheld, "path"].to_numpy()).transform("mean")
        true = self.crops.loc[withheld, "variety"].factorize()[0]
        components = GaussianMixture(true.max() + 1, n_init=3, random_state=self.seed).fit_predict(places)
        agreeing = pd.crosstab(components, true).max(axis=1).sum()
        return metric_row(
            "variety", "agreement", np.array([agreeing, np.bincount(true).max()]) / len(true), true
        )
