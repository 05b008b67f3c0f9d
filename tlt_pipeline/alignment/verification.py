"""Check and sharpen a homography on the pixels, independently of the keypoints that suggested it.

The other photo is warped onto this one, and a grid of windows is looked for in it. Under a right
homography the windows are found where it says, all over the overlap; under a wrong one they are not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import scipy

from tlt_pipeline.alignment.correlation import SEARCH_PX, WINDOW_PX, correlations, peaks, window_spectra
from tlt_pipeline.imaging.geometry import corners, polygon_area, size_of, transform
from tlt_pipeline.imaging.types import Floats, Homography, Pixels, Size

WINDOWS_PER_PHOTO = 320
MIN_CONTRAST = 1.5
MIN_CORRELATION = 0.3
TOLERANCE_PX = 3.0
MIN_WINDOWS = 14
MIN_AGREEING_SHARE = 0.12
MIN_SPREAD = 0.3
"""The share of the overlap that the agreeing windows must span: a card or a label alone proves nothing."""
MAX_ZOOM = 6
_HALF = WINDOW_PX // 2


@dataclass(frozen=True)
class Texture:
    detail: Floats
    """(height, width) fine detail at even contrast, which sun and shade change little."""
    windows: Floats
    """(n, 2) centres of the windows that hold any detail."""

    @cached_property
    def spectra(self) -> Floats:
        return window_spectra(self.detail, self.windows - _HALF)

    @property
    def is_enough(self) -> bool:
        return _spread(self.windows) >= MIN_SPREAD * self.detail.size and len(self.windows) >= MIN_WINDOWS


@dataclass(frozen=True)
class Sightings:
    points: Floats
    """(n, 2) in this photo."""
    targets: Floats
    """(n, 2): where each was found in the other."""
    searched: Floats
    """(m, 2): every window that was looked for."""


def texture_of(grey: Pixels) -> Texture:
    levels = grey.astype(np.float32)
    detail = cv2.GaussianBlur(levels, (0, 0), 0.8) - cv2.GaussianBlur(levels, (0, 0), 4)
    contrast = np.sqrt(np.maximum(cv2.blur(detail**2, (15, 15)), 0))
    step, margin = max(_HALF, round((grey.size / WINDOWS_PER_PHOTO) ** 0.5)), _HALF + 2
    ys, xs = np.meshgrid(*(np.arange(margin, side - margin, step) for side in grey.shape), indexing="ij")
    textured = cv2.blur(contrast, (WINDOW_PX, WINDOW_PX))[ys, xs] > MIN_CONTRAST
    return Texture(detail / (contrast + MIN_CONTRAST), np.column_stack([xs[textured], ys[textured]]))


def verify(ours: Texture, theirs: Texture, guess: Homography) -> Homography | None:
    """The sharpened homography from our pixels to theirs, or None if the pixels do not bear it out."""
    homography = guess
    for _ in range(4):
        if not is_plausible(homography, size_of(ours.detail)):
            return None
        sightings = find_windows(ours, theirs, homography)
        if len(sightings.points) < MIN_WINDOWS:
            return None
        # Fitted in our pixels, so that the tolerance holds at any zoom.
        seen_at = transform(np.linalg.inv(homography), sightings.targets)
        step, _ = cv2.findHomography(sightings.points, seen_at, cv2.USAC_MAGSAC, TOLERANCE_PX)
        if step is None:
            return None
        homography = homography @ step
        # A guess that was good in one part only is improved, and judged again.
        if np.abs(transform(step, sightings.searched) - sightings.searched).max() < SEARCH_PX / 2:
            agreeing = sightings.points[_errors(step, sightings.points, seen_at) < TOLERANCE_PX]
            enough = len(agreeing) >= max(MIN_WINDOWS, MIN_AGREEING_SHARE * len(sightings.searched))
            spread = _spread(agreeing) >= MIN_SPREAD * _overlap_area(homography, ours, theirs)
            return homography if enough and spread else None
    return None


def polish(
    ours: Texture, homography: Homography, others: Sequence[tuple[Texture, Homography]]
) -> tuple[Homography, int]:
    """Refit our homography to the reference on several photos at once, each given with its own.

    Far-back photos keep error from piling up. Also returns how many sightings agree.
    """
    points, seen_at = [], []
    for theirs, their_homography in others:
        to_theirs = np.linalg.inv(their_homography) @ homography
        sightings = find_windows(ours, theirs, to_theirs)
        points.append(sightings.points)
        seen_at.append(transform(np.linalg.inv(to_theirs), sightings.targets))
    here, there = np.concatenate(points), np.concatenate(seen_at)
    if len(here) < MIN_WINDOWS:
        return homography, len(here)
    side = max(ours.detail.shape)
    units = np.array([[1 / side, 1 / side, 1], [1 / side, 1 / side, 1], [1 / side**2, 1 / side**2, 0]])

    def step(pixels: Floats) -> Homography:
        return np.eye(3) + units * np.append(pixels, 0).reshape(3, 3)

    fit = scipy.optimize.least_squares(
        lambda p: (transform(step(p), here) - there).ravel(), np.zeros(8), loss="cauchy"
    )
    return homography @ step(fit.x), int((_errors(step(fit.x), here, there) < TOLERANCE_PX).sum())


def find_windows(ours: Texture, theirs: Texture, homography: Homography) -> Sightings:
    mapped = transform(homography, ours.windows[:, None] + corners((WINDOW_PX, WINDOW_PX)) - _HALF + 0.5)
    inside = ((mapped >= 0) & (mapped < size_of(theirs.detail))).all(axis=(1, 2))
    size, searched = size_of(ours.detail), ours.windows[inside]
    zoom = (abs(polygon_area(transform(homography, corners(size)))) / ours.detail.size) ** 0.5
    source = cv2.GaussianBlur(theirs.detail, (0, 0), min(zoom, MAX_ZOOM) / 2) if zoom > 1.5 else theirs.detail
    padded = homography @ np.array([[1, 0, -SEARCH_PX], [0, 1, -SEARCH_PX], [0, 0, 1]])
    warped = np.zeros(np.add(ours.detail.shape, 2 * SEARCH_PX), "f4")
    # With a constant border OpenCV calls on IPP, whose rounding depends on how many cores are free.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cv2.warpPerspective(source, padded, size_of(warped), warped, flags, cv2.BORDER_TRANSPARENT)
    scores = correlations(warped, searched - _HALF, ours.spectra[inside])
    found, shifts = peaks(scores, MIN_CORRELATION)
    points = searched[found].astype(float)
    return Sightings(points, transform(homography, points + shifts), searched.astype(float))


def is_plausible(homography: Homography, size: Size) -> bool:
    """A camera can do this: no mirror, no horizon in the frame, and no extreme zoom."""
    outline = corners(size)
    depths = outline @ homography[2, :2] + homography[2, 2]
    if not np.isfinite(homography).all() or (depths * depths[0] <= 0).any():
        return False
    return MAX_ZOOM**-2 < polygon_area(transform(homography, outline)) / (size[0] * size[1]) < MAX_ZOOM**2


def _errors(homography: Homography, points: Floats, targets: Floats) -> Floats:
    return np.linalg.norm(transform(homography, points) - targets, axis=1)


def _spread(points: Floats) -> float:
    return cv2.contourArea(cv2.convexHull(points.astype(np.float32))) if len(points) > 2 else 0.0


def _overlap_area(homography: Homography, ours: Texture, theirs: Texture) -> float:
    """In our pixels."""
    width, height = size_of(ours.detail)
    grid = np.stack(np.meshgrid(np.linspace(0, width, 32), np.linspace(0, height, 32)), axis=-1)
    mapped = transform(homography, grid)
    return ((mapped >= 0) & (mapped < size_of(theirs.detail))).all(axis=-1).mean() * width * height
