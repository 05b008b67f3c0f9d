"""The detector's geometry, losses and scores, which need no training."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st

from tlt_pipeline.berries.albedo import CLASS_LAB, albedo_class, parse_centres, redness
from tlt_pipeline.berries.fitted_classes import fit_classes
from tlt_pipeline.detector.found import pair_up
from tlt_pipeline.detector.ground import complete_ground
from tlt_pipeline.detector.lesson import Lesson, hold_out
from tlt_pipeline.detector.losses import Targets, shape_loss, split_loss
from tlt_pipeline.detector.network import Maps
from tlt_pipeline.detector.scores import colour_warnings
from tlt_pipeline.imaging.metadata import read_metadata
from tlt_pipeline.schemas import make_table

POINTS = st.lists(st.tuples(st.integers(0, 900), st.integers(0, 900)), max_size=30, unique=True).map(
    lambda points: np.reshape(points, (-1, 2)).astype(float)
)


def lesson(centres, side=64):
    blank, count = np.zeros((side, side, 3), "u1"), len(centres)
    known = np.ones((side, side), bool)
    return Lesson(
        blank,
        blank,
        known,
        np.array(centres, float),
        np.full(count, 8.0),
        np.ones(count, bool),
        np.ones(count),
    )


def maps_with(body):
    return Maps(*torch.full((2, 1, 16, 16), -5.0), torch.where(body, 3.0, -6.0)[None].requires_grad_(), None)


def test_ground_between_two_clicked_corners_is_not_background():
    corner = np.random.default_rng(0).uniform(0, 400, (60, 2))
    ground = complete_ground(np.vstack([corner, corner + 3000]), [], 8)
    assert shapely.intersects_xy(ground, [(200, 200), (3200, 3200), (1700, 1700), (450, 200)]).tolist() == [
        *(True, True, False, False)
    ]


@given(POINTS)
def test_inferred_ground_stays_among_the_clicks_and_marked_ground_is_as_marked(clicks):
    ground = complete_ground(clicks, [], 8)
    assert ground.is_empty or shapely.multipoints(clicks).convex_hull.buffer(13).contains(ground)
    assert complete_ground(clicks, [(0, 0, 10, 20)], 8).area == 200


@given(POINTS, POINTS)
def test_pairs_are_near_and_one_to_one(points, clicks):
    rows, columns = pair_up(points, clicks, np.full(len(clicks), 100))
    assert len(set(rows)) == len(set(columns)) == len(rows)
    assert (np.linalg.norm(points[rows] - clicks[columns], axis=1) <= 120).all()


def test_held_out_ground_is_never_studied():
    whole = lesson(np.random.default_rng(0).uniform(0, 599, (200, 2)), side=600)
    [studied], [held] = hold_out([whole], seed=0)
    assert (studied.complete ^ held.complete).all() and 40 <= held.covers(held.centres).sum() < 55


def test_the_shape_term_pulls_in_the_ends_of_a_bar():
    y, x = torch.meshgrid(torch.arange(32) - 16, torch.arange(32) - 16, indexing="ij")
    targets = Targets([lesson([(32, 32)])], torch.device("cpu"))
    bar, disc = maps_with((abs(x) < 6) & (abs(y) < 1)), maps_with(x**2 + y**2 < 16)
    loss = shape_loss(bar, targets)
    loss.backward()
    assert loss > 5 * shape_loss(disc, targets)
    assert bar.body.grad[0, 16, 21] > 0 > bar.body.grad[0, 17, 16]


def test_the_split_term_cuts_between_two_berries_and_only_on_complete_ground():
    maps, pair = maps_with(torch.ones(32, 32, dtype=bool)), lesson([(24, 32), (40, 32)])
    split_loss(maps, Targets([pair], torch.device("cpu"))).backward()
    assert maps.body.grad[0, 16, 16] > 0 == maps.body.grad[0, 16, 12]
    assert split_loss(maps, Targets([replace(pair, complete=~pair.complete)], torch.device("cpu"))) == 0


@pytest.mark.parametrize(("sure_of_green", "warnings"), [(20, 1), (42, 0)])
def test_a_liking_for_red_is_reported(sure_of_green, warnings):
    rows = [{}, {"albedo_class": 1, "sure": sure_of_green}, {"albedo_class": 5, "sure": 45}]
    said = list(colour_warnings(make_table("detector_scores", [row | {"clicks": 50} for row in rows])))
    assert len(said) == warnings and all("too high" in sentence for sentence in said)


def test_fitted_classes_run_from_green_to_dark_red():
    colours = np.repeat(CLASS_LAB, 30, axis=0) + np.random.default_rng(0).normal(0, 2, (150, 3))
    assert abs(fit_classes(colours) - CLASS_LAB).max() < 2


def test_black_fruit_comes_after_pink_whatever_its_hue():
    assert redness(np.array([11, -4, 6])) > redness(np.array([58, 42, 17])) > redness(CLASS_LAB[0])


def test_a_black_berry_that_mirrors_the_leaves_is_dark_red_and_a_shaded_green_one_is_green():
    assert albedo_class(np.array([[[9, -3, 6]], [[17, -2, 7]], [[28, -8, 22]]])).tolist() == [5, 5, 1]


def test_users_classes_are_read_as_codes_or_as_cielab():
    codes = parse_centres("#9aa551 #ad8950 #b05f4b #993030 #521f25")
    assert albedo_class(np.array(codes)[:, None]).tolist() == [1, 2, 3, 4, 5]
    assert np.array_equal(parse_centres(CLASS_LAB.tolist()), CLASS_LAB)
    with pytest.raises(ValueError, match="greenest first"):
        parse_centres(CLASS_LAB[::-1].tolist())


def test_a_dji_photo_has_a_scale(real):
    # A Phantom 3's 6.2 mm sensor and 3.61 mm lens, 39.8 m up.
    expected = 39_800 * 6.2 / 3.61 / 4000
    assert read_metadata(real / "drone/DJI_0018.JPG").altitude_mm_per_px == pytest.approx(expected, rel=0.02)
