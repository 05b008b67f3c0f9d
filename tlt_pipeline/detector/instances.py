"""From the network's maps of a whole picture to its berries. Each peak of the centre map is one."""

import cv2
import numpy as np
import scipy

from tlt_pipeline.detector.found import GRID, GRID_STEPS, Found
from tlt_pipeline.detector.lesson import BERRY_RADIUS_PX
from tlt_pipeline.detector.network import CELL_PX, MASK_CELL_PX
from tlt_pipeline.imaging.types import Floats, Mask, Pixels

NEAREST_RADII = 0.9
REACH_RADII, SURE_RADII = 1.7, 0.4
NEIGHBOURS = 5
SKIN_SHARE, LEAST_SKIN_CELLS = 0.5, 12
"""Of a berry's skin, the share that is surest. The rest lies near its rim and near leaves."""
SKIN_SAMPLES, MATTE_SAMPLES = 36, 30
BERRIES_AT_ONCE = 2000


def berries_in(
    pixels: Pixels, centre: Floats, log_radius: Floats, body: Floats, skin: Floats, least_score: float
) -> Found:
    peaks, radii, scores = _peaks(centre, log_radius, least_score)
    # A missing neighbour has the index after the last, and lies out of reach.
    others = scipy.spatial.KDTree(peaks).query(peaks, range(2, NEIGHBOURS + 2))[1]
    all_peaks, all_radii = np.vstack([peaks, np.full((1, 2), -1e6, "f4")]), np.append(radii, np.float32(1))
    bodies, skins = [], []
    for part in np.array_split(np.arange(len(peaks)), len(peaks) // BERRIES_AT_ONCE + 1):
        x, y = _grids(peaks[part], 2 * REACH_RADII * radii[part])
        nearby = np.column_stack([part, others[part]]).T[..., None, None]
        distances = np.hypot(x - all_peaks[nearby, 0], y - all_peaks[nearby, 1]) / all_radii[nearby]
        own = (distances.argmin(axis=0) == 0) & (distances[0] < REACH_RADII)
        own &= (x > -1) & (y > -1) & (x < pixels.shape[1]) & (y < pixels.shape[0])
        bodies.append((own & (_sampled(body, x, y) > 0)) | (distances[0] < SURE_RADII))
        skins.append(_skin_samples(pixels, x, y, _sampled(skin, x, y), bodies[-1]))
    return Found(peaks, 2 * REACH_RADII * radii, np.concatenate(bodies), scores, np.concatenate(skins))


def _peaks(centre: Floats, log_radius: Floats, least_score: float) -> tuple[Floats, Floats, Floats]:
    highest = centre == cv2.dilate(centre, np.ones((3, 3), "u1"))
    rows, columns = np.nonzero(highest & (centre > scipy.special.logit(least_score)))
    peaks = (np.column_stack([columns, rows]).astype("f4") + 0.5) * CELL_PX - 0.5
    radii = BERRY_RADIUS_PX * np.exp(log_radius[rows, columns].clip(-1.2, 1.2))
    scores, kept = scipy.special.expit(centre[rows, columns]), np.ones(len(peaks), bool)
    # A large berry may have two peaks, and a level top has several.
    within = scipy.spatial.KDTree(peaks).query_ball_point(
        peaks, np.maximum(NEAREST_RADII * radii, 1.5 * CELL_PX)
    )
    for index in np.argsort(-scores, kind="stable"):
        if kept[index]:
            kept[[other for other in within[index] if other != index and scores[other] <= scores[index]]] = (
                False
            )
    return peaks[kept], radii[kept], scores[kept]


def _grids(peaks: Floats, sides: Floats) -> tuple[Floats, ...]:
    """x and y, each (n, GRID, GRID)."""
    x, y = peaks.T[..., None] + sides[:, None] * GRID_STEPS.astype("f4")
    return tuple(np.broadcast_arrays(x[:, None], y[..., None]))


def _sampled(logits: Floats, x: Floats, y: Floats) -> Floats:
    cells = (np.array([y, x]) + 0.5) / MASK_CELL_PX - 0.5
    return scipy.ndimage.map_coordinates(logits, cells, order=1, mode="nearest")


def _skin_samples(pixels: Pixels, x: Floats, y: Floats, skin: Floats, bodies: Mask) -> Pixels:
    x, y, skin = (values.reshape(-1, GRID**2) for values in (x, y, np.where(bodies, skin, -np.inf)))
    cells = np.maximum(LEAST_SKIN_CELLS, SKIN_SHARE * (skin > 0).sum(axis=1, keepdims=True))
    ranks = (np.linspace(0, 1, SKIN_SAMPLES) * (cells - 1)).astype(int)
    surest = np.take_along_axis(np.argsort(-skin, axis=1), ranks, axis=1)
    rows, columns = (
        np.take_along_axis(along, surest, axis=1).round().astype(int).clip(0, side - 1)
        for along, side in zip((y, x), pixels.shape, strict=False)
    )
    samples = pixels[rows, columns]
    # A glint lifts even the weakest channel, and on a small berry it is smeared wide.
    matte = np.argsort(samples.min(axis=2), axis=1, kind="stable")[:, :MATTE_SAMPLES]
    return np.take_along_axis(samples, matte[..., None], axis=1)
