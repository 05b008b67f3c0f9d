"""Train the season's detector from its clicks, or take the one that it names, and score it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tlt_pipeline.berries.marks import PhotoMarks, sort_clicks
from tlt_pipeline.berries.masked import MASKS_VERSION
from tlt_pipeline.berries.models import BerryModels
from tlt_pipeline.calibration.stage import calibrated_photos
from tlt_pipeline.clicks.reading import read_clicks
from tlt_pipeline.detector import saved, scores
from tlt_pipeline.detector.teaching import prepare_lessons
from tlt_pipeline.models.weights import DETECTOR_ENCODER, SAM2, hub_weights
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.season import Outcome, Season
from tlt_pipeline.store import Record, digest, file_digest
from tlt_pipeline.wording import count

VERSION = 1
SEARCHED_KINDS = {"drone": ("drone",), "all": ("drone", "plot"), "none": ()}
LEAST_CLICKS = 30
STEPS_PER_CLICK, STEP_LIMITS = 5, (500, 1200)
HOW_TO_TEACH = (
    "To make one, click every berry in a few small areas, on a green date and on a red one: 200 or more in "
    "all, with tlt review or in a table in the season's clicks folder. Or set detector.model to a season "
    "that has a detector."
)


def prepare_detector(season: Season) -> Outcome:
    """Its `detector` fact is the store's key to the weights, if there are any that can be trusted."""
    kinds = SEARCHED_KINDS[season.settings.detector.photos]
    photos = {photo.path: photo for photo in rows_of(calibrated_photos(season, "plot", "drone"))}
    none = Outcome(tables={"detector_scores": make_table("detector_scores")})
    if not any(photo.kind in kinds for photo in photos.values()):
        plots_only = (
            "There are no drone photos. To search the plot photos for berries, set detector.photos to all."
        )
        return replace(none, notes=[plots_only] if kinds else [])
    marks = teaching_marks(season, photos)
    file, clicks = saved.named_file(season), sum(len(of_photo.berries) for of_photo in marks.values())
    if not file and clicks < LEAST_CLICKS:
        cause = (
            f"{count(clicks, 'click')} cannot teach one" if clicks else "no berries are clicked to teach one"
        )
        return replace(none, warnings=[f"No detector searched the photos, as {cause}. {HOW_TO_TEACH}"])

    if file:
        saved.read_description(file)  # a file that is too large is refused before it is hashed
    names = ([SAM2] if clicks else []) + ([] if file else [DETECTOR_ENCODER])
    models = {
        one.name: one.revision for one in (hub_weights(name, season.settings.models_dir) for name in names)
    }
    models |= {"berry detector": file_digest(file)} if file else {}
    taught = [_all_that_teaches(photos[path], marks[path]) for path in marks]
    training = season.settings.training.seed, season.settings.detector.steps, season.settings.simulated
    key = digest("detector", VERSION, MASKS_VERSION, models, taught, training)
    outcome = season.fit_each(
        {"detector": key},
        lambda _: _adopt(season, file, photos, marks) if file else _learn(season, photos, marks),
    )
    record = season.store.read(key, "warnings", "about")
    outcome.warnings, outcome.models = record["warnings"], models
    outcome.facts |= {"detector": key, **record["about"]} if "about" in record else {}
    return outcome


def teaching_marks(season: Season, photos: Mapping[str, Any]) -> dict[str, PhotoMarks]:
    """A photo teaches if it is of a kind that is searched, and has more than tracks marked in it."""
    kinds = SEARCHED_KINDS[season.settings.detector.photos]
    marks = sort_clicks(season, read_clicks(season), photos)[0]
    return {
        path: marks[path]
        for path in sorted(marks)
        if photos[path].kind in kinds and (marks[path].untracked or marks[path].complete)
    }


def _all_that_teaches(photo: Any, marks: PhotoMarks) -> list[Any]:
    prompts = [prompt[1:] for prompt in marks.prompts]  # a track's name teaches nothing
    light = photo.correction_key, photo.exposure_gain
    return [photo.key, photo.kind, light, prompts, marks.background_of(None).tolist(), sorted(marks.complete)]


def _learn(season: Season, photos: Mapping[str, Any], marks: Mapping[str, PhotoMarks]) -> Record:
    from tlt_pipeline.detector.finder import detector_runtime
    from tlt_pipeline.detector.learning import learn
    from tlt_pipeline.detector.training import Recipe

    settings = season.settings
    teaching = prepare_lessons(season, BerryModels(settings, tracking=False), photos, marks)
    if teaching.clicks_on_ground < LEAST_CLICKS:
        warning = (
            f"No detector searched the photos, as only {count(teaching.clicks_on_ground, 'click')} lie close "
            f"together or in an area that is marked complete. {HOW_TO_TEACH}"
        )
        return {"detector_scores": make_table("detector_scores"), "warnings": [warning]}
    steps = settings.detector.steps or int(np.clip(STEPS_PER_CLICK * teaching.clicks_on_ground, *STEP_LIMITS))
    encoder, runtime = (
        hub_weights(DETECTOR_ENCODER, settings.models_dir).path,
        detector_runtime(settings.device),
    )
    finder, table = learn(encoder, runtime, teaching.lessons, Recipe(steps, settings.training.seed))
    remedy = "Click every berry in the areas that you click, mark those areas complete, and click more."
    if scores.f1(table) < scores.USABLE_F1:
        warning = f"The detector is not used, as it {scores.in_words(table)}. {remedy}"
        return {"detector_scores": table, "warnings": [warning]}
    warnings = list(scores.colour_warnings(table))
    if scores.f1(table) < scores.GOOD_F1:
        warnings.insert(0, f"The detector's counts are rough: it {scores.in_words(table)}. {remedy}")
    about = saved.Description(
        zooms=teaching.zooms, least_score=finder.least_score, simulated=settings.simulated
    )
    weights = finder.network.to_bytes(about.as_metadata())
    return {"detector_scores": table, "warnings": warnings, "about": about.model_dump(), "weights": weights}


def _adopt(season: Season, file: Path, photos: Mapping[str, Any], marks: Mapping[str, PhotoMarks]) -> Record:
    """The season's own clicks, if it has any, score the detector and give the berries' size."""
    from tlt_pipeline.detector.finder import Finder, detector_runtime
    from tlt_pipeline.detector.network import Network

    about, weights = saved.read_description(file), file.read_bytes()
    try:
        network = Network.from_bytes(weights)
    except RuntimeError:
        raise saved.not_a_detector(file) from None
    table, warnings = make_table("detector_scores"), []
    if about.simulated and not season.settings.simulated:
        warnings.append("The named detector learned from simulated photos. Do not trust it on real ones.")
    if any(of_photo.berries for of_photo in marks.values()):
        teaching = prepare_lessons(season, BerryModels(season.settings, tracking=False), photos, marks)
        runtime, about.zooms = detector_runtime(season.settings.device), about.zooms | teaching.zooms
        table = scores.score(
            Finder(network.on(runtime.device), runtime, about.least_score).find, teaching.lessons
        )
        warnings += scores.colour_warnings(table)
        if scores.f1(table) < scores.GOOD_F1:
            warnings.append(
                f"The named detector {scores.in_words(table)}. If the clicks are complete, it does not suit "
                "these photos: remove detector.model to train one on them."
            )
    return {"detector_scores": table, "warnings": warnings, "about": about.model_dump(), "weights": weights}
