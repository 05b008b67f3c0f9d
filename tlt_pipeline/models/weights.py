"""Where each model's weights are, and their revision. The network is used only if they are missing."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from tlt_pipeline.errors import InputError, PipelineError
from tlt_pipeline.store import digest, file_digest

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

BACKBONES = {
    "dinov2-base": "timm/vit_base_patch14_reg4_dinov2.lvd142m",
    "dinov2-small": "timm/vit_small_patch14_dinov2.lvd142m",
    "vit": "google/vit-base-patch16-224",
    "siglip": "google/siglip-base-patch16-224",
    "swin": "microsoft/swin-tiny-patch4-window7-224",
}
PAPER_BACKBONES = ("dinov2-base", "vit", "siglip", "swin")
BASE_BLOCKS = 12
SAM2 = "facebook/sam2.1-hiera-tiny"
DETECTOR_ENCODER = "timm/mobilenetv3_large_100.ra_in1k"
XFEAT_URL = "https://github.com/verlab/accelerated_features/raw/main/weights/"
XFEAT, LIGHTERGLUE = "xfeat.pt", "xfeat-lighterglue.pt"
XFEAT_SHA256 = {
    XFEAT: "0f5187fd7bedd26c7fe6acc9685444493a165a35ecc087b33c2db3627f3ea10b",
    LIGHTERGLUE: "766102df37f11189efe5b0811d1f47c72b22629b79bfabfcfff9d2a2f84654b8",
}


@dataclass(frozen=True)
class Weights:
    name: str
    revision: str
    path: Path


def backbones_named(given: Iterable[str]) -> list[str]:
    """`all` stands for the time-lapse paper's four."""
    names = (name.lower() if name.lower() in (*BACKBONES, "all") else name for name in given)
    return list(
        dict.fromkeys(one for name in names for one in (PAPER_BACKBONES if name == "all" else [name]))
    )


def short_name(name: str) -> str:
    """A hub id and a folder's copy of it end alike."""
    ending = Path(BACKBONES.get(name.lower(), name)).name
    return next((short for short, repo in BACKBONES.items() if Path(repo).name == ending), ending)


def hub_weights(name: str, models_dir: Path | None) -> Weights:
    """A model by its short name, hub id or folder."""
    if weights := weights_on_disk(name, models_dir):
        return weights
    folder = _download_snapshot(repo := BACKBONES.get(name.lower(), name))
    return Weights(repo, folder.name, folder)


def weights_on_disk(name: str, models_dir: Path | None) -> Weights | None:
    """A copy in `models_dir` comes first."""
    repo = BACKBONES.get(name.lower(), name)
    local = [Path(repo)] if Path(repo).is_absolute() else []
    local += [models_dir / repo, models_dir / Path(repo).name] if models_dir else []
    for folder in filter(Path.is_dir, local):
        if not _is_complete(folder):
            raise InputError(f"{folder} is not a model. It needs config.json and model.safetensors.")
        files = sorted([*folder.glob("*.safetensors"), *folder.glob("*config.json")])
        return Weights(folder.name, digest([file_digest(file) for file in files]), folder)
    if repo.count("/") != 1 or Path(repo).is_absolute():
        raise InputError(
            f"features.backbone cannot be '{name}'. Give {', '.join(BACKBONES)}, a hub id or a folder."
        )
    snapshot = _cached_snapshot(repo)
    return Weights(repo, snapshot.name, snapshot) if snapshot else None


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").exists() and any(folder.glob("*.safetensors"))


def _cached_snapshot(repo: str) -> Path | None:
    from huggingface_hub import constants

    # The hub's documented cache layout; its own look-up imports half a second of networking code.
    cache = Path(constants.HF_HUB_CACHE) / f"models--{repo.replace('/', '--')}"
    if not (cache / "refs/main").exists():
        return None
    folder = cache / "snapshots" / (cache / "refs/main").read_text().strip()
    return folder if _is_complete(folder) else None


def _download_snapshot(repo: str) -> Path:
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    print(f"Downloading {repo}, once.", file=sys.stderr)
    # Behind a mirror this is often set to years, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        # The weights come last, so that a snapshot that has them is whole.
        snapshot_download(repo, allow_patterns=["*config.json", "*.index.json"])
        folder = Path(snapshot_download(repo, allow_patterns=["model*.safetensors"]))
    except Exception as error:  # the hub raises its own, its HTTP client's and the system's
        raise PipelineError(
            f"{repo} cannot be downloaded from huggingface.co ({type(error).__name__}). "
            "Check its name and the network, or put a copy in models_dir."
        ) from error
    if not _is_complete(folder):
        raise InputError(f"{repo} has no config.json and model.safetensors. Choose another backbone.")
    return folder


def xfeat_cache() -> Path:
    return user_cache_path("tlt-pipeline")


def matcher_weights(models_dir: Path | None, download: bool) -> dict[str, Weights]:
    """Those of XFeat's and LighterGlue's files that can be had."""
    import pooch

    found, cache = {}, xfeat_cache()
    for name, sha256 in XFEAT_SHA256.items():
        file = models_dir / name if models_dir and (models_dir / name).exists() else cache / name
        if download and not file.exists() and os.environ.get("HF_HUB_OFFLINE", "0") in ("", "0"):
            pooch.get_logger().setLevel("WARNING")
            try:
                pooch.retrieve(
                    XFEAT_URL + name, sha256, name, cache, downloader=pooch.HTTPDownloader(timeout=5)
                )
            except (OSError, ValueError):
                download = False
        if file.exists():
            if pooch.file_hash(str(file)) != sha256:
                raise InputError(f"{file} is not the authors' file. Replace it with {XFEAT_URL}{name}.")
            found[name] = Weights(name, sha256, file)
    return found
