import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from photo_files import canopy, hand_held, lay_card

from tlt_pipeline.imaging.decode import decode
from tlt_pipeline.patches.frame import find_frame
from tlt_pipeline.patches.grid import Grid
from tlt_pipeline.patches.on_device import cut_on_device
from tlt_pipeline.patches.stage import cut_patches, patched_photos
from tlt_pipeline.schemas import rows_of

SIZE = (1120, 672)


def patches_of(folder, scene):
    folder.photo("A1/2024-06-01.jpg", scene=scene)
    season = folder.run("patches")
    [counts] = rows_of(season.table("patches"))
    [photo] = rows_of(patched_photos(season))
    return counts, cut_patches(season, photo)


def test_patches_on_the_pipe_are_dropped(folder):
    scene = canopy(size=SIZE)
    scene[40:70, 30:640] = 0.8
    counts, patches = patches_of(folder, scene)
    assert (counts.patches, counts.dropped_frame) == (12, 3)
    assert patches.shape == (12, 224, 224, 3)
    assert patches.min(axis=-1).max() < 150


def test_patches_on_the_card_are_dropped(folder):
    scene = canopy(size=SIZE)
    lay_card(scene, 50, centre=(224, 224))
    counts, _ = patches_of(folder, scene)
    assert (counts.patches, counts.dropped_card) == (11, 4)


@pytest.mark.parametrize("grey", [False, True])
def test_a_scene_without_a_frame_keeps_every_patch(folder, grey):
    scene = canopy(size=SIZE)
    counts, _ = patches_of(folder, np.dstack([3 * scene[..., 1]] * 3) if grey else scene)
    assert counts.patches == 15


def test_a_real_meadow_has_no_frame(real):
    for file in sorted(real.glob("seasons/meadow/*/*.JPG"))[::10]:
        assert not find_frame(decode(file, 1024)).any()


@given(st.tuples(st.integers(60, 9000), st.integers(60, 9000)), st.integers(224, 4000))
def test_every_cell_lies_in_the_photo(size, long_side_px):
    grid = Grid.over(size, long_side_px)
    outlines = np.array([grid.outline(cell) for cell in grid.cells])
    assert len(outlines) >= 1
    assert (outlines >= -0.501).all() and (outlines <= np.array(size) - 0.499).all()


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_torch_cuts_the_same_patches(folder, device):
    scene = cv2.resize(canopy(size=(600, 480)), None, fx=2.3, fy=2.3)
    folder.photo("A1/2024-06-01.jpg", scene=scene)
    folder.photo("A1/2024-06-02.jpg", scene=hand_held(scene, 1)[0], light=0.4)
    folder.card("card_2024-06-02.jpg", light=0.4)
    folder.photo("A1/2024-06-03.jpg", scene=np.rot90(scene), orientation=6)
    season = folder.run("patches", patches={"long_side_px": 600}, alignment={"matcher": "sift"})
    photos = rows_of(patched_photos(season))
    assert [photo.correction_key is not None for photo in photos] == [False, True, False]
    for photo, patches in zip(photos, cut_on_device(season, torch.device(device), photos), strict=True):
        assert abs(patches - cut_patches(season, photo).astype(float)).mean() < 2.5
