"""Turn a season's clicks into lessons, with SAM 2's masks as their labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import shapely

from tlt_pipeline.berries.albedo import albedo_class
from tlt_pipeline.berries.blobs import Blob
from tlt_pipeline.berries.cutout import Cutout
from tlt_pipeline.berries.marks import PhotoMarks
from tlt_pipeline.berries.masked import mask_clicks
from tlt_pipeline.berries.models import BerryModels
from tlt_pipeline.calibration.correction import Correction, corrected_lab
from tlt_pipeline.calibration.stage import load_correction
from tlt_pipeline.detector.ground import complete_ground
from tlt_pipeline.detector.lesson import BERRY_RADIUS_PX, BODY, MOST_ZOOM, SKIN, UNSURE, Lesson
from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.imaging.geometry import rescaling, size_of, transform, zoomed
from tlt_pipeline.imaging.types import Floats, Homography, Pixels
from tlt_pipeline.parallel import map_ahead
from tlt_pipeline.sampling import spread
from tlt_pipeline.season import Season

MOST_MASKS, LEAST_MASKS_A_PHOTO = 500, 20
"""SAM 2 takes most of the time, so further clicks teach only where the berries are."""
CONTEXT_PX, LARGEST_TILE_PX = 64, 1024
SURE_RADII, UNSURE_RADII = 0.4, 2.2


@dataclass(frozen=True)
class Teaching:
    lessons: list[Lesson]
    zooms: dict[str, float]
    """By kind of photo."""
    clicks_on_ground: int


def prepare_lessons(
    season: Season, models: BerryModels, photos: Mapping[str, Any], marks: Mapping[str, PhotoMarks]
) -> Teaching:
    cutouts = _cutouts(season, models, photos, marks)
    radii: dict[str, list[float]] = {}
    for path, of_photo in cutouts.items():
        radii.setdefault(photos[path].kind, []).extend(_body(one).radius_px for one in of_photo.values())
    zooms = {kind: min(MOST_ZOOM, BERRY_RADIUS_PX / float(np.median(px))) for kind, px in radii.items() if px}

    def lessons_in(path: str) -> tuple[list[Lesson], int]:
        photo, zoom = photos[path], zooms[photos[path].kind]
        clicks = np.reshape([points[0] for _, points in marks[path].berries], (-1, 2))
        ground = complete_ground(clicks, marks[path].complete, BERRY_RADIUS_PX / zoom)
        # Away from that ground a click still shows a berry, or a spot that is none.
        spots = shapely.multipoints(np.vstack([clicks, marks[path].background_of(None)]))
        known = ground | spots.buffer(BERRY_RADIUS_PX / zoom)
        pixels = zoomed(decode(season.folder / path), zoom)
        scaling = rescaling((photo.width_px, photo.height_px), size_of(pixels))
        whole = _lesson(pixels, scaling, known, clicks, cutouts.get(path, {}), load_correction(season, photo))
        on_ground = int(shapely.intersects_xy(ground, clicks).sum())
        if not marks[path].complete and max(size_of(pixels)) <= LARGEST_TILE_PX:
            return [replace(whole, is_tile=True)], on_ground
        return list(_pieces(whole, scaling, known)), on_ground

    done = list(map_ahead(lessons_in, [path for path in marks if photos[path].kind in zooms], most_workers=4))
    return Teaching([one for lessons, _ in done for one in lessons], zooms, sum(clicks for _, clicks in done))


def _cutouts(
    season: Season, models: BerryModels, photos: Mapping[str, Any], marks: Mapping[str, PhotoMarks]
) -> dict[str, dict[tuple[float, float], Cutout]]:
    """By photo and click. Past the limit, the masks are spread over the photos."""
    clicked = {path: of_photo for path, of_photo in marks.items() if of_photo.berries}
    total = sum(len(of_photo.berries) for of_photo in clicked.values())
    if total > MOST_MASKS:
        most = max(LEAST_MASKS_A_PHOTO, MOST_MASKS // len(clicked))
        clicked = {
            path: replace(of_photo, untracked=spread(sorted(set(of_photo.untracked)), most))
            for path, of_photo in clicked.items()
        }
        total = sum(len(of_photo.berries) for of_photo in clicked.values())
        chosen = spread(list(clicked), max(1, len(clicked) * MOST_MASKS // total))
        clicked = {path: clicked[path] for path in chosen}
    cutouts = {}
    for item in mask_clicks(season, models, photos, clicked, followed=set()):
        record, berries = season.store.read(item.key), clicked[item.photo.path].berries
        cutouts[item.photo.path] = {
            berries[number][1][0]: Cutout.load(record, index)
            for index, number in enumerate(record["clicked"])
            if record["sightings"][index]["mask"] == "sam2"
        }
    return cutouts


def _body(cutout: Cutout) -> Blob:
    return Blob(cutout.window, cutout.mask, 1).hull


def _lesson(
    pixels: Pixels,
    scaling: Homography,
    known: shapely.Geometry,
    clicks: Floats,
    cutouts: Mapping[tuple[float, float], Cutout],
    correction: Correction | None,
) -> Lesson:
    layers, complete = np.zeros((3, *pixels.shape[:2]), "u1"), np.zeros(pixels.shape[:2], "u1")
    rings = shapely.get_rings(shapely.get_parts(known))
    _fill(complete, [transform(scaling, shapely.get_coordinates(ring)) for ring in rings])
    centres, masks = transform(scaling, clicks), [cutouts.get((x, y)) for x, y in clicks.tolist()]
    radii, classes = np.full(len(clicks), float(BERRY_RADIUS_PX)), np.zeros(len(clicks), int)
    for index, (centre, cutout) in enumerate(zip(centres.round().astype(int).tolist(), masks, strict=True)):
        if cutout:
            body = _body(cutout)
            contours, _ = cv2.findContours(cutout.mask.view("u1"), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            _fill(layers[SKIN], [transform(scaling, cutout.window.to_photo(one[:, 0])) for one in contours])
            _fill(layers[BODY], [transform(scaling, body.outline)])
            radii[index], lab = body.radius_px * scaling[0, 0], cutout.skin_lab(correction)
        else:
            for layer, reach in ((BODY, SURE_RADII), (UNSURE, UNSURE_RADII)):
                cv2.circle(layers[layer], centre, round(reach * BERRY_RADIUS_PX), (255,), cv2.FILLED)
            lab = corrected_lab(cv2.getRectSubPix(pixels, (5, 5), centre).reshape(-1, 3), correction)
        classes[index] = albedo_class(lab)
    layers[UNSURE] &= ~layers[BODY]
    masked = np.array([cutout is not None for cutout in masks], bool)
    return Lesson(pixels, np.moveaxis(layers, 0, -1), complete > 0, centres, radii, masked, classes)


def _fill(layer: Pixels, outlines: list[Floats]) -> None:
    """An outline within another is a hole."""
    cv2.fillPoly(layer, [(outline * 16).round().astype(np.int32) for outline in outlines], (255,), shift=4)


def _pieces(whole: Lesson, scaling: Homography, known: shapely.Geometry) -> Iterator[Lesson]:
    """Only the clicked parts of a large photo are kept in memory."""
    for area in shapely.get_parts(known.buffer(CONTEXT_PX / scaling[0, 0])):
        corners = transform(scaling, np.reshape(area.bounds, (2, 2))).clip(0).astype(int)
        (left, top), (right, bottom) = corners
        part = np.s_[top:bottom, left:right]
        # Another area may reach into this one's rectangle, and is a lesson of its own.
        own = np.zeros(whole.complete[part].shape, "u1")
        _fill(own, [transform(scaling, shapely.get_coordinates(area.exterior)) - corners[0]])
        inside = ((whole.centres >= corners[0] - 0.5) & (whole.centres < corners[1])).all(axis=1)
        yield Lesson(
            *(whole.pixels[part].copy(), whole.layers[part].copy(), whole.complete[part] & (own > 0)),
            whole.centres[inside] - corners[0],
            *(values[inside] for values in (whole.radii_px, whole.masked, whole.classes)),
        )
