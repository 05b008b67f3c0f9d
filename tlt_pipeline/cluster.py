"""Per-photo work on the workers of a dask.distributed scheduler, which share this machine's files."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from itertools import batched
from typing import TYPE_CHECKING, Any

from tlt_pipeline.errors import InputError, PipelineError

if TYPE_CHECKING:
    from tlt_pipeline.season import Season

GPU = "GPU"
LOST = "The scheduler was lost. Start it and run again: finished work is kept."
CONNECT_SECONDS, LOOK_SECONDS, MOST_IDLE_MINUTES = 10, 5, 60
MOST_PER_TASK, LEAST_TASKS = 8, 64


def map_on_cluster[Item, Result](
    season: "Season", function: Callable[[Item], Result], items: Sequence[Item], gpu: bool
) -> Iterator[Result]:
    """In order. The scheduler gives a lost worker's tasks to the others."""
    with _connect(str(season.settings.scheduler)) as client:
        from distributed import KilledWorker
        from distributed.protocol import pickle

        # As one parcel, so that the function's season and its store stay one object on the worker.
        # As a task of its own, so that it is sent once, and made again if its worker is lost.
        job = client.submit(bytes, pickle.dumps((season, function, version("tlt-pipeline"))), pure=False)
        resources = {GPU: 1} if gpu and _workers(client, {GPU: 1}) else {}
        parts = batched(items, max(1, min(MOST_PER_TASK, len(items) // LEAST_TASKS)))
        futures = [
            client.submit(_work, job, pickle.dumps(part), pure=False, resources=resources) for part in parts
        ]
        try:
            while futures:
                results, keys = pickle.loads(_wait_for(client, futures.pop(0), resources))
                season.store.touched.update(keys)
                yield from results
        except KilledWorker:
            raise PipelineError(
                "Several workers died on one task. Give them more memory, and run again."
            ) from None


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("scheduler is set, but dask is missing. Install tlt-pipeline[cluster].") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise PipelineError(
            f"No scheduler answers at {address}. Start it, or remove the setting scheduler."
        ) from None


def _workers(client: Any, resources: dict[str, int]) -> int:
    try:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
    except OSError:
        raise PipelineError(LOST) from None
    return sum(set(resources) <= set(worker["resources"]) for worker in workers)


def _wait_for(client: Any, future: Any, resources: dict[str, int]) -> Any:
    from concurrent.futures import CancelledError

    idle_since, kind = None, "GPU worker" if resources else "worker"
    while True:
        try:
            return future.result(LOOK_SECONDS)
        except CancelledError:
            raise PipelineError(LOST) from None
        except TimeoutError:
            if future.status == "error":
                raise
        if client.status != "running" or _workers(client, resources):
            idle_since = None
        elif idle_since is None:
            print(f"Waiting for a {kind} to join the scheduler.", file=sys.stderr)
            idle_since = time.monotonic()
        elif time.monotonic() - idle_since > 60 * MOST_IDLE_MINUTES:
            raise PipelineError(
                f"The scheduler has had no {kind} for {MOST_IDLE_MINUTES} minutes. Start one."
            )


def _work(job: bytes, items: bytes) -> bytes:
    """On a worker: the results, and the keys in the store that they rest on."""
    from distributed.protocol import pickle

    season, function, wanted = pickle.loads(job)
    if (own := version("tlt-pipeline")) != wanted:
        raise PipelineError(
            f"A worker has tlt-pipeline {own}, and this run {wanted}. Install the same on all."
        )
    for folder in (season.folder, season.manifest_dir):
        if not folder.is_dir():
            raise PipelineError(f"A worker cannot see {folder}. Mount it at that path on every machine.")
    return pickle.dumps(([function(item) for item in pickle.loads(items)], season.store.touched))
