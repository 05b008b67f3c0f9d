"""Stored sets of berry masks, and those of the clicks, which the detector's lessons share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tlt_pipeline.berries.marks import PhotoMarks
from tlt_pipeline.berries.masking import mask_photo
from tlt_pipeline.berries.models import RECOGNISER, BerryModels
from tlt_pipeline.models.weights import SAM2
from tlt_pipeline.season import Season
from tlt_pipeline.store import digest

MASKS_VERSION = 1


@dataclass(frozen=True)
class Masked:
    """A stored set of sightings in one picture."""

    photo: Any
    key: str
    source: str
    computed: bool


def mask_clicks(
    season: Season,
    models: BerryModels,
    photos: Mapping[str, Any],
    clicked: Mapping[str, PhotoMarks],
    followed: set[str],
) -> Iterator[Masked]:
    keys = {}
    for path, marks in clicked.items():
        revisions = [models.weights[name].revision for name in (SAM2, RECOGNISER)[: 1 + (path in followed)]]
        keys[path] = digest("clicked", MASKS_VERSION, revisions, photos[path].key, marks.prompts)
    jobs = {keys[path]: (season.folder / path, clicked[path], path in followed) for path in clicked}
    # Here, one photo's berries already use every core.
    computed = season.fill("berries", jobs, lambda job: mask_photo(models, *job), gpu=True, locally=map)
    return (Masked(photos[path], key, "click", key in computed) for path, key in keys.items())
