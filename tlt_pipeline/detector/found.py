"""The berries that the detector has found in one picture."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import scipy

from tlt_pipeline.imaging.types import Floats, Mask, Pixels

GRID = 24
"""A berry's mask has this many cells a side, whatever its size."""
GRID_STEPS = (np.arange(GRID) + 0.5) / GRID - 0.5
SAME_BERRY_RADII = 1.2
THRESHOLDS = (0.35, 0.5)
"""The range of the least score that counts as a berry. Each detector has its own."""
SURE_SCORE = 0.55
"""Below it lie the bronze leaves that pass for berries, and berries of which too little shows to judge."""


@dataclass(frozen=True)
class Found:
    peaks: Floats
    """(n, 2), the middle of each berry's square."""
    sides_px: Floats
    """(n,), of that square."""
    bodies: Mask
    """(n, GRID, GRID) over that square."""
    scores: Floats
    skins: Pixels
    """(n, samples, 3): uncorrected pixels that give each berry's colour."""

    def __len__(self) -> int:
        return len(self.scores)

    def chosen(self, which: Mask) -> "Found":
        return Found(*(values[which] for values in vars(self).values()))

    def scaled(self, factors: Floats) -> "Found":
        """In the same picture at another size."""
        return replace(
            self, peaks=(self.peaks + 0.5) * factors - 0.5, sides_px=self.sides_px * factors.mean()
        )

    @property
    def areas_px(self) -> Floats:
        return self.bodies.sum(axis=(1, 2)) * (self.sides_px / GRID) ** 2

    @property
    def radii_px(self) -> Floats:
        return np.sqrt(self.areas_px / np.pi)

    @property
    def centres(self) -> Floats:
        return self.peaks + self._moments()[0] * self.sides_px[:, None]

    def measures(self) -> Floats:
        """(n, 5): x, y, area, and the length and width of the ellipse with the same spread."""
        axes = 4 * np.sqrt(np.linalg.eigvalsh(self._moments()[1]))[:, ::-1] * self.sides_px[:, None]
        return np.column_stack([self.centres, self.areas_px, axes])

    def outline(self, index: int) -> Floats:
        """(k, 2) corners of a berry's convex outline."""
        fine = cv2.resize(self.bodies[index].view("u1") * 255, None, fx=4, fy=4) > 127
        corners = cv2.convexHull(cv2.findNonZero(fine.view("u1")))[:, 0]
        return self.peaks[index] + ((corners + 0.5) / len(fine) - 0.5) * self.sides_px[index]

    def _moments(self) -> tuple[Floats, Floats]:
        cells = np.stack(np.meshgrid(GRID_STEPS, GRID_STEPS), axis=-1).reshape(-1, 2)
        weights = self.bodies.reshape(-1, GRID**2) / self.bodies.sum(axis=(1, 2))[:, None]
        mean = weights @ cells
        squares = (weights @ (cells[:, :, None] * cells[:, None]).reshape(-1, 4)).reshape(-1, 2, 2)
        return mean, squares - mean[:, :, None] * mean[:, None] + np.eye(2) / (12 * GRID**2)


def pair_up(points: Floats, clicks: Floats, radii_px: Floats) -> tuple[Floats, Floats]:
    """The indices of detected points and of clicks that are one berry, each at most once."""
    distances = scipy.spatial.distance.cdist(points, clicks) / (SAME_BERRY_RADII * radii_px)
    rows, columns = scipy.optimize.linear_sum_assignment(np.where(distances <= 1, distances, 1e3))
    near = distances[rows, columns] <= 1
    return rows[near], columns[near]
