"""Search the season's photos with its detector, and list the berries that are not clicked already."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shapely

from tlt_pipeline.berries.marks import PhotoMarks
from tlt_pipeline.berries.masked import Masked
from tlt_pipeline.calibration.stage import load_card
from tlt_pipeline.detector.found import GRID, Found, pair_up
from tlt_pipeline.detector.stage import SEARCHED_KINDS
from tlt_pipeline.imaging.decode import decode, encode_jpeg
from tlt_pipeline.imaging.geometry import central, size_of, zoomed
from tlt_pipeline.models.loaded import once
from tlt_pipeline.parallel import map_ahead
from tlt_pipeline.schemas import make_table
from tlt_pipeline.season import Season
from tlt_pipeline.store import Record, Store, digest

VERSION = 1
MEASURES = ["x_px", "y_px", "area_px", "length_px", "width_px"]
PICTURE_SIZE = (640, 480)
"""The middle of each photo is kept at the detector's zoom, for the report to draw on."""


def search_photos(season: Season, photos: Sequence[Any]) -> list[Masked]:
    facts = season.current_stages()["berry_detector"].facts
    if "detector" not in facts:
        return []
    zooms, kinds = facts["zooms"], SEARCHED_KINDS[season.settings.detector.photos]
    jobs = [(photo, zooms.get(photo.kind, max(zooms.values()))) for photo in photos if photo.kind in kinds]
    keyed = {
        digest("found", VERSION, facts["detector"], photo.key, zoom): (photo, zoom) for photo, zoom in jobs
    }
    search = partial(_search, season, facts["detector"], facts["least_score"])
    computed = season.fill("searching", keyed, search, gpu=True, locally=partial(_side_by_side, season))
    return [Masked(photo, key, "detected", key in computed) for key, (photo, _) in keyed.items()]


def _side_by_side(season: Season, function: Any, items: Sequence[Any]) -> Iterator[Any]:
    if items:
        from tlt_pipeline.detector.finder import detector_runtime

        with detector_runtime(season.settings.device).batch_mapper():
            yield from map_ahead(function, items)


def _load_finder(store: Store, key: str, least_score: float, device: str) -> Any:
    from tlt_pipeline.detector.finder import Finder, detector_runtime
    from tlt_pipeline.detector.network import Network

    runtime = detector_runtime(device)
    return Finder(
        Network.from_bytes(store.read(key, "weights")["weights"]).on(runtime.device), runtime, least_score
    )


def _search(season: Season, detector_key: str, least_score: float, job: tuple[Any, float]) -> Record:
    finder = once(_load_finder, season.store, detector_key, least_score, season.settings.device)
    pixels = decode(season.folder / job[0].path)
    found, zoom = finder.search(pixels, job[1])
    rows, columns = central(size_of(pixels), np.divide(PICTURE_SIZE, zoom))
    return vars(found) | {
        "bodies": np.packbits(found.bodies, axis=-1),
        "measures": found.measures(),
        "zoom": zoom,
        "picture": encode_jpeg(zoomed(pixels[rows, columns], zoom), 85),
        "picture_box": [columns.start, rows.start, columns.stop, rows.stop],
    }


def load_found(record: Record) -> Found:
    bodies = np.unpackbits(record["bodies"], axis=-1, count=GRID).view(bool)
    return Found(record["peaks"], record["sides_px"], bodies, record["scores"], record["skins"])


def detected_berries(season: Season, item: Masked, clicked: pd.DataFrame, marks: PhotoMarks) -> pd.DataFrame:
    """A photo's detections, but for those that the user's clicks have settled."""
    record = season.store.read(item.key, "measures", "scores")
    berries = pd.DataFrame(record["measures"].round(2), columns=MEASURES)
    points, radii = record["measures"][:, :2], np.sqrt(record["measures"][:, 2] / np.pi)
    # Where every berry is clicked, anything else is none.
    settled = [shapely.box(*box) for box in marks.complete]
    settled += [shapely.Polygon(load_card(season, item.photo)["outline"])] if item.photo.shows_card else []
    kept = ~shapely.intersects_xy(shapely.union_all(settled), points)
    for spot in marks.background_of(None):
        kept &= np.linalg.norm(points - spot, axis=1) > radii
    if len(clicked) and len(points):
        clicked_radii = np.maximum(np.sqrt(clicked["area_px"].to_numpy() / np.pi), np.median(radii))
        kept[pair_up(points, clicked[["x_px", "y_px"]].to_numpy(), clicked_radii)[0]] = False
    scores = record["scores"].astype(float).round(3)
    return berries.assign(score=scores, mask="detector", rotten=False, index_key=berries.index)[kept]


def searched_table(season: Season, searched: Sequence[Masked], berries: pd.DataFrame) -> pd.DataFrame:
    counts = berries["path"].value_counts()
    rows = [
        {
            **photo._asdict(),
            "berries": counts.get(photo.path, 0),
            "ground_m2": photo.mm_per_px and photo.width_px * photo.height_px * (photo.mm_per_px / 1000) ** 2,
            "zoom": round(season.store.read(key, "zoom")["zoom"], 3),
            **{"calibrated": photo.correction_key is not None, "found_key": key},
        }
        for photo, key in ((item.photo, item.key) for item in searched)
    ]
    return make_table("searched_photos", rows)
