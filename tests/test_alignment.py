import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from photo_files import canopy, hand_held

from tlt_pipeline.alignment.correlation import SEARCH_PX, WINDOW_PX, correlations, peaks, window_spectra
from tlt_pipeline.alignment.stage import aligned_photos, to_reference
from tlt_pipeline.alignment.verification import find_windows, texture_of
from tlt_pipeline.imaging.geometry import corners, rescaling, transform
from tlt_pipeline.patches.stage import cut_patches
from tlt_pipeline.schemas import rows_of

SIZE = (640, 480)


def visit(folder, day, turns=0):
    scene, warp = hand_held(canopy(), day, turns)
    folder.photo(f"A1/2024-06-{day:02d}.jpg", scene=scene, light=0.5 + day % 3 / 3)
    return warp


def errors_px(season, warps):
    found = [to_reference(photo) for photo in rows_of(aligned_photos(season, "plot"))]
    return [
        abs(transform(np.linalg.inv(warps[0]) @ homography @ warp, corners(SIZE)) - corners(SIZE)).max()
        for homography, warp in zip((h for h in found if h is not None), warps, strict=True)
    ]


@pytest.mark.parametrize("matcher", ["auto", "sift", "lighterglue"])
def test_planted_warps_and_turns_are_recovered(folder, matcher):
    warps = [visit(folder, day, turns) for day, turns in enumerate((0, 0, 1, 2), 1)]
    assert max(errors_px(folder.run("alignment", alignment={"matcher": matcher}), warps)) < 1.5


def test_windows_are_found_in_the_same_places_on_any_number_of_cores():
    scene, threads = canopy()[..., 1] * 1000, cv2.getNumThreads()
    for seed in range(8):
        moved, warp = hand_held(scene, seed)
        found = set()
        for cores in (1, 4, threads):
            cv2.setNumThreads(cores)
            found.add(find_windows(texture_of(scene), texture_of(moved), warp).targets.tobytes())
        assert len(found) == 1 and all(found)


@pytest.mark.parametrize("stray_day", [1, 3])
def test_a_photo_of_other_ground_fails_and_changes_nothing(folder, stray_day):
    warps = [visit(folder, day) for day in (2, 4, 5)]
    before = folder.run("alignment").table("alignment")
    folder.photo(f"A1/2024-06-{stray_day:02d}.jpg", scene=canopy(seed=9))
    season = folder.run("patches")
    after = season.table("alignment")
    assert list(after.loc[after["status"] == "failed", "path"]) == [f"A1/2024-06-{stray_day:02d}.jpg"]
    assert after[after["status"] == "ok"].reset_index(drop=True).equals(before)
    assert max(errors_px(season, warps)) < 1.5
    assert (season.table("patches")["patches"] > 0).all()


def test_a_new_session_costs_only_itself(folder):
    for day in (1, 2, 3):
        visit(folder, day)
    folder.run("alignment")
    visit(folder, 4)
    summary = folder.run("alignment").current_stages()["alignment"]
    assert (summary.computed, summary.reused) == (1, 3)


def test_drone_photos_are_not_aligned(folder):
    visit(folder, 1)
    visit(folder, 2)
    folder.write("photos.csv", "path,kind\n2024-06-01.jpg,drone\n2024-06-02.jpg,drone")
    assert folder.run("alignment").table("alignment").empty


def test_a_patch_is_the_same_ground_on_every_date(folder):
    folder.photo("A1/2024-06-01.jpg", scene=canopy())
    visit(folder, 2, turns=1)
    season = folder.run("patches")
    photos = rows_of(aligned_photos(season, "plot").merge(season.table("patches")[["path", "patches_key"]]))
    first, second = (cut_patches(season, photo)[..., 1] for photo in photos)
    assert len(first) == len(second) == 4
    assert min(np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(first, second, strict=True)) > 0.8


sizes = st.tuples(st.integers(1, 9000), st.integers(1, 9000))


@given(sizes, sizes)
def test_rescaling_takes_corners_to_corners(source, target):
    assert np.allclose(transform(rescaling(source, target), corners(source)), corners(target))


@given(st.integers(0, 2**16), st.integers(-11, 11), st.integers(-11, 11))
def test_windows_are_scored_as_by_opencv_and_found_where_they_went(seed, x, y):
    picture = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(90, 120)).astype("f4"), (0, 0), 1)
    origins = np.array([[0, 0], [56, 26], [13, 7]])
    moved = origins + SEARCH_PX + (x, y)
    scores = correlations(picture, origins, window_spectra(picture, moved))
    left, top = moved[1]
    expected = cv2.matchTemplate(
        picture[26:, 56:], picture[top : top + WINDOW_PX, left : left + WINDOW_PX], cv2.TM_CCOEFF_NORMED
    )
    found, shifts = peaks(scores, 0.9)
    assert np.allclose(scores[1], expected, atol=1e-3)
    assert found.all() and np.allclose(shifts, (x, y), atol=0.1)
