"""A trained detector as one safetensors file, and how a season names one."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open

from tlt_pipeline.detector.lesson import MOST_ZOOM
from tlt_pipeline.errors import InputError
from tlt_pipeline.results import DETECTOR, named_result
from tlt_pipeline.season import Season

FORMAT = 1
ENTRY = "tlt-detector"
MAX_FILE_MB = 100


class Description(BaseModel):
    """What goes with the weights. It names no photo and no folder, so that the file can be passed on."""

    format: int = FORMAT
    zooms: dict[str, Annotated[float, Field(gt=0, le=MOST_ZOOM)]] = Field(min_length=1)
    """By kind of photo."""
    least_score: float = Field(gt=0, lt=1)
    simulated: bool

    def as_metadata(self) -> dict[str, str]:
        return {ENTRY: self.model_dump_json()}


def named_file(season: Season) -> Path | None:
    return named_result(season, "detector.model", season.settings.detector.model, DETECTOR)


def read_description(file: Path) -> Description:
    try:
        if file.stat().st_size > MAX_FILE_MB * 2**20:
            raise ValueError
        with safe_open(file, "numpy") as opened:
            about = json.loads(opened.metadata()[ENTRY])
        if about["format"] > FORMAT:
            raise InputError(f"{file} was saved by a later tlt-pipeline. Upgrade this one.")
        return Description.model_validate(about)
    except (SafetensorError, LookupError, TypeError, ValueError, AttributeError):
        raise not_a_detector(file) from None


def not_a_detector(file: Path) -> InputError:
    return InputError(f"{file} is damaged, or no berry detector. Copy {DETECTOR} from a season's results.")
