"""XFeat keypoints, and LighterGlue to match them, from kornia."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from kornia.feature import LightGlue, XFeat

from tlt_pipeline.imaging.types import Floats, Pixels, Size
from tlt_pipeline.models.runtime import Runtime, one_core

KEYPOINTS = 2048


class XFeatModels:
    """Both stay in float32: they are small, and half precision moves keypoints."""

    def __init__(self, xfeat_file: Path, lighterglue_file: Path | None, runtime: Runtime) -> None:
        self._device, self._lighterglue_file = runtime.device, lighterglue_file
        self._xfeat = XFeat(top_k=KEYPOINTS)
        self._xfeat.net.load_state_dict(torch.load(xfeat_file, map_location="cpu", weights_only=True))
        self._xfeat.to(self._device).eval()

    @torch.inference_mode()
    @one_core()
    def detect(self, grey: Pixels) -> tuple[Floats, Floats]:
        """(n, 2) points as (x, y), and their (n, 64) descriptors."""
        image = torch.from_numpy(np.ascontiguousarray(grey))[None, None].to(self._device).float()
        found = self._xfeat.detectAndCompute(image)[0]
        return found["keypoints"].cpu().numpy(), found["descriptors"].cpu().numpy()

    @torch.inference_mode()
    @one_core()
    def glue(self, *sides: tuple[Floats, Floats, Size]) -> Floats:
        """(m, 2) indices of matching points, given each photo's points, descriptors and size."""
        data = {
            f"image{index}": {
                name: torch.tensor(np.asarray(value, np.float32), device=self._device)[None]
                for name, value in zip(("keypoints", "descriptors", "image_size"), side, strict=True)
            }
            for index, side in enumerate(sides)
        }
        return self._lighterglue(data)["matches"][0].cpu().numpy()

    @cached_property
    def _lighterglue(self) -> LightGlue:
        # LightGlue("xfeat") can only download, so the file is loaded here, under kornia's layer names.
        assert self._lighterglue_file
        model = LightGlue(None, **{**LightGlue.features["xfeat"], "weights": None})
        state = {
            re.sub(
                r"^(self_attn|cross_attn)\.(\d+)", r"transformers.\2.\1", name.removeprefix("matcher.")
            ): value
            for name, value in torch.load(
                self._lighterglue_file, map_location="cpu", weights_only=True
            ).items()
        }
        model.load_state_dict({name: state[name] for name, _ in model.named_parameters()}, strict=False)
        return model.to(self._device).eval()
