"""Look for many small windows at once, by normalised cross-correlation.

One call for each window would hold Python's lock, and leave most cores of a large machine idle.
"""

import cv2
import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from tlt_pipeline.imaging.types import Floats, Mask

WINDOW_PX, SEARCH_PX = 40, 12
SHIFTS, AROUND_PX = 2 * SEARCH_PX + 1, WINDOW_PX + 2 * SEARCH_PX
LEAST_ENERGY = 1e-3
"""Keeps flat ground, and the blank beyond a photo's edge, from matching by rounding."""


def window_spectra(picture: Floats, origins: Floats) -> Floats:
    """Of the float32 picture's windows with these (n, 2) top left corners, as (x, y)."""
    windows = _squares(picture, origins, WINDOW_PX)
    windows -= windows.mean(axis=(1, 2), keepdims=True)
    windows /= np.sqrt((windows**2).sum(axis=(1, 2), keepdims=True) + LEAST_ENERGY)
    return scipy.fft.rfft2(windows, (AROUND_PX, AROUND_PX)).conj()


def correlations(picture: Floats, origins: Floats, spectra: Floats) -> Floats:
    """(n, SHIFTS, SHIFTS): each window against the picture, from its origin rightward and downward."""
    spectrum = scipy.fft.rfft2(_squares(picture, origins, AROUND_PX)) * spectra
    products = scipy.fft.irfft(scipy.fft.ifft(spectrum, axis=1, overwrite_x=True)[:, :SHIFTS])[..., :SHIFTS]
    sums, squares = (
        _squares(cv2.boxFilter(one, -1, (WINDOW_PX,) * 2, anchor=(0, 0), normalize=False), origins, SHIFTS)
        for one in (picture, picture**2)
    )
    return products / np.sqrt(np.maximum(squares - sums**2 / WINDOW_PX**2, LEAST_ENERGY))


def peaks(scores: Floats, least: float) -> tuple[Mask, Floats]:
    """Which have so high a peak within their rim, and its (x, y) from the middle, between pixels too."""
    places = np.column_stack(np.divmod(scores.reshape(-1, SHIFTS**2).argmax(axis=1), SHIFTS)[::-1])
    found = ((places > 0) & (places < SHIFTS - 1)).all(axis=1) & (scores.max(axis=(1, 2)) >= least)
    index, (x, y) = np.flatnonzero(found), places[found].T
    before, top, after = (
        np.column_stack([scores[index, y, x + step], scores[index, y + step, x]]) for step in (-1, 0, 1)
    )
    return found, places[found] - SEARCH_PX + (after - before) / (2 * (2 * top - before - after) + 1e-9)


def _squares(picture: Floats, origins: Floats, side: int) -> Floats:
    if not len(origins):
        return np.zeros((0, side, side), picture.dtype)
    return sliding_window_view(picture, (side, side))[origins[:, 1], origins[:, 0]]
