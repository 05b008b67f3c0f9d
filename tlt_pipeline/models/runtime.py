"""Where and in what precision the models run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

import numpy as np
import torch

from tlt_pipeline.errors import NO_GPU_MEMORY, InputError, PipelineError
from tlt_pipeline.imaging.types import Pixels
from tlt_pipeline.parallel import map_ahead, worker_count

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
STREAMS = 2


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    gradients: bool = False
    """Whether gradients must pass through the model, which rules out the fastest kernels."""
    int8: bool = False
    """Whether DINOv2 multiplies in eight bits."""

    def __str__(self) -> str:
        return f"{self.device.type} {str(self.dtype).removeprefix('torch.')}"

    @property
    def batch_size(self) -> int:
        # A CPU is fastest while a batch stays in its cache.
        return 128 if self.device.type == "cuda" else 2

    @contextmanager
    def batch_mapper(self) -> Iterator[Callable[..., Iterator[Any]]]:
        """A `map` for running a model over batches.

        On a CPU each worker takes whole batches: cores that share one batch wait for each other at every
        layer, and for any core that is decoding. On a GPU, one batch travels while another is computed.
        """
        if self.device.type != "cpu":
            yield partial(_on_streams, self.device)
            return
        threads = torch.get_num_threads()
        torch.set_num_threads(max(1, threads // worker_count()))
        try:
            yield map_ahead
        finally:
            torch.set_num_threads(threads)

    def normalised(
        self,
        crops: Sequence[Pixels],
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
    ) -> torch.Tensor:
        """(n, 3, height, width). The crops travel to the device as bytes."""
        batch = torch.from_numpy(np.stack(crops)).to(self.device) / 255
        batch = (batch - batch.new_tensor(mean)) / batch.new_tensor(std)
        return batch.permute(0, 3, 1, 2).to(self.dtype)


def _on_streams[Item, Result](
    device: torch.device, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`function` must bring its result back to the CPU, which waits for its stream."""
    free: SimpleQueue[torch.cuda.Stream] = SimpleQueue()
    for stream in _streams(device):
        stream.wait_stream(torch.cuda.current_stream(device))
        free.put(stream)

    def run(item: Item) -> Result:
        with torch.cuda.stream(stream := free.get()):
            try:
                return function(item)
            finally:
                free.put(stream)

    return map_ahead(run, items, STREAMS)


@cache
def _streams(device: torch.device) -> list[torch.cuda.Stream]:
    """Always the same ones, since torch keeps memory for each."""
    return [torch.cuda.Stream(device) for _ in range(STREAMS)]


@contextmanager
def one_core() -> Iterator[None]:
    """For this thread. Rounding depends on how many cores share a sum, and results must not."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class ShrinkingBatches:
    """Runs a model on as many items at once as the GPU has room for, and remembers how many that is."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __call__[Item, Result](
        self, run: Callable[[Sequence[Item]], Result], items: Sequence[Item]
    ) -> list[Result]:
        results, done = [], 0
        while done < len(items):
            part = items[done : done + self.size]
            try:
                results.append(run(part))
                done += len(part)
            except torch.OutOfMemoryError:
                if len(part) == 1:
                    raise PipelineError(NO_GPU_MEMORY) from None
                self.size = len(part) // 2
        return results


def choose_runtime(device: str) -> Runtime:
    """Half precision on a GPU, bfloat16 on a CPU that computes in it, and float32 otherwise."""
    if device == "cpu" or (device == "auto" and not torch.cuda.is_available()):
        return Runtime(torch.device("cpu"), torch.bfloat16 if cpu_has_bfloat16() else torch.float32)
    gpu = torch.device("cuda" if device == "auto" else device)
    if (gpu.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is '{device}', but torch finds no such GPU. Set device to auto.")
    # bfloat16 cannot overflow, but older GPUs only emulate it.
    native_bfloat16 = torch.cuda.get_device_capability(gpu) >= (8, 0)
    return Runtime(gpu, torch.bfloat16 if native_bfloat16 else torch.float16)


def cpu_has_bfloat16() -> bool:
    """Emulated bfloat16 is several times slower than float32, so only the real instructions count."""
    capabilities = torch.cpu.get_capabilities()
    native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return native and torch.backends.mkldnn.is_available()


def gains_from_int8(runtime: Runtime) -> bool:
    """An x86 CPU that would otherwise compute in float32."""
    is_x86 = bool(torch.cpu.get_capabilities().get("avx2")) and torch.backends.mkldnn.is_available()
    return runtime.device.type == "cpu" and runtime.dtype == torch.float32 and is_x86
