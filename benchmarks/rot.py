"""The rot head on real strawberries, in five folds."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from benchmarks.common import real_data
from benchmarks.growth_seasons import SEEDS
from tlt_pipeline.encoder.recipes import RECIPES
from tlt_pipeline.encoder.trial import Trial
from tlt_pipeline.features import in_batches, load_backbone
from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.imaging.geometry import resize
from tlt_pipeline.imaging.tints import tint_shares
from tlt_pipeline.models.backbone import CROP_PX
from tlt_pipeline.models.weights import hub_weights
from tlt_pipeline.settings import FeatureSettings


def rot_scores(settings: FeatureSettings, recipes: Sequence[str]) -> pd.DataFrame:
    """The tuned recipe was chosen on the crops at even places, so those at odd ones are also scored apart."""
    files = sorted((real_data() / "strawberry").glob("*/*.png"))
    pixels = np.array([resize(decode(file), (CROP_PX, CROP_PX)) for file in files])
    backbone = load_backbone(
        hub_weights(settings.backbone, None), "auto", settings.int8, settings.kept_blocks
    )
    [tokens] = in_batches(backbone, [pixels])
    features = np.hstack([tokens.reshape(len(files), -1), tint_shares(pixels)]).astype("f2")
    crops = pd.DataFrame(
        {"path": map(str, files), "rotten": [file.parent.name == "anomalous" for file in files]}
    )
    rows, numbers = [], np.arange(len(files))
    for recipe, seed in product(recipes, SEEDS):
        folds = StratifiedKFold(5, shuffle=True, random_state=seed).split(crops, crops["rotten"])
        tests = [np.isin(numbers, test) for _, test in folds]
        trial = Trial("berry", crops, features, RECIPES[recipe], seed)
        models = trial.train(["rot"], {"crop": tests})["crop"]
        for name, scored in (("all", numbers >= 0), ("odd", numbers % 2 == 1)):
            rows += [
                row | {"recipe": recipe, "scored": name}
                for row in trial.score(models, [test & scored for test in tests])
            ]
    return pd.DataFrame(rows)
