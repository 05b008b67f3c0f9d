"""How much of each colour a crop holds. A backbone is taught to disregard that, and ripening is just that."""

import cv2
import numpy as np

from tlt_pipeline.imaging.types import Floats, Pixels

STEPS, REACH, STRIDE_PX = 16, 0.8, 4
TINTS = STEPS**2


def tint_shares(crops: Pixels) -> Floats:
    """(n, TINTS) float16: the roots of a histogram of a* and b* over L* + 16, which shade changes little."""
    pixels = np.ascontiguousarray(crops[:, ::STRIDE_PX, ::STRIDE_PX]).reshape(len(crops), -1, 3)
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab).astype("f4")
    tints = (lab[..., 1:] - 128) / (lab[..., :1] / 2.55 + 16)
    steps = ((tints / REACH + 1) * STEPS / 2).clip(0, STEPS - 1).astype(int)
    counts = np.array([np.bincount(bins, minlength=TINTS) for bins in steps @ (STEPS, 1)])
    return np.sqrt(counts / pixels.shape[1]).astype("f2")
