"""The models that mask and recognise berries. They load only when there is work for them."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from tlt_pipeline.berries.blobs import CROP_PX
from tlt_pipeline.models.loaded import once
from tlt_pipeline.models.weights import SAM2, Weights, hub_weights
from tlt_pipeline.settings import Settings

if TYPE_CHECKING:
    from tlt_pipeline.models.backbone import TokenMap
    from tlt_pipeline.models.runtime import Runtime
    from tlt_pipeline.models.sam import Sam


# Not the season's backbone: the tracker's thresholds are this model's.
RECOGNISER = "dinov2-small"


class BerryModels:
    def __init__(self, settings: Settings, tracking: bool) -> None:
        self._device = settings.device
        names = [SAM2, RECOGNISER] if tracking else [SAM2]
        self.weights: dict[str, Weights] = {name: hub_weights(name, settings.models_dir) for name in names}

    @property
    def sam(self) -> "Sam":
        from tlt_pipeline.models.sam import Sam

        return once(Sam, self.weights[SAM2].path, self._runtime, CROP_PX)

    @property
    def recogniser(self) -> "TokenMap":
        from tlt_pipeline.models.backbone import TokenMap

        return once(TokenMap, self.weights[RECOGNISER].path, self._runtime)

    def each[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Work on several berries side by side."""
        with self._runtime.batch_mapper() as map_items:
            return list(map_items(function, items))

    @cached_property
    def _runtime(self) -> "Runtime":
        from tlt_pipeline.models.runtime import choose_runtime

        return choose_runtime(self._device)
