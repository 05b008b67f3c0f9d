"""Each model on a GPU, beside itself in float32 on the CPU."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from photo_files import RED, canopy, developed, lay_berry

from tlt_pipeline.detector.finder import Finder, detector_runtime
from tlt_pipeline.detector.training import untrained
from tlt_pipeline.features import in_batches
from tlt_pipeline.models.backbone import Backbone, TokenMap
from tlt_pipeline.models.runtime import Runtime, choose_runtime
from tlt_pipeline.models.sam import Sam
from tlt_pipeline.models.weights import BACKBONES, SAM2, hub_weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")

CROPS = np.array([developed(canopy(seed, (224, 224))) for seed in range(5)])


def on_both(model, name, *options):
    folder = hub_weights(name, Path(os.environ.get("TLT_MODELS_DIR", ""))).path
    runtimes = Runtime(torch.device("cpu"), torch.float32), choose_runtime("cuda")
    return [model(folder, runtime, *options) for runtime in runtimes]


def least_cosine(first, second):
    return torch.cosine_similarity(torch.from_numpy(first), torch.from_numpy(second), dim=-1).min()


@pytest.mark.parametrize("name", BACKBONES)
def test_backbones_agree(name):
    cpu, gpu = on_both(Backbone, name)
    expected = cpu(CROPS)
    assert all(least_cosine(expected, found) > 0.999 for found in in_batches(gpu, [CROPS] * 100))


def test_token_maps_agree():
    assert least_cosine(*(tokens(CROPS[0]) for tokens in on_both(TokenMap, "dinov2-small"))) > 0.99


def test_the_detectors_maps_agree():
    runtimes = detector_runtime("cpu"), detector_runtime("cuda")
    cpu, gpu = (Finder(untrained(None, runtime, 0).eval(), runtime).maps(CROPS[0]) for runtime in runtimes)
    assert all(np.allclose(first, second, atol=0.01) for first, second in zip(cpu, gpu, strict=True))


def test_masks_agree():
    scene = canopy(size=(224, 224))
    lay_berry(scene, (112, 112), 30, RED)
    prompts = np.array([[[112.0, 112, 1]]])
    cpu, gpu = (sam(developed(scene), prompts).logits > 0 for sam in on_both(Sam, SAM2, 224))
    assert (cpu & gpu).sum() > 0.95 * (cpu | gpu).sum()
