"""What the network is taught: centres, radii, masks, and the drone paper's aims of separate, round berries.

Every term counts only on complete ground.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tlt_pipeline.detector.lesson import BERRY_RADIUS_PX, BODY, SKIN, UNSURE, Lesson
from tlt_pipeline.detector.network import CELL_PX, MASK_CELL_PX, Maps
from tlt_pipeline.imaging.types import Floats

REACH_RADII = 1.4


class Targets:
    """A batch of square examples, as maps."""

    def __init__(self, examples: Sequence[Lesson], device: torch.device) -> None:
        self._examples, self._device = examples, device
        layers = self._stacked([example.layers for example in examples]).permute(0, 3, 1, 2)
        self.layers = functional.avg_pool2d(layers / 255, MASK_CELL_PX).unbind(1)
        complete = self._stacked([example.complete for example in examples]).float()
        self.complete, self.complete_fine = (
            functional.avg_pool2d(complete, px) for px in (CELL_PX, MASK_CELL_PX)
        )
        self.centre, self.radius_weight, self.log_radius = self._stacked(list(map(_peaks, examples))).unbind(
            1
        )

    @cached_property
    def zones(self) -> tuple[Tensor, ...]:
        """Each mask cell's berry, counted from 1, and whether it lies between two berries."""
        return self._stacked(list(map(_zones, self._examples))).unbind(1)

    def _stacked(self, arrays: Sequence[Floats]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device)


def centre_loss(maps: Maps, targets: Targets) -> Tensor:
    """CenterNet's focal loss, and the error of the radius."""
    chance, peak = maps.centre.sigmoid(), (targets.centre > 0.999) * targets.complete
    missed = peak * (1 - chance) ** 2 * functional.softplus(-maps.centre)
    false = targets.complete * (1 - targets.centre) ** 4 * chance**2 * functional.softplus(maps.centre)
    radius = _mean((maps.log_radius - targets.log_radius).abs(), targets.radius_weight * targets.complete)
    return (missed + false).sum() / (peak.sum() + 1) + 0.5 * radius


def mask_loss(maps: Maps, targets: Targets) -> Tensor:
    """Cross-entropy and Dice, against SAM 2's masks."""
    known = targets.complete_fine * (1 - targets.layers[UNSURE])
    terms = []
    for logits, true in ((maps.body, targets.layers[BODY]), (maps.skin, targets.layers[SKIN])):
        found = logits.sigmoid()
        dice = (2 * (found * true * known).sum() + 1) / (((found + true) * known).sum() + 1)
        entropy = functional.binary_cross_entropy_with_logits(logits, true, known)
        terms.append(3 * entropy + 0.5 * (1 - dice))
    return terms[0] + terms[1]


def split_loss(maps: Maps, targets: Targets) -> Tensor:
    """On the border between two berries there is neither body nor a centre."""
    border = targets.zones[1] * targets.complete_fine
    coarse = functional.avg_pool2d(border, CELL_PX // MASK_CELL_PX) * (targets.centre < 0.999)
    return _mean(functional.softplus(maps.body), border) + _mean(functional.softplus(maps.centre), coarse)


def shape_loss(maps: Maps, targets: Targets) -> Tensor:
    """How far each berry's soft mask is spread beyond a disc of its area, which has the least spread."""
    zone, body = targets.zones[0].flatten(1), maps.body.sigmoid()
    y, x = torch.meshgrid(*[torch.arange(side, device=body.device) for side in body.shape[1:]], indexing="ij")
    members = functional.one_hot(zone)[..., 1:].float()
    terms = torch.stack([body, body * x, body * y, body * (x**2 + y**2 + 1 / 6), 1 - targets.complete_fine])
    area, sum_x, sum_y, squares, outside = torch.einsum("tnc,ncb->tnb", terms.flatten(2), members)
    whole, area = (area > 2) & (outside < 0.5), area.clamp(min=1)
    spread = squares - (sum_x**2 + sum_y**2) / area
    return _mean((2 * torch.pi * spread / area**2).clamp(min=1).log(), whole)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1)


def _peaks(example: Lesson) -> Floats:
    """A bell at each click, the bells of those with a mask, and their log radius."""
    cells = ((example.centres.T + 0.5) / CELL_PX - 0.5).round()[..., None]
    widths = np.maximum(0.7, 0.5 * example.radii_px / CELL_PX)[:, None]
    across, down = np.exp(-0.5 * ((cells - np.arange(len(example.pixels) // CELL_PX)) / widths) ** 2)
    bells = across[:, None] * down[..., None]
    masked, log_radii = bells[example.masked], np.log(example.radii_px[example.masked] / BERRY_RADIUS_PX)
    radius = np.einsum("bij,b->ij", masked, log_radii) / (masked.sum(axis=0) + 1e-6)
    return np.array([bells.max(axis=0, initial=0), masked.sum(axis=0), radius], "f4")


def _zones(example: Lesson) -> Floats:
    steps = (np.arange(len(example.pixels) // MASK_CELL_PX) + 0.5) * MASK_CELL_PX - 0.5
    across, down = (((example.centres.T[..., None] - steps) / example.radii_px[:, None]) ** 2).astype("f4")
    distances = np.sqrt(across[:, None] + down[..., None])
    # Zone 0, the background, is as far as a berry reaches.
    distances = np.concatenate([np.full((1, len(steps), len(steps)), REACH_RADII, "f4"), distances])
    nearest = distances.min(axis=0)
    border = ((distances[1:] < np.minimum(nearest + 0.25, REACH_RADII)).sum(axis=0) > 1) & (nearest > 0.4)
    return np.array([distances.argmin(axis=0), border])
