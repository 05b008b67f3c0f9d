"""Align every plot of a season, reusing each link whose photo and anchors are unchanged."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import pandas as pd

from tlt_pipeline.alignment.chain import Chain, Link, anchor_links, link_photo, polishing_links
from tlt_pipeline.alignment.matchers import Matchers, View
from tlt_pipeline.calibration.stage import calibrated_photos
from tlt_pipeline.imaging.geometry import fit_within, rescaling
from tlt_pipeline.imaging.types import Homography
from tlt_pipeline.models.loaded import once
from tlt_pipeline.models.weights import LIGHTERGLUE, XFEAT, XFEAT_URL, Weights, matcher_weights
from tlt_pipeline.parallel import progress
from tlt_pipeline.photos.inspection import PREVIEW_PX, load_preview
from tlt_pipeline.photos.stage import used_photos
from tlt_pipeline.schemas import HOMOGRAPHY_COLUMNS, make_table, rows_of
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import digest
from tlt_pipeline.wording import count

if TYPE_CHECKING:
    from tlt_pipeline.models.xfeat import XFeatModels

VERSION = 1
VIEWS_IN_MEMORY = 20
_NEEDS = {"xfeat": {XFEAT}, "sift": set(), "lighterglue": {XFEAT, LIGHTERGLUE}}


def align_season(season: Season) -> Outcome:
    photos = used_photos(season, "plot")
    plots = [rows_of(plot) for _, plot in photos.groupby("plot")]
    setting = season.settings.alignment.matcher
    wanted = list(_NEEDS) if setting == "auto" else [setting]
    needs_weights = setting != "sift" and any(len(plot) > 1 for plot in plots)

    def prepare(download: bool) -> tuple[dict[str, Weights], Matchers, list[Chain]]:
        weights = matcher_weights(season.settings.models_dir, download) if needs_weights else {}
        matchers = choose_matchers(wanted, weights, season.settings.device)
        return weights, matchers, [_follow_chain(season, plot, matchers)[0] for plot in plots]

    weights, matchers, chains = prepare(download=False)
    if needs_weights and list(matchers.names) != wanted and _linked(chains) < len(photos):
        weights, matchers, chains = prepare(download=True)
    unfinished = [index for index, plot in enumerate(plots) if _linked([chains[index]]) < len(plot)]
    computed = 0
    with progress("alignment", len(photos) - _linked(chains), "photos") as bar:
        # A worker cannot move this machine's bar, so its photos are counted when their plot is done.
        is_remote = bool(season.settings.scheduler)
        finish = partial(_follow_chain, season, matchers=matchers, on_photo=int if is_remote else bar.update)
        finished = season.map(finish, [plots[index] for index in unfinished], gpu=matchers.names != ("sift",))
        for index, (chain, fresh) in zip(unfinished, finished, strict=True):
            chains[index], computed = chain, computed + fresh
            bar.update(fresh * is_remote)

    rows = [row for plot, chain in zip(plots, chains, strict=True) for row in _rows(plot, chain)]
    table = make_table("alignment", rows)
    outcome = Outcome(computed, len(table) - computed, {"alignment": table})
    outcome.models = {name: found.revision for name, found in weights.items()}
    if needs_weights and list(matchers.names) != wanted:
        outcome.notes.append(
            "XFeat's and LighterGlue's weights could not be had, so alignment used "
            f"{', '.join(matchers.names)}, under the same checks. "
            f"To add them, put {XFEAT} and {LIGHTERGLUE} from {XFEAT_URL} in models_dir."
        )
    if failed := int((table["status"] == "failed").sum()):
        outcome.warnings.append(
            f"{failed:,} of {count(len(table), 'plot photo')} could not be aligned. "
            "They are still used, but their patches need not show the same ground from date to date."
        )
    return outcome


def choose_matchers(wanted: Sequence[str], weights: dict[str, Weights], device: str) -> Matchers:
    """The wanted matchers whose weights are there, or else SIFT. Models load on first use."""
    models = partial(once, _load_models, weights.get(XFEAT), weights.get(LIGHTERGLUE), device)
    return Matchers(tuple(name for name in wanted if _NEEDS[name] <= set(weights)) or ("sift",), models)


def _load_models(xfeat: Weights, glue: Weights | None, device: str) -> "XFeatModels":
    from tlt_pipeline.models.runtime import choose_runtime
    from tlt_pipeline.models.xfeat import XFeatModels

    return XFeatModels(xfeat.path, glue.path if glue else None, choose_runtime(device))


def aligned_photos(season: Season, *kinds: str) -> pd.DataFrame:
    """`calibrated_photos`, each with what `to_reference` needs."""
    alignment = season.table("alignment")[["path", "reference_path", *HOMOGRAPHY_COLUMNS]]
    return calibrated_photos(season, *kinds).merge(alignment, on="path", how="left")


def to_reference(photo: Any) -> Homography | None:
    """From a row of `aligned_photos`: its full-size pixels to its reference's, if it is aligned."""
    return None if photo.h11 is None else np.reshape(np.array(homography_numbers(photo)), (3, 3))


def homography_numbers(photo: Any) -> list[float | None]:
    return [getattr(photo, name) for name in HOMOGRAPHY_COLUMNS]


def _linked(chains: Sequence[Chain]) -> int:
    return sum(len(group) for chain in chains for group in chain.groups)


def _follow_chain(
    season: Season, photos: Sequence[Any], matchers: Matchers, on_photo: Callable[[], Any] | None = None
) -> tuple[Chain, int]:
    """The plot's chain and how many links were computed. Without `on_photo`, only as far as it is stored."""

    @lru_cache(VIEWS_IN_MEMORY)
    def view_of(index: int) -> View:
        return View(cv2.cvtColor(load_preview(season, photos[index]), cv2.COLOR_RGB2GRAY))

    chain, computed = Chain(), 0
    for index, photo in enumerate(photos):
        groups = chain.open_groups()
        anchors = [
            [
                (photos[link.index].key, link.homography.tolist())
                for link in anchor_links(g) + polishing_links(g)
            ]
            for g in groups
        ]
        key = digest("alignment", VERSION, matchers.names, photo.inspection_key, anchors)
        record = season.store.get(key)
        if record is None:
            if on_photo is None:
                break
            link, joined = link_photo(index, groups, view_of, matchers)
            record = {"link": [link.homography.tolist(), link.matcher, link.inliers, joined]}
            season.store.put(key, record)
            computed += 1
            on_photo()
        homography, matcher, inliers, joined = record["link"]
        chain.add(
            Link(index, np.array(homography), matcher, inliers), None if joined is None else groups[joined]
        )
    return chain, computed


def _rows(photos: Sequence[Any], chain: Chain) -> list[dict[str, Any]]:
    def to_view(photo: Any) -> Homography:
        size = photo.width_px, photo.height_px
        return rescaling(size, fit_within(size, PREVIEW_PX))

    reference = photos[chain.largest[0].index]
    rows = [{"path": photo.path, "reference_path": reference.path, "status": "failed"} for photo in photos]
    for link in chain.largest:
        full = np.linalg.inv(to_view(reference)) @ link.homography @ to_view(photos[link.index])
        full = np.eye(3) if link.matcher == "reference" else full / full[2, 2]
        rows[link.index] |= {"status": "ok", "matcher": link.matcher, "inliers": link.inliers or None}
        rows[link.index] |= dict(zip(HOMOGRAPHY_COLUMNS, full.ravel(), strict=True))
    return rows
