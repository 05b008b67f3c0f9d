"""A season's encoders, maps and courses as one file, and the use of it by another season."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from tlt_pipeline.calibration.stage import is_calibrated
from tlt_pipeline.errors import InputError
from tlt_pipeline.models.weights import BASE_BLOCKS, short_name
from tlt_pipeline.results import GROWTH_MODEL, named_result
from tlt_pipeline.season import Season
from tlt_pipeline.store import Record, file_digest, read_record

FORMAT = 1
MAX_FILE_MB = 500
PARTS = ("encoder", "projection", "courses")


class Description(BaseModel):
    """It names no photo, plot or folder, so that the file can be passed on."""

    format: int = FORMAT
    scales: list[str]
    backbone: str
    blocks: int | None
    long_side_px: int
    simulated: bool
    calibrated: bool


@dataclass(frozen=True)
class GrowthModel:
    about: Description
    record: Record
    digest: str

    @property
    def scales(self) -> list[str]:
        return self.about.scales

    def part(self, scale: str, name: str) -> Any:
        return self.record.get(f"{scale}_{name}")

    def warnings(self, season: Season) -> list[str]:
        own, warnings = describe(season, []), []
        if self.about.simulated and not own.simulated:
            warnings.append(
                "The named growth model learned from simulated photos. Do not trust it on real ones."
            )
        if self.about.calibrated != own.calibrated:
            warnings.append(
                "Of this season and the named growth model's, only one has calibrated colours, "
                "so places on the map may be off."
            )
        return warnings


def describe(season: Season, scales: list[str]) -> Description:
    settings = season.settings
    return Description(
        scales=scales,
        backbone=short_name(settings.features.backbone),
        blocks=settings.features.kept_blocks,
        long_side_px=settings.patches.long_side_px,
        simulated=settings.simulated,
        calibrated=is_calibrated(season),
    )


def named_model(season: Season) -> GrowthModel | None:
    """The model that `training.model` stands for, if it can read this season's features."""
    if not (file := named_result(season, "training.model", season.settings.training.model, GROWTH_MODEL)):
        return None
    damaged = InputError(
        f"{file} is damaged, or no growth model. Copy {GROWTH_MODEL} from a season's results."
    )
    record = (file.stat().st_size <= MAX_FILE_MB * 2**20 and read_record(file)) or {}
    try:
        if record["about"]["format"] > FORMAT:
            raise InputError(f"{file} was saved by a later tlt-pipeline. Upgrade this one.")
        about = Description.model_validate(record["about"])
    except (LookupError, TypeError, ValidationError):
        raise damaged from None
    if any(f"{scale}_{name}" not in record for scale in about.scales for name in PARTS):
        raise damaged
    own = describe(season, [])
    for key, theirs, ours in (
        ("features.backbone", about.backbone, own.backbone),
        ("features.blocks", about.blocks or BASE_BLOCKS, own.blocks or BASE_BLOCKS),
        ("patches.long_side_px", about.long_side_px, own.long_side_px),
    ):
        if theirs != ours:
            raise InputError(
                f"{file} needs {key} to be {theirs}, and it is {ours}. Set it, or remove training.model."
            )
    return GrowthModel(about, record, file_digest(file))
