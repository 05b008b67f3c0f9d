"""Each stage's entry point, imported only when it is called for."""

from collections.abc import Callable
from pkgutil import resolve_name

from tlt_pipeline.season import Outcome, Season

_ENTRY_POINTS = {
    "photos": "photos.stage:take_in_photos",
    "calibration": "calibration.stage:calibrate_season",
    "alignment": "alignment.stage:align_season",
    "patches": "patches.stage:choose_patches",
    "patch_features": "features:embed_patches",
    "berry_detector": "detector.stage:prepare_detector",
    "berries": "berries.stage:measure_berries",
    "berry_features": "features:embed_berries",
    "encoder": "encoder.stage:train_encoders",
    "latent_map": "latent_map.stage:map_latents",
    "trajectories": "trajectories.stage:model_trajectories",
    "ripeness": "ripeness.stage:summarise_ripeness",
    "traits": "traits.stage:derive_traits",
    "report": "report.stage:write_report",
}


def stage_function(stage: str) -> Callable[[Season], Outcome]:
    return resolve_name(f"tlt_pipeline.{_ENTRY_POINTS[stage]}")
