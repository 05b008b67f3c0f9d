"""The one typed model behind tlt.toml, season.toml, --set and Dagster's launchpad."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from tlt_pipeline.berries.albedo import parse_centres
from tlt_pipeline.errors import InputError
from tlt_pipeline.models.weights import BASE_BLOCKS, short_name
from tlt_pipeline.names.dates import DateOrder
from tlt_pipeline.names.pattern import compile_pattern
from tlt_pipeline.temperatures import parse_celsius
from tlt_pipeline.traits.dictionary import BY_NAME
from tlt_pipeline.user_files import read_text

CalibrationMethod = Literal["perceptual", "grey", "none"]
RecipeName = Literal["tuned", "paper"]
HEADS = ("time", "variety", "treatment", "rot")
MODEL_SUFFIXES = {"detector.model": ".safetensors", "training.model": ".zip"}
"""These settings name a season, or a file with this suffix."""
CASED_KEYS = (
    "photos.pattern",
    "features.backbone",
    "trajectories.check_variety",
    "traits.breedbase_names",
    "models_dir",
    *MODEL_SUFFIXES,
)
# A season is often named by its year, which TOML reads as a number.
Name = Annotated[str | None, Field(min_length=1, coerce_numbers_to_str=True)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class PhotoSettings(Section):
    pattern: str | None = Field(None, max_length=300)
    date_order: DateOrder | None = None

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        if pattern:
            compile_pattern(pattern)
        return pattern


class CalibrationSettings(Section):
    method: CalibrationMethod = "perceptual"
    chip_mm: float | None = Field(None, gt=0, le=1000)
    drone_mm_per_px: float | None = Field(None, gt=0, le=100)


class AlignmentSettings(Section):
    matcher: Literal["auto", "xfeat", "lighterglue", "sift"] = "auto"


class PatchSettings(Section):
    long_side_px: int = Field(2016, ge=224, le=16384)
    drop_frame: bool = True


class FeatureSettings(Section):
    backbone: str = Field("dinov2-base", min_length=1)
    blocks: int = Field(8, ge=2, le=BASE_BLOCKS)
    int8: bool = True
    gpu_decoding: bool = False

    @property
    def kept_blocks(self) -> int | None:
        """None for a backbone that runs whole. Only DINOv2 base is known to do without its last ones."""
        is_cut = short_name(self.backbone) == "dinov2-base" and self.blocks < BASE_BLOCKS
        return self.blocks if is_cut else None


class TrainingSettings(Section):
    recipe: RecipeName = "tuned"
    seed: int = Field(0, ge=0, lt=2**31)
    heads: tuple[str, ...] = HEADS
    model: Name = None

    @field_validator("heads", mode="before")
    @classmethod
    def _are_heads(cls, written: Any) -> tuple[str, ...]:
        heads = set(re.findall(r"\w+", str(written).lower()))
        if not heads or not heads <= set(HEADS):
            raise ValueError(f"give one or more of {', '.join(HEADS)}")
        return tuple(head for head in HEADS if head in heads)


class TrajectorySettings(Section):
    forecast_days: int = Field(14, ge=1, le=365)
    check_variety: Name = None
    off_course_days: float = Field(4, gt=0, le=365)
    compare_dates: tuple[date, date] | None = None

    @field_validator("compare_dates", mode="before")
    @classmethod
    def _are_two_dates(cls, written: Any) -> Any:
        text = " ".join(map(str, written)) if isinstance(written, list | tuple) else str(written)
        dates = re.findall(r"\d{4}-\d\d-\d\d", text)
        if written is not None and len(dates) != 2:
            raise ValueError('give two dates, year first, as in "2024-06-04, 2024-08-30"')
        return sorted(dates) or None


class DetectorSettings(Section):
    photos: Literal["drone", "all", "none"] = "drone"
    model: Name = None
    steps: int | None = Field(None, ge=20, le=100_000)


class AlbedoSettings(Section):
    centres: Literal["fixed", "fitted"] | tuple[tuple[float, float, float], ...] = "fixed"

    @field_validator("centres", mode="before")
    @classmethod
    def _are_five_colours(cls, centres: Any) -> Any:
        return centres if centres in ("fixed", "fitted") else parse_centres(centres)


class RipenessSettings(Section):
    risk_threshold: float = Field(0.6, ge=0.05, le=0.95)
    finished: bool = False
    off_course_days: float = Field(5, gt=0, le=365)
    hot_from: str = Field("85 F", coerce_numbers_to_str=True)
    degree_days_from: str = "03-01"

    @field_validator("hot_from")
    @classmethod
    def _is_a_temperature(cls, text: str) -> str:
        if not 10 <= parse_celsius(text) <= 55:
            raise ValueError("that is no hot day's air temperature; check its unit")
        return text

    @field_validator("degree_days_from")
    @classmethod
    def _is_in_every_year(cls, text: str) -> str:
        if not re.fullmatch(r"\d\d-\d\d", text):
            raise ValueError('write the month, then the day, as in "03-01"')
        date.fromisoformat(f"2001-{text}")
        return text


class TraitSettings(Section):
    breedbase_names: tuple[str, ...] = ()

    @field_validator("breedbase_names", mode="before")
    @classmethod
    def _are_pairs(cls, written: Any) -> Any:
        entries = written if isinstance(written, list | tuple) else str(written).split(";")
        pairs = [[part.strip() for part in str(entry).split("=", 1)] for entry in entries]
        if any(len(pair) != 2 or pair[0] not in BY_NAME or not re.match(r"\w", pair[1]) for pair in pairs):
            raise ValueError(
                f'write each as "trait = its name in Breedbase", for any of {", ".join(BY_NAME)}'
            )
        return ["=".join(pair) for pair in pairs]


class Settings(Section):
    photos: PhotoSettings = PhotoSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    alignment: AlignmentSettings = AlignmentSettings()
    patches: PatchSettings = PatchSettings()
    features: FeatureSettings = FeatureSettings()
    training: TrainingSettings = TrainingSettings()
    trajectories: TrajectorySettings = TrajectorySettings()
    detector: DetectorSettings = DetectorSettings()
    albedo: AlbedoSettings = AlbedoSettings()
    ripeness: RipenessSettings = RipenessSettings()
    traits: TraitSettings = TraitSettings()
    models_dir: Path | None = None
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    scheduler: str | None = Field(None, pattern=r"^((tcp|tls)://)?[^\s/]+:\d+$")
    simulated: bool = False

    @field_validator("models_dir")
    @classmethod
    def _is_a_folder(cls, folder: Path | None) -> Path | None:
        if folder and not folder.is_dir():
            raise ValueError("there is no such folder")
        return folder


def load_settings(files: Iterable[Path], overrides: Mapping[str, Any]) -> Settings:
    """Merge the TOML files that exist, lowest first, then the overrides (nested or dotted keys)."""
    merged: dict[str, Any] = {}
    for file in files:
        if file.is_file():
            try:
                values = tomllib.loads(read_text(file))
            except tomllib.TOMLDecodeError as error:
                raise InputError(
                    f'{file}: {error}. Write each setting as key = 12 or key = "text".'
                ) from None
            merged |= _checked(values, str(file), file.parent)
    return _validated(merged | _checked(overrides, "--set", Path.cwd()))


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """Turn `key=value` strings into overrides."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write key=value, such as patches.long_side_px=1008.")
        overrides[key.strip()] = value.strip().strip("\"'")
    return overrides


def dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the leaves of nested tables under keys such as `patches.long_side_px`."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `dotted`."""
    tables: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        (tables.setdefault(section, {}) if section else tables)[name] = value
    return tables


def _checked(values: Mapping[str, Any], source: str, base: Path) -> dict[str, Any]:
    """Check one layer alone, so that an error can name where it was written."""
    layer = {key.lower(): value for key, value in dotted(values)}
    known = [key for key, _ in dotted(Settings().model_dump())]
    for key, value in layer.items():
        if key not in known:
            same_name = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
            nearest = same_name or difflib.get_close_matches(key, known, n=1, cutoff=0)
            raise InputError(f"{source}: unknown setting '{key}'. Did you mean '{nearest[0]}'?")
        if isinstance(value, str) and key not in CASED_KEYS:
            layer[key] = value.lower()
    if isinstance(layer.get("models_dir"), str):
        layer["models_dir"] = base / Path(layer["models_dir"]).expanduser()
    backbone = layer.get("features.backbone")
    if backbone and isinstance(backbone, str) and (folder := base / Path(backbone).expanduser()).is_dir():
        layer["features.backbone"] = str(folder.resolve())
    for key, suffix in MODEL_SUFFIXES.items():
        if isinstance(model := layer.get(key), str) and model.lower().endswith(suffix):
            layer[key] = str((base / Path(model).expanduser()).resolve())
    try:
        _validated(layer)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{source}: {key} cannot be '{problem['input']}': {message}.") from None
    return layer


def _validated(layer: Mapping[str, Any]) -> Settings:
    return Settings.model_validate(nested(layer))
