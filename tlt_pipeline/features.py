"""The `patch_features` and `berry_features` stages: the frozen backbone sees each crop once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import batched, chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tlt_pipeline.berries.crops import cut_tracked_berries, tracked_photos
from tlt_pipeline.errors import InputError
from tlt_pipeline.growth_model import named_model
from tlt_pipeline.imaging.tints import tint_shares
from tlt_pipeline.imaging.types import Floats, Pixels
from tlt_pipeline.models.loaded import once
from tlt_pipeline.models.weights import Weights, hub_weights
from tlt_pipeline.parallel import map_ahead, progress
from tlt_pipeline.patches.stage import cut_patches, patched_photos
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import digest

if TYPE_CHECKING:
    from tlt_pipeline.models.backbone import Backbone

VERSION = TINTS_VERSION = 1
PHOTOS_PER_TASK = 8

Cutter = Callable[[Sequence[Any]], Iterator[Pixels]]
"""Gives each photo's crops."""


def embed_patches(season: Season) -> Outcome:
    named_model(season)  # one that needs another backbone is refused before the work
    photos = patched_photos(season)
    photos = photos.assign(crops=photos["patches"], crops_key=photos["patches_key"])
    if season.settings.features.gpu_decoding:
        # Another decoder gives pixels that are a level apart, and a season must not mix the two.
        photos["crops_key"] = [digest(key, "gpu") for key in photos["crops_key"]]
    return _embed(season, "patch_features", "patches", photos, partial(_patches_of, season))


def embed_berries(season: Season) -> Outcome:
    cut = partial(map_ahead, partial(cut_tracked_berries, season))
    return _embed(season, "berry_features", "berries", tracked_photos(season), cut)


def _patches_of(season: Season, photos: Sequence[Any]) -> Iterator[Pixels]:
    if season.settings.features.gpu_decoding:
        from tlt_pipeline.models.runtime import choose_runtime

        if (device := choose_runtime(season.settings.device).device).type == "cuda":
            if not find_spec("torchcodec"):
                raise InputError("features.gpu_decoding needs torchcodec. Install tlt-pipeline[gpu].")
            from tlt_pipeline.patches.on_device import cut_on_device

            cut = partial(cut_on_device, season, device)
            return chain.from_iterable(map_ahead(cut, batched(photos, PHOTOS_PER_TASK), most_workers=2))
    return map_ahead(partial(cut_patches, season), photos)


def load_features(season: Season, features_key: str, tints_key: str) -> Floats:
    """One photo's (crops, 2 × width + TINTS) float16 features: the backbone's two vectors, then the tints."""
    tokens = season.store.read(features_key)["features"]
    return np.hstack([tokens.reshape(len(tokens), -1), season.store.read(tints_key)["tints"]])


def features_keys(
    season: Season, stage: str, weights: Weights, crops_keys: Iterable[str]
) -> tuple[list[str], bool]:
    """And whether they are of int8. A season that was begun without it, perhaps elsewhere, goes on so."""
    blocks = season.settings.features.kept_blocks
    model = (weights.revision, blocks) if blocks else weights.revision
    parts = [(stage, VERSION, model, key) for key in crops_keys]
    plain = [digest(*part) for part in parts]
    if any(season.store.path(key).exists() for key in plain) or not _wants_int8(season, weights):
        return plain, False
    return [digest(*part, "int8") for part in parts], True


def _wants_int8(season: Season, weights: Weights) -> bool:
    settings = season.settings
    # With a scheduler, a GPU that is asked for is the workers'.
    if not settings.features.int8 or "dinov2" not in weights.name or settings.device.startswith("cuda"):
        return False
    from tlt_pipeline.models.runtime import choose_runtime, gains_from_int8

    return gains_from_int8(choose_runtime(settings.device))


def in_batches(backbone: "Backbone", crops_by_photo: Iterable[Pixels]) -> Iterator[Floats]:
    """Each photo's features, from batches that run across photos.

    Every batch has one size, since rounding depends on it and a photo's features must not.
    """
    counts: deque[int] = deque()

    def crops() -> Iterator[Pixels]:
        for of_photo in crops_by_photo:
            counts.append(len(of_photo))
            yield from of_photo

    def embed(batch: tuple[Pixels, ...]) -> Floats:
        return backbone([*batch, *batch[-1:] * (size - len(batch))])[: len(batch)]

    size = backbone.runtime.batch_size
    waiting: list[Floats] = []
    with backbone.runtime.batch_mapper() as map_batches:
        for features in map_batches(embed, batched(crops(), size)):
            waiting.extend(features)
            while counts and counts[0] <= len(waiting):
                count = counts.popleft()
                yield np.array(waiting[:count])
                del waiting[:count]


def _embed(season: Season, stage: str, unit: str, photos: pd.DataFrame, cut: Cutter) -> Outcome:
    if photos.empty:
        return Outcome(tables={stage: make_table(stage)})
    weights = hub_weights(season.settings.features.backbone, season.settings.models_dir)
    keys, int8 = features_keys(season, stage, weights, photos["crops_key"])
    photos = photos.assign(
        features_key=keys,
        tints_key=[digest("tints", TINTS_VERSION, key) for key in photos["crops_key"]],
    )
    missing = [photo for photo in rows_of(photos) if not season.store.has(photo.features_key)]
    computed = sum(photo.crops for photo in missing)
    load = partial(
        once, load_backbone, weights, season.settings.device, int8, season.settings.features.kept_blocks
    )
    # Here, batches run across all the photos. A worker is given a few at a time.
    size = PHOTOS_PER_TASK if season.settings.scheduler else max(1, len(missing))
    with progress(stage, computed, unit) as bar:
        embed = partial(_embed_photos, season, load, cut, int if season.settings.scheduler else bar.update)
        for crops in season.map(embed, list(batched(missing, size)), gpu=True, locally=map):
            bar.update(crops * bool(season.settings.scheduler))
    by_key = {photo.tints_key: photo for photo in rows_of(photos)}
    season.fill("tints", by_key, lambda photo: {"tints": tint_shares(next(cut([photo])))})
    tables = {stage: make_table(stage, photos)}
    return Outcome(
        computed, int(photos["crops"].sum()) - computed, tables, models={weights.name: weights.revision}
    )


def _embed_photos(
    season: Season,
    load: Callable[[], "Backbone"],
    cut: Cutter,
    on_crops: Callable[[int], Any],
    photos: Sequence[Any],
) -> int:
    def keep_tints(entry: tuple[Any, Pixels]) -> Pixels:
        season.store.put(entry[0].tints_key, {"tints": tint_shares(entry[1])})
        return entry[1]

    crops = map_ahead(keep_tints, zip(photos, cut(photos), strict=True), most_workers=2)
    for photo, features in zip(photos, in_batches(load(), crops), strict=True):
        season.store.put(photo.features_key, {"features": features.astype(np.float16)})
        on_crops(photo.crops)
    return sum(photo.crops for photo in photos)


def load_backbone(weights: Weights, device: str, int8: bool, blocks: int | None = None) -> "Backbone":
    from tlt_pipeline.models.backbone import Backbone
    from tlt_pipeline.models.runtime import choose_runtime, gains_from_int8

    runtime = choose_runtime(device)
    runtime = replace(runtime, int8=int8 and gains_from_int8(runtime))
    return Backbone(weights.path, runtime, blocks)
