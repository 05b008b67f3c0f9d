"""Sizes and homographies."""

import cv2
import numpy as np

from tlt_pipeline.imaging.types import Floats, Homography, Pixels, Size


def size_of(pixels: Pixels) -> Size:
    return pixels.shape[1], pixels.shape[0]


def fit_within(size: Size, long_side_px: int) -> Size:
    """The size scaled down to this long side. It is never scaled up."""
    scale = min(1.0, long_side_px / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize(pixels: Pixels, size: Size) -> Pixels:
    if size_of(pixels) == size:
        return pixels
    shrinking = size[0] < pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def zoomed(pixels: Pixels, zoom: float) -> Pixels:
    width, height = (max(1, round(side * zoom)) for side in size_of(pixels))
    return resize(pixels, (width, height))


def central(size: Size, wanted: Floats) -> tuple[slice, slice]:
    """The rows and columns of a picture's middle, at most the `wanted` width and height."""
    left, top = (max(0, int(side - part) // 2) for side, part in zip(size, wanted, strict=True))
    return slice(top, size[1] - top), slice(left, size[0] - left)


def rescaling(source: Size, target: Size) -> Homography:
    """Pixel coordinates in a picture of one size to those in the same picture at another."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def transform(homography: Homography, points: Floats) -> Floats:
    """Map (..., 2) points, given as (x, y)."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def corners(size: Size) -> Floats:
    """(4, 2) outer corners of a picture, clockwise from the top left."""
    return np.array([[0, 0], [size[0], 0], size, [0, size[1]]]) - 0.5


def polygon_area(points: Floats) -> float:
    """Positive when the (n, 2) points run clockwise on screen."""
    return float(cv2.contourArea(points.astype(np.float32), oriented=True))
