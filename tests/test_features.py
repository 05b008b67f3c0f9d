from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from photo_files import RED, canopy, developed, lay_berry

from tlt_pipeline.encoder.grad_cam import GradCam
from tlt_pipeline.encoder.network import Encoder
from tlt_pipeline.features import in_batches
from tlt_pipeline.imaging.tints import TINTS
from tlt_pipeline.models.backbone import Backbone
from tlt_pipeline.models.quiet import transformers
from tlt_pipeline.models.runtime import Runtime, choose_runtime, gains_from_int8
from tlt_pipeline.models.weights import hub_weights
from tlt_pipeline.patches.stage import cut_patches, patched_photos
from tlt_pipeline.schemas import rows_of

CROPS = np.array([developed(canopy(seed, (224, 224))) for seed in range(5)])
FULL_PRECISION = Runtime(torch.device("cpu"), torch.float32)


@pytest.fixture(scope="module")
def backbone():
    return Backbone(hub_weights("dinov2-base", None).path, choose_runtime("auto"))


def test_the_fast_path_gives_timms_class_token(backbone):
    folder = hub_weights("dinov2-base", None).path
    model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0, img_size=224).eval()
    with torch.no_grad():
        true = model.forward_features(FULL_PRECISION.normalised(CROPS))[:, 0]
    assert torch.cosine_similarity(true, torch.from_numpy(backbone(CROPS)[:, 0])).min() > 0.999


def test_a_season_stops_after_the_blocks_that_are_set(folder):
    folder.photo("A1/2024-06-01.jpg", scene=canopy(size=(240, 240)))
    weights = hub_weights("dinov2-base", None).path
    model = timm.create_model(f"local-dir:{weights}", pretrained=True, num_classes=0, img_size=224).eval()
    for blocks in (12, 8):
        season = folder.run("patch_features", features={"blocks": blocks})
        [photo], model.blocks = rows_of(patched_photos(season)), model.blocks[:blocks]
        with torch.no_grad():
            true = model.forward_features(FULL_PRECISION.normalised(cut_patches(season, photo)))[:, 0]
        stored = season.store.read(season.table("patch_features")["features_key"].item())["features"]
        assert torch.cosine_similarity(true, torch.from_numpy(stored[:, 0]).float()).min() > 0.99


@pytest.mark.skipif(not gains_from_int8(FULL_PRECISION), reason="this is no x86 CPU")
def test_int8_keeps_the_features_direction():
    folder = hub_weights("dinov2-small", None).path
    full, rounded = (Backbone(folder, replace(FULL_PRECISION, int8=int8))(CROPS) for int8 in (False, True))
    assert (
        0.995
        < torch.cosine_similarity(torch.from_numpy(full), torch.from_numpy(rounded), dim=-1).min()
        < 0.99999
    )


def test_a_crops_features_do_not_depend_on_its_neighbours(backbone):
    together = np.concatenate(list(in_batches(backbone, [CROPS[:1], CROPS[1:4], CROPS[4:]])))
    [alone] = in_batches(backbone, [CROPS[3:4]])
    assert together.shape == (5, 2, 768)
    assert np.array_equal(together[3], alone[0])


@pytest.mark.parametrize(
    ("name", "model", "side"),
    [("vit", "ViTModel", 14), ("siglip", "SiglipVisionModel", 14), ("swin", "SwinModel", 7)],
)
def test_other_backbones_are_normalised_and_pooled_as_their_makers_do(name, model, side):
    folder = hub_weights(name, None).path
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(list(CROPS[:2]), return_tensors="pt")
    with torch.no_grad():
        output = getattr(transformers, model).from_pretrained(folder)(**pixels)
    true = output.last_hidden_state[:, 0] if name == "vit" else output.pooler_output
    found = Backbone(folder, FULL_PRECISION)(CROPS[:2])
    assert np.allclose(found[:, 0], true, atol=1e-3)
    maps = GradCam(folder, Encoder(2 * found.shape[2] + TINTS, found.shape[2]))(CROPS[:2])
    assert maps.shape == (2, side, side) and maps.std() > 0


def test_grad_cam_finds_the_berry_that_makes_two_dates_differ():
    ripe, encoder = canopy(0, (224, 224)), Encoder(768, 384)
    lay_berry(ripe, (160, 60), 30, RED)
    # An encoder that passes the features on, so that the answer does not hang on its training.
    encoder.forward = lambda features: features[:, :768]
    maps = GradCam(hub_weights("dinov2-small", None).path, encoder)(np.array([CROPS[0], developed(ripe)]))
    row, column = np.unravel_index(maps[1].argmin(), (16, 16))
    assert np.hypot(14 * column + 7 - 160, 14 * row + 7 - 60) < 35


def test_a_corrected_variety_recomputes_no_features(folder):
    folder.photo("A1/2024-06-01.jpg", scene=canopy())
    small = {"features": {"backbone": "dinov2-small"}}
    assert folder.run("patch_features", **small).current_stages()["patch_features"].computed == 4
    folder.write("plots.csv", "plot,variety\nA1,Haines")
    summary = folder.run("patch_features", **small).current_stages()["patch_features"]
    assert (summary.computed, summary.reused) == (0, 4)


def test_a_season_that_was_begun_without_int8_goes_on_without_it(folder):
    folder.photo("A1/2024-06-01.jpg", scene=canopy())
    folder.run("patch_features", features={"backbone": "dinov2-small", "int8": False})
    folder.photo("A2/2024-06-01.jpg", scene=canopy(1))
    for int8, computed in ((True, 4), (False, 0)):
        season = folder.run("patch_features", features={"backbone": "dinov2-small", "int8": int8})
        assert season.current_stages()["patch_features"].computed == computed
