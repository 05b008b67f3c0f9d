"""The stages in the order in which they run, each with the stages that it reads."""

UPSTREAM: dict[str, tuple[str, ...]] = {
    "photos": (),
    "calibration": ("photos",),
    "alignment": ("calibration",),
    "patches": ("alignment",),
    "patch_features": ("patches",),
    "berry_detector": ("calibration",),
    "berries": ("alignment", "berry_detector"),
    "berry_features": ("berries",),
    "encoder": ("patch_features", "berry_features"),
    "latent_map": ("encoder",),
    "trajectories": ("latent_map",),
    "ripeness": ("berries",),
    "traits": ("trajectories", "ripeness"),
    "report": ("traits",),
}


def leading_to(stage: str) -> list[str]:
    """The stage and all that it depends on, in running order."""
    needed = {stage}.union(*(leading_to(parent) for parent in UPSTREAM[stage]))
    return [name for name in UPSTREAM if name in needed]
