"""The models that this process has loaded, so that a cluster's worker loads each once."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any

_models: dict[Any, tuple[tuple[Hashable, ...], Any]] = {}
_loading = RLock()


def once[Model](load: Callable[..., Model], *arguments: Hashable) -> Model:
    """Only the latest model of each loader is kept."""
    with _loading:
        if load not in _models or _models[load][0] != arguments:
            _models.pop(load, None)
            _models[load] = arguments, load(*arguments)
        return _models[load][1]


def unload() -> None:
    with _loading:
        _models.clear()
