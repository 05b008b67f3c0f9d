from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tlt_pipeline.report.findings import latest_ripeness
from tlt_pipeline.ripeness.interval import share_interval
from tlt_pipeline.ripeness.shares import ripeness_table
from tlt_pipeline.schemas import make_table


def berries(day, classes, calibrated=True, track=None, photo="a"):
    common = {
        "plot": "A",
        "date": date(2024, 8, day),
        "path": f"{day}{photo}",
        "area_px": 1.0,
        "rotten": False,
        "score": np.nan,
        **{"source": "click", "lab_l": 50.0, "lab_a": 32.0, "lab_b": 27.0},
    }
    return [common | {"albedo_class": number, "calibrated": calibrated, "track": track} for number in classes]


def table_of(rows, has_cards=True, finished=True, searched=()):
    return ripeness_table(pd.DataFrame(rows), make_table("searched_photos", searched), has_cards, finished)


def test_shares_and_the_papers_ratio():
    table = table_of(berries(1, [1, 1, 3, 4]) + berries(8, [2, 3, 4, 5]))
    assert table.loc[0, [f"class_{n}" for n in range(1, 6)]].tolist() == [0.5, 0, 0.25, 0.25, 0]
    assert table["red_share"].tolist() == [0.25, 0.5]
    assert table["ripeness_ratio"].tolist() == [0.5, 1]


@pytest.mark.parametrize("rows", [berries(1, [4, 1]), berries(1, [4]) + berries(8, [1])])
def test_no_ratio_from_one_date_or_a_green_last_date(rows):
    assert table_of(rows)["ripeness_ratio"].isna().all()


@pytest.mark.parametrize(("reds", "has_ratio"), [((10, 60), False), ((10, 97), True), ((70, 71), True)])
def test_the_ratio_waits_until_a_plot_has_finished_ripening(reds, has_ratio):
    rows = [
        row
        for day, red in zip((1, 8), reds, strict=True)
        for row in berries(day, [4] * red + [1] * (100 - red))
    ]
    assert table_of(rows, finished=False)["ripeness_ratio"].notna().all() == has_ratio


@pytest.mark.parametrize(("source", "red_share"), [("detected", 2 / 3), ("click", 2 / 4)])
def test_dull_brown_finds_are_counted_but_not_classed(source, red_share):
    rows = [row | {"source": source} for row in berries(1, [3, 3, 4, 5])]
    rows[0] |= {"lab_l": 38.0, "lab_a": 12.0, "lab_b": 15.0}
    rows[3] |= {"lab_l": 15.0, "lab_a": 4.0, "lab_b": 2.0}
    assert table_of(rows).loc[0, ["berries", "red_share"]].tolist() == [4, red_share]


def test_a_few_finds_before_fruit_set_stay_out_of_the_curve():
    flights = [
        {"plot": "A", "date": date(2024, 8, day), "path": f"{day}a", "berries": 9, "calibrated": True}
        for day in (1, 8)
    ]
    assert table_of(berries(1, [5]) + berries(8, [1] * 9), searched=flights)["in_curve"].tolist() == [
        False,
        True,
    ]


def test_every_searched_photo_counts_and_only_sure_berries_are_classed():
    rows = [row | {"score": score} for row, score in zip(berries(1, [4, 4, 1]), (0.9, 0.9, 0.4), strict=True)]
    flight = {"plot": "A", "date": date(2024, 8, 1), "ground_m2": 0.5, "calibrated": True}
    searched = [flight | {"path": "1a", "berries": 3}, flight | {"path": "1b", "berries": 0}]
    table = table_of(rows + berries(1, [1], photo="plot"), searched=searched)
    assert table.loc[0, ["berries", "red_share", "berries_per_photo", "berries_per_m2"]].tolist() == [
        3,
        1,
        1.5,
        3,
    ]


def test_a_date_without_a_card_stays_out_of_the_curve():
    table = table_of(berries(1, [1, 4]) + berries(8, [4, 4]) + berries(15, [1, 1], calibrated=False))
    assert table["in_curve"].tolist() == [True, True, False]
    assert table["ripeness_ratio"].fillna(-1).tolist() == [0.5, 1, -1]
    assert latest_ripeness(table)["date"].tolist() == [date(2024, 8, 8)]
    assert table_of(berries(1, [4], calibrated=False), has_cards=False)["in_curve"].all()


def test_a_tracked_berry_counts_once_a_day():
    table = table_of(berries(1, [4], track="t") + berries(1, [4], track="t", photo="b") + berries(1, [1, 1]))
    assert table["berries"].tolist() == [3]


def test_the_interval_covers_a_bog_whose_photos_differ():
    random, counts = np.random.default_rng(0), np.full(8, 60)
    intervals = np.array(
        [share_interval(random.binomial(counts, random.beta(4, 6, 8)), counts) for _ in range(600)]
    )
    assert 0.91 < np.mean((intervals[:, 0] < 0.4) & (intervals[:, 1] > 0.4)) < 0.99


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(0, 500)).filter(sum), min_size=1, max_size=9))
def test_the_interval_holds_the_share_and_is_never_empty(photos):
    red, total = np.array(photos)[:, 0], np.sum(photos, axis=1)
    low, high = share_interval(red, total)
    assert 0 <= low <= red.sum() / total.sum() <= high <= 1 and low < high


def test_rot_is_counted_apart_from_ripeness():
    rotten = [berry | {"rotten": True} for berry in berries(1, [2, 2]) + berries(8, [3])]
    table = table_of(berries(1, [4, 5]) + rotten)
    assert table[["berries", "rotten", "in_curve"]].to_numpy().tolist() == [[4, 2, True], [1, 1, False]]
    assert latest_ripeness(table)["red_share"].tolist() == [1]
