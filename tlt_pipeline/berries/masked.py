"""Stored sets of berry masks, and those of the clicks, which the detector's lessons share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tlt_pipeline.berries.marks import PhotoMarks
from tlt_pipeline.berries.masking import mask_photo
from tlt_pipeline.berries.models import RECOGNISER, BerryModels
from tlt_pipeline.models.weights import SAM2
from tlt_pipeline.parallel import progress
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
    missing = [path for path in clicked if not season.store.has(keys[path])]
    with progress("berries", sum(len(clicked[path].berries) for path in missing), "berries") as bar:
        for path in missing:
            season.store.put(
                keys[path], mask_photo(models, season.folder / path, clicked[path], path in followed)
            )
            bar.update(len(clicked[path].berries))
    return (Masked(photos[path], key, "click", path in missing) for path, key in keys.items())
