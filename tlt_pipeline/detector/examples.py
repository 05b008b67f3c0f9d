"""Training examples: crops of the lessons, turned, zoomed, re-lit, and with their berries recoloured."""

from collections.abc import Sequence

import cv2
import numpy as np

from tlt_pipeline.berries.albedo import CLASS_LAB
from tlt_pipeline.berries.blobs import OUTSIDE_GREY
from tlt_pipeline.detector.lesson import SKIN, Lesson
from tlt_pipeline.imaging.colour_spaces import lab_to_srgb
from tlt_pipeline.imaging.types import Floats, Pixels

SIDE_PX = 128
ZOOM_RANGE = 1.6
GROUND_STEP_PX = 8


class Examples:
    def __init__(self, lessons: Sequence[Lesson], recoloured_share: float, seed: int) -> None:
        self._lessons, self._recoloured_share = lessons, recoloured_share
        self._random = np.random.default_rng(seed)
        self._layers = [np.dstack([lesson.layers, lesson.complete.view("u1") * 255]) for lesson in lessons]
        step = GROUND_STEP_PX
        self._berries = _numbered([lesson.centres[lesson.covers(lesson.centres)] for lesson in lessons])
        self._ground = _numbered(
            [np.argwhere(one.complete[::step, ::step])[:, ::-1] * step for one in lessons]
        )

    def draw(self) -> Lesson:
        """Half of them lie at a berry, and half anywhere on complete ground."""
        random = self._random
        index, *middle = random.choice(self._berries if random.random() < 0.5 else self._ground)
        lesson, zoom = self._lessons[int(index)], ZOOM_RANGE ** random.uniform(-1, 1)
        angle = random.uniform(0, 2 * np.pi)
        turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        turn[:, 0] *= random.choice([-1, 1])
        shift = SIDE_PX * random.uniform(0.25, 0.75, 2) - turn @ middle
        warp, centres = np.column_stack([turn, shift]), lesson.centres @ turn.T + shift
        pixels = cv2.warpAffine(lesson.pixels, warp, (SIDE_PX, SIDE_PX), borderValue=(OUTSIDE_GREY,) * 3)
        layers = cv2.warpAffine(self._layers[int(index)], warp, (SIDE_PX, SIDE_PX))
        if random.random() < self._recoloured_share:
            _recolour(random, pixels, layers[..., SKIN])
        near = (abs(centres - SIDE_PX / 2) < SIDE_PX / 2 + 8).all(axis=1)
        return Lesson(
            *(_relit(random, pixels), layers[..., :3], layers[..., 3] > 127),
            *(centres[near], lesson.radii_px[near] * zoom, lesson.masked[near], lesson.classes[near]),
        )


def _numbered(points: Sequence[Floats]) -> Floats:
    """(n, 3): each lesson's number before each of its points."""
    return np.vstack([np.insert(of_lesson, 0, index, axis=1) for index, of_lesson in enumerate(points)])


def _recolour(random: np.random.Generator, pixels: Pixels, skin: Pixels) -> None:
    """Give the berries the hue of any stage, and keep their shading and glints.

    Otherwise a detector that is taught in September learns that berries are red.
    """
    stage = random.uniform(-1, len(CLASS_LAB) - 1)
    colour = lab_to_srgb(np.array([np.interp(stage, range(len(CLASS_LAB)), axis) for axis in CLASS_LAB.T]))
    old, weight = pixels[skin > 0].astype("f4"), skin[skin > 0][:, None] / 255
    top, bottom = old.max(axis=1, keepdims=True), old.min(axis=1, keepdims=True)
    new = bottom + (top - bottom) * (colour - colour.min()) / np.ptp(colour)
    pixels[skin > 0] = (old + weight * (new * random.uniform(0.7, 1.3) - old)).clip(0, 255)


def _relit(random: np.random.Generator, pixels: Pixels) -> Pixels:
    saturation, exposure, gamma = np.exp(random.normal(0, 0.2, 3))
    gains = exposure * np.exp(random.normal(0, 0.06, (3, 1)))
    pixels = cv2.transform(pixels, gains * (saturation * np.eye(3) + (1 - saturation) / 3))
    pixels = cv2.LUT(pixels, (255 * np.linspace(0, 1, 256) ** gamma).round().astype("u1"))
    if random.random() < 0.3:
        # Below 0 this sharpens, as drones' cameras do.
        blur = random.uniform(-1, 1)
        pixels = cv2.addWeighted(pixels, 1 - blur, cv2.GaussianBlur(pixels, (5, 5), 1), blur, 0)
    return pixels
