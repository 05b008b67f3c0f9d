from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.risk import read_table, usual_pace_days
from tlt_pipeline.report.risk_words import off_course_sentences
from tlt_pipeline.ripeness.curve import USUAL_PACE_DAYS, Course, find_crossing, fitted_shares
from tlt_pipeline.ripeness.risk import risk_tables
from tlt_pipeline.schemas import make_table
from tlt_pipeline.settings import RipenessSettings

WEEKS = np.arange(0.0, 63, 7)
START = date(2024, 7, 20)


def course(days, shares, margin=0.02):
    shares = np.array(shares, float)
    return Course(np.array(days, float), shares, (shares - margin).clip(0), (shares + margin).clip(0, 1))


def ripening(day, flights=9, final=0.9):
    return course(WEEKS[:flights], fitted_shares(WEEKS[:flights], day, 6, final, 0.6))


def tables_of(plots):
    """`plots` gives each one's variety, treatment and course."""
    rows = [
        {"plot": name, "date": START + timedelta(day), "in_curve": True}
        | {"red_share": share, "red_share_low": low, "red_share_high": high}
        for name, (_, _, one) in plots.items()
        for day, share, low, high in zip(one.days, one.shares, one.lows, one.highs, strict=True)
    ]
    listed = make_table(
        "plots", [{"plot": n, "variety": v, "treatment": t} for n, (v, t, _) in plots.items()]
    )
    return risk_tables(pd.DataFrame(rows).assign(ripeness_ratio=np.nan), listed, RipenessSettings())


def test_a_season_goes_from_too_early_to_forecast_to_observed():
    crossings = [find_crossing(ripening(37, flights), 0.6) for flights in (2, 5, 9)]
    assert [crossing.status for crossing in crossings] == ["too early", "forecast", "observed"]
    assert all(abs(one.day - 37) < 2 and one.low < 37 < one.high for one in crossings[1:])
    assert crossings[2].first_past == 42


def test_a_few_false_reds_in_july_give_no_forecast():
    assert find_crossing(course([0, 7, 14], [0.02, 0.04, 0.03]), 0.6).status == "too early"


def test_a_plot_that_is_red_at_first_sight_gets_no_date():
    assert find_crossing(course([0], [0.9]), 0.6).status == "already"


def test_one_odd_flight_is_not_the_crossing():
    crossing = find_crossing(course(WEEKS[:7], [0, 0.65, 0.02, 0.1, 0.3, 0.7, 0.95]), 0.6, 0.95)
    assert 28 < crossing.day < 35


def test_forecast_intervals_cover_simulated_crossings():
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        day, pace, final = random.uniform(30, 42), random.uniform(3.5, 8), random.uniform(0.7, 1)
        shares = (fitted_shares(WEEKS[:5], day, pace, final, 0.6) + random.normal(0, 0.02, 5)).clip(0, 1)
        if (crossing := find_crossing(course(WEEKS[:5], shares), 0.6)).status == "forecast":
            covered.append(crossing.low <= day <= crossing.high)
    assert len(covered) > 40 and np.mean(covered) > 0.85


@settings(max_examples=30)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=9), st.floats(0.05, 0.95))
def test_any_shares_give_a_day_within_its_interval(shares, threshold):
    crossing = find_crossing(course(WEEKS[: len(shares)], shares), threshold)
    assert crossing.low <= crossing.day <= crossing.high


def test_the_usual_pace_is_the_papers(real):
    assert usual_pace_days(read_table().values()) == pytest.approx(USUAL_PACE_DAYS, abs=0.05)


def test_varieties_are_ranked_and_only_the_stray_plot_is_flagged():
    days = {
        "A1": ("Late", 41),
        "A2": ("Late", 42),
        "A3": ("Late", 30),
        "B1": ("Early", 24),
        "B2": ("Early", 26),
    }
    tables = tables_of({name: (variety, None, ripening(day)) for name, (variety, day) in days.items()})
    assert tables["varieties"][["variety", "rank"]].to_numpy().tolist() == [["Early", 1], ["Late", 2]]
    assert list(off_course_sentences(tables["risk"])) == ["A3 is 11 days ahead of the other Late plots."]


def test_a_plot_that_stays_green_is_off_course_but_a_treated_one_is_not():
    plots = {"A1": ("V", "a", ripening(20)), "A2": ("V", "a", ripening(21)), "A3": ("V", "a", ripening(200))}
    risk = tables_of(plots | {"A4": ("V", "b", ripening(40))})["risk"]
    assert risk["off_course"].tolist() == [False, False, True, False]
