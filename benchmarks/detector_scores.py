"""Score detections against boxes and masks."""

from collections.abc import Sequence

import cv2
import numpy as np
import scipy

from tlt_pipeline.detector.found import Found
from tlt_pipeline.imaging.types import Floats, Mask


def boxes_hit(points: Floats, boxes: Floats) -> Floats:
    """The indices of the (x, y, width, height) boxes that hold a point. A point serves one box."""
    inside = (abs(points[:, None] - boxes[:, :2]) <= boxes[:, 2:] / 2).all(axis=-1)
    rows, columns = scipy.optimize.linear_sum_assignment(inside, maximize=True)
    return columns[inside[rows, columns]]


def painted_bodies(found: Found, shape: Sequence[int]) -> Mask:
    canvas = np.zeros(shape[:2], "u1")
    for index in range(len(found)):
        cv2.fillPoly(canvas, [(16 * found.outline(index)).round().astype(np.int32)], (1,), shift=4)
    return canvas > 0
