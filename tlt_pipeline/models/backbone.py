"""Frozen backbones: 224 px crops in, one feature vector each out."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.models.dinov2 import Dinov2
from tlt_pipeline.models.runtime import IMAGENET_MEAN, IMAGENET_STD, Runtime, ShrinkingBatches

CROP_PX = 224
# Random weights, which the stored ones then replace, would take most of the loading time.
DINOV2_OPTIONS = {"img_size": CROP_PX, "weight_init": "skip"}

Pooling = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]
Loaded = tuple[Pooling, torch.nn.Module | None, Any, Any]
"""With the last block's first layer norm, and the mean and spread of the pixels that the model expects."""


class Backbone:
    def __init__(self, folder: Path, runtime: Runtime, blocks: int | None = None) -> None:
        """With `blocks`, DINOv2 stops after so many."""
        self.runtime, self._batches = runtime, ShrinkingBatches(runtime.batch_size)
        config = json.loads((folder / "config.json").read_bytes())
        load = partial(_load_timm, blocks=blocks) if "pretrained_cfg" in config else _load_transformers
        self._pool, self.last_norm, self._mean, self._std = load(folder, config, runtime)

    def pooled(self, crops: Sequence[Pixels]) -> torch.Tensor:
        """(n, 2, width): the model's own summary of each crop, then the mean of its patch tokens."""
        return torch.stack(self._pool(self.runtime.normalised(crops, self._mean, self._std)), dim=1).float()

    @torch.inference_mode()
    def __call__(self, crops: Sequence[Pixels]) -> Floats:
        return np.concatenate(self._batches(lambda part: self.pooled(part).cpu().numpy(), crops))


class TokenMap:
    """DINOv2's view of each 14 px square of a crop."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self._runtime = runtime
        self._model = Dinov2(_timm_model(folder, **DINOV2_OPTIONS), runtime)

    @torch.inference_mode()
    def __call__(self, crop: Pixels) -> Floats:
        """(16, 16, width) float32."""
        tokens = self._model.patch_tokens(self._runtime.normalised([crop]))[0]
        return np.asarray(tokens.unflatten(0, (CROP_PX // 14, -1)).float().cpu())


def _timm_model(folder: Path, **options: Any) -> Any:
    import timm

    return timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0, **options).eval()


def _load_timm(folder: Path, config: dict[str, Any], runtime: Runtime, blocks: int | None) -> Loaded:
    is_dinov2 = re.fullmatch(r"vit_(small|base|large)_patch14_(reg4_)?dinov2", config["architecture"])
    size = {"img_size": CROP_PX} if config["architecture"].startswith("vit") else {}
    model = _timm_model(folder, **(DINOV2_OPTIONS if is_dinov2 else size))
    if blocks:
        model.blocks = model.blocks[:blocks]
    rest = _last_norm(model), config["pretrained_cfg"]["mean"], config["pretrained_cfg"]["std"]
    if is_dinov2:
        return Dinov2(model, runtime), *rest
    return partial(_pool_timm, model.to(runtime.device, runtime.dtype)), *rest


def _pool_timm(model: Any, batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    tokens = model.forward_features(batch)
    summary = model.forward_head(tokens, pre_logits=True)
    return summary, tokens[:, model.num_prefix_tokens :].mean(dim=1) if tokens.ndim == 3 else summary


def _load_transformers(folder: Path, config: dict[str, Any], runtime: Runtime) -> Loaded:
    from tlt_pipeline.models.quiet import transformers

    model = transformers.AutoModel.from_pretrained(folder, dtype=runtime.dtype)
    model = getattr(model, "vision_model", model).to(runtime.device).eval()
    has_class_token = any("cls_token" in name for name, _ in model.named_parameters())
    prefix_tokens = has_class_token + config.get("num_register_tokens", 0)

    def pool(batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        output = model(pixel_values=batch)
        tokens = output.last_hidden_state
        # SigLIP and Swin have no class token, and pool for themselves. ViT's pooler is untrained.
        return tokens[:, 0] if has_class_token else output.pooler_output, tokens[:, prefix_tokens:].mean(
            dim=1
        )

    file = folder / "preprocessor_config.json"
    preprocessing = json.loads(file.read_bytes()) if file.exists() else {}
    mean, std = preprocessing.get("image_mean", IMAGENET_MEAN), preprocessing.get("image_std", IMAGENET_STD)
    return pool, _last_norm(model), mean, std


def _last_norm(model: Any) -> torch.nn.Module | None:
    norms = [norm for name, norm in model.named_modules() if name.endswith(("norm1", "layernorm_before"))]
    return norms[-1] if norms else None
