"""DINOv2's forward pass, rearranged for speed. It gives what timm's gives, up to rounding."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tlt_pipeline.models.dense import dense
from tlt_pipeline.models.runtime import Runtime


class Block:
    """The scales of the queries and of each branch are folded into the layers before them."""

    def __init__(self, block: Any, runtime: Runtime) -> None:
        self.norm1, self._norm2 = (
            norm.to(runtime.device, runtime.dtype) for norm in (block.norm1, block.norm2)
        )
        self._heads = block.attn.num_heads
        scales = torch.tensor([block.attn.scale, 1, 1]).repeat_interleave(block.attn.qkv.in_features)
        self._qkv = dense(block.attn.qkv, runtime, scales)
        self._projection = dense(block.attn.proj, runtime, block.ls1.gamma)
        self._up, self._down = dense(block.mlp.fc1, runtime), dense(block.mlp.fc2, runtime, block.ls2.gamma)

    def __call__(self, tokens: Tensor, wanted: int | None = None) -> Tensor:
        """The first `wanted` tokens after this block, or all of them."""
        query, key, value = (
            self._qkv(self.norm1(tokens)).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        )
        query = query[:, :, :wanted]
        if tokens.is_cpu and tokens.dtype == torch.bfloat16:
            # At 261 tokens, plain products take half the time of torch's fused kernel for that type.
            attended = (query @ key.mT).softmax(dim=-1) @ value
        else:
            attended = functional.scaled_dot_product_attention(query, key, value, scale=1)
        tokens = tokens[:, :wanted] + self._projection(attended.transpose(1, 2).flatten(2))
        return tokens + self._down(self._up(self._norm2(tokens), gelu=True))


class Dinov2:
    @torch.no_grad()
    def __init__(self, model: Any, runtime: Runtime) -> None:
        """`model` is timm's, and is taken apart."""
        self._blocks = [Block(block, runtime) for block in model.blocks]
        del model.blocks
        self._model = model.to(runtime.device, runtime.dtype)

    def patch_tokens(self, batch: Tensor) -> Tensor:
        tokens = self._model._pos_embed(self._model.patch_embed(batch))
        for block in self._blocks:
            tokens = block(tokens)
        return self._model.norm(tokens[:, self._model.num_prefix_tokens :])

    def __call__(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """The class token, and the mean of the patch tokens that enter the last block.

        The last block is then needed for the class token alone, which saves 7% of the work.
        """
        model = self._model
        tokens = model._pos_embed(model.patch_embed(batch))
        *blocks, last = self._blocks
        for block in blocks:
            tokens = block(tokens)
        return model.norm(last(tokens, 1)[:, 0]), last.norm1(tokens[:, model.num_prefix_tokens :]).mean(dim=1)
