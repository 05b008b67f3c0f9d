"""Linear layers, in the form that each kind of processor is fastest at."""

from typing import Any

import scipy
import torch
from torch import Tensor
from torch.nn import functional

from tlt_pipeline.models.runtime import Runtime

ROWS_PER_CROP = 256
STEPS, ZERO = 127, 128
ROTATION = torch.tensor(scipy.linalg.hadamard(32) / 32**0.5, dtype=torch.float32)


def dense(linear: Any, runtime: Runtime, scale: Tensor | float = 1.0) -> "FloatDense | Int8Dense":
    """With each output multiplied by its `scale`."""
    weight, bias = (linear.weight.T * scale).T.contiguous(), linear.bias * scale
    return (Int8Dense if runtime.int8 else FloatDense)(weight, bias, runtime)


class FloatDense:
    """With AVX-512, oneDNN is the faster. It gets the weights in its own layout, and fuses the next step."""

    def __init__(self, weight: Tensor, bias: Tensor, runtime: Runtime) -> None:
        self._weight, self._bias = (values.to(runtime.device, runtime.dtype) for values in (weight, bias))
        is_wide = runtime.dtype == torch.bfloat16 or torch.cpu.get_capabilities().get("avx512_f")
        if (
            runtime.device.type == "cpu"
            and is_wide
            and not runtime.gradients
            and torch.backends.mkldnn.is_available()
        ):
            self._weight = torch.ops.mkldnn._reorder_linear_weight(
                self._weight, ROWS_PER_CROP * runtime.batch_size
            )

    def __call__(self, inputs: Tensor, gelu: bool = False) -> Tensor:
        if self._weight.is_mkldnn:
            step, variant = ("gelu", "none") if gelu else ("none", "")
            return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, step, [], variant)
        outputs = functional.linear(inputs, self._weight, self._bias)
        return functional.gelu(outputs) if gelu else outputs


class Int8Dense:
    """A few tokens, and a few channels of each, are a hundred times larger than the rest.

    So each token is rounded within its own range, after a rotation has spread those channels over others.
    """

    def __init__(self, weight: Tensor, bias: Tensor, runtime: Runtime) -> None:
        weight = _rotated(weight)
        # AVX2 adds two neighbouring products in sixteen bits, so two weights share seven.
        pairs = weight.unflatten(1, (-1, 2)).sum(dim=-1)
        self._steps = torch.hstack([weight, pairs]).abs().amax(dim=1) / STEPS + 1e-12
        self._bias, self._zeros = bias, torch.zeros(len(weight), dtype=torch.long)
        self._weight = torch.ops.onednn.qlinear_prepack(
            (weight / self._steps[:, None]).round().to(torch.int8),
            [ROWS_PER_CROP * runtime.batch_size, weight.shape[1]],
        )

    def __call__(self, inputs: Tensor, gelu: bool = False) -> Tensor:
        rows = _rotated(inputs.flatten(0, -2))
        step = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True)) / STEPS + 1e-12
        whole = torch.addcmul(torch.tensor(ZERO + 0.5), rows, 1 / step, out=rows).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            *(whole, 1.0, ZERO, self._weight, self._steps, self._zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        torch.addcmul(self._bias, outputs, step, out=outputs)
        return (torch.ops.aten.gelu_(outputs) if gelu else outputs).unflatten(0, inputs.shape[:-1])


def _rotated(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, len(ROTATION)) @ ROTATION).reshape(rows.shape)
