"""SAM 2 on one small crop per berry.

The image encoder runs at the crop's size, not at its usual 1,024 px. A berry that fills a third of the crop
needs no more, it costs a twentieth, and a mask then depends on no other berry.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.models.quiet import transformers
from tlt_pipeline.models.runtime import Runtime

TRAINED_PX = 1024


@dataclass(frozen=True)
class Proposals:
    logits: Floats
    """(m, side / 4, side / 4): three masks for each prompt."""
    scores: Floats
    """(m,) SAM's own estimate of each one's IoU."""


class Sam:
    @torch.no_grad()
    def __init__(self, folder: Path, runtime: Runtime, crop_px: int) -> None:
        config = transformers.Sam2Config.from_pretrained(folder)
        config.vision_config.backbone_feature_sizes = [[crop_px // stride] * 2 for stride in (4, 8, 16)]
        self._model = transformers.Sam2Model.from_pretrained(folder, config=config).to(runtime.device).eval()
        self._offset_px = (TRAINED_PX - crop_px) // 64 * 32
        _place_on_canvas(self._model, self._offset_px, crop_px, runtime.dtype)
        # The decoder stays in float32: it is small, and half precision blurs where a click lies.
        self._model.vision_encoder.to(runtime.dtype)
        self._model.vision_encoder.register_forward_hook(_outputs_to_float32)
        # Every crop has one size, and so the same codes.
        codes = self._model.vision_encoder.neck.position_encoding
        codes.forward = cache(codes.forward)
        self.runtime = runtime

    @torch.inference_mode()
    def __call__(self, crop: Pixels, prompts: Floats) -> Proposals:
        """`prompts` is (p, k, 3): p prompts of k points, each x, y, and 1 for berry or 0 for background."""
        points = torch.tensor(prompts, dtype=torch.float32, device=self.runtime.device)[None]
        output = self._model(
            pixel_values=self.runtime.normalised([crop]),
            input_points=points[..., :2] + self._offset_px,
            input_labels=points[..., 2].long(),
            multimask_output=True,
        )
        logits, scores = output.pred_masks[0].flatten(0, 1), output.iou_scores.flatten()
        return Proposals(np.asarray(logits.cpu()), np.asarray(scores.cpu()))


def _place_on_canvas(model: Any, offset_px: int, crop_px: int, dtype: torch.dtype) -> None:
    """Give the crop the position codes of a piece of a 1,024 px picture.

    Codes that are stretched over the crop, as the library would make them, give blocky masks.
    """
    fine, coarse = (slice(offset_px // stride, (offset_px + crop_px) // stride) for stride in (4, 16))
    trunk = model.vision_encoder.backbone
    for_encoder = trunk._get_pos_embed((TRAINED_PX // 4,) * 2)[:, fine, fine].to(dtype)
    for_decoder = model.get_image_wide_positional_embeddings()[..., coarse, coarse]
    trunk._get_pos_embed = lambda size: for_encoder
    model.get_image_wide_positional_embeddings = lambda: for_decoder
    model.prompt_encoder.image_embedding_size = for_decoder.shape[-2:]


def _outputs_to_float32(module: object, inputs: object, output: dict[str, tuple[torch.Tensor, ...]]) -> None:
    output["fpn_hidden_states"] = tuple(state.float() for state in output["fpn_hidden_states"])
