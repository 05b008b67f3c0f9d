"""What `cut_patches` does, on a GPU: JPEGs are decoded in a batch, then warped and corrected there."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchcodec.decoders import decode_jpeg

from tlt_pipeline.calibration.correction import LOOKUP_STEPS, Correction, lookup_table
from tlt_pipeline.calibration.stage import load_correction
from tlt_pipeline.imaging.decode import is_plain_jpeg, reduction_for
from tlt_pipeline.imaging.geometry import fit_within, rescaling
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.patches.grid import PATCH_PX, Grid
from tlt_pipeline.patches.stage import cut_patches, load_grid
from tlt_pipeline.season import Season


@torch.inference_mode()
def cut_on_device(season: Season, device: torch.device, photos: Sequence[Any]) -> list[Pixels]:
    """A photo that is RAW, turned or in another colour space is left to the CPU."""
    plain = [photo.path for photo in photos if is_plain_jpeg(season.folder / photo.path)]
    files = [season.folder / path for path in plain]
    pictures = dict(zip(plain, files and decode_jpeg(files, device=device), strict=True))
    if device.type == "cuda":
        torch.cuda.synchronize(device)  # the decoder has a stream of its own

    def cut(photo: Any) -> Pixels:
        if photo.path not in pictures:
            return cut_patches(season, photo)
        grid, fates = load_grid(season, photo.patches_key)
        patches = _warped(pictures.pop(photo.path), grid, grid.cells[fates == "kept"])
        patches = _corrected(patches, load_correction(season, photo))
        return patches.round().byte().contiguous().cpu().numpy().reshape(-1, PATCH_PX, PATCH_PX, 3)

    return list(map(cut, photos))


def _warped(picture: Tensor, grid: Grid, cells: Floats) -> Tensor:
    """(n × 224, 224, 3) from 0 to 255, from the (3, height, width) photo at its full size."""
    size = fit_within(grid.photo_size, grid.long_side_needed_px)
    small = functional.avg_pool2d(picture[None].float(), reduction_for(grid.photo_size, size), ceil_mode=True)
    down, across = (_overlaps(small.shape[2 + axis], size[1 - axis], small.device) for axis in (0, 1))
    small = down @ small @ across.T
    # grid_sample takes a picture to run from -1 to 1.
    to_unit = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ rescaling(grid.photo_size, (2, 2))
    steps = torch.arange(PATCH_PX, device=small.device)
    points = small.new_tensor(cells * PATCH_PX)[:, None, None] + torch.dstack(
        torch.meshgrid(steps, steps, indexing="xy")
    )
    homography = small.new_tensor(to_unit @ np.linalg.inv(grid.to_grid))
    mapped = points[..., :1] * homography[:, 0] + points[..., 1:] * homography[:, 1] + homography[:, 2]
    places = (mapped[..., :2] / mapped[..., 2:]).flatten(0, 1)[None]
    return (
        functional.grid_sample(small, places, "bicubic", "reflection", False)[0].permute(1, 2, 0).clip(0, 255)
    )


def _overlaps(before: int, after: int, device: torch.device) -> Tensor:
    """(after, before): each old pixel's share in each new one, as in OpenCV's shrinking by area."""
    edges = torch.linspace(0, before, after + 1, device=device)[:, None] - torch.arange(before, device=device)
    return edges.clip(0, 1).diff(dim=0) * after / before


def _corrected(pixels: Tensor, correction: Correction | None) -> Tensor:
    if correction is None:
        return pixels
    table = pixels.new_tensor(lookup_table(correction).table).reshape(1, *[LOOKUP_STEPS] * 3, 3)
    colours = functional.grid_sample(table.movedim(-1, 1), pixels[None, None] / 127.5 - 1, align_corners=True)
    return 255 * colours[0, :, 0].permute(1, 2, 0)
