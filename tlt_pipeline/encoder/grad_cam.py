"""Grad-CAM: where in two crops the encoder finds them alike, and where different."""

import math
from pathlib import Path

import numpy as np
import torch

from tlt_pipeline.encoder.network import Encoder
from tlt_pipeline.imaging.tints import tint_shares
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.models.backbone import Backbone
from tlt_pipeline.models.runtime import Runtime


class GradCam:
    def __init__(self, backbone_folder: Path, encoder: Encoder, blocks: int | None = None) -> None:
        """A few crops need no GPU, and small gradients need float32."""
        self._backbone = Backbone(
            backbone_folder, Runtime(torch.device("cpu"), torch.float32, gradients=True), blocks
        )
        self._encoder = encoder

    def __call__(self, pair: Pixels) -> Floats | None:
        """(2, side, side) for a pair of crops: above 0 where they are alike, and below where they differ.

        Those are the paper's two targets, the latent vectors' cosine and one minus it, whose gradients are
        opposite. None if the backbone is no transformer.
        """
        if not (norm := self._backbone.last_norm):
            return None
        seen: list[torch.Tensor] = []

        def watch(layer: torch.nn.Module, inputs: object, tokens: torch.Tensor) -> torch.Tensor:
            # Nothing before this layer needs a gradient.
            seen.append(tokens.detach().requires_grad_())
            return seen[-1]

        with norm.register_forward_hook(watch):
            pooled = self._backbone.pooled(list(pair)).flatten(1)
        latents = self._encoder(torch.cat([pooled, torch.from_numpy(tint_shares(pair))], dim=1))
        gradients = torch.autograd.grad(
            torch.cosine_similarity(latents[0], latents[1], dim=0), seen, materialize_grads=True
        )
        # Class and register tokens come first, and are fewer than a row of patch tokens.
        side = math.isqrt(seen[0].flatten(1, -2).shape[1])
        tokens, *slopes = (
            values.detach().flatten(1, -2)[:, -(side**2) :] for values in (seen[0], *gradients)
        )
        weights = torch.stack(slopes).sum(dim=0).mean(dim=1, keepdim=True)
        return np.asarray((weights * tokens).sum(dim=-1).unflatten(1, (side, side)))
