"""Albedo classes from a season's own berries, by the drone paper's route: t-SNE, then k-means."""

import numpy as np

from tlt_pipeline.berries.albedo import redness
from tlt_pipeline.imaging.colour_spaces import lab_to_srgb
from tlt_pipeline.imaging.types import Floats

LEAST_COLOURS, MOST_BERRIES = 50, 800


def fit_classes(lab: Floats) -> Floats:
    """(5, 3) CIELAB, the least red first, from the (n, 3) colours of berries."""
    from sklearn.cluster import KMeans
    from sklearn.manifold import TSNE

    places = TSNE(max_iter=500, random_state=0).fit_transform(lab_to_srgb(lab))
    clusters = KMeans(5, n_init=10, random_state=0).fit_predict(places)
    centres = np.array([np.median(lab[clusters == cluster], axis=0) for cluster in range(5)])
    return centres[np.argsort(redness(centres))].round(1)
