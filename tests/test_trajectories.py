"""Forecasts, leads and named models, on simulated features with planted answers."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.planted_features import Planting, fit, plant
from tlt_pipeline.errors import InputError
from tlt_pipeline.growth_model import named_model
from tlt_pipeline.leads.season_leads import find_leads
from tlt_pipeline.paper_tables.scoring import score_tables
from tlt_pipeline.results import GROWTH_MODEL, publish
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.store import read_record, write_record
from tlt_pipeline.trajectories.flow import Flow
from tlt_pipeline.trajectories.states import subject_states

DAYS = (0, 6, 14, 20, 29, 35, 42, 51, 56, 64, 70, 77, 86, 91, 98)
TRIAL = Planting(varieties=2, plots_each=5, days=DAYS, patches=4, width=64)
STRAYS = replace(TRIAL, lead_days={"V0-1": 7, "V1-0": -9}, browned_from_day={"V1-3": 60})


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("trajectories")


@pytest.fixture(scope="module")
def first_year(work):
    publish(season := fit(plant(TRIAL, work)))
    return season


@pytest.mark.parametrize("aligned", [True, False])
def test_velocities_are_per_day_and_from_the_ground_that_both_photos_show(aligned):
    rows = [
        {
            "subject": "A",
            "day": float(day),
            "cell": cell if aligned else None,
            "map_x": 0.3 * day,
            "map_y": cell,
        }
        for day in (0, 2, 11, 12, 40)
        for cell in ((0, 5) if day < 5 else (0,))
    ]
    points = pd.DataFrame(rows).assign(plot="A", track=None, variety="", unit="A", date=None)
    moves = subject_states(points.astype({"cell": "Int64"}), 10.0).dropna(subset="days")
    assert moves["days"].tolist() == [11, 10] and np.allclose(moves["velocity_x"], 0.3)
    assert (moves["velocity_y"] == 0).all() == aligned


def test_a_flow_draws_the_moves_that_belong_to_a_position():
    random = np.random.default_rng(0)
    positions = random.uniform(-2, 2, (2000, 2))
    flow = Flow.fit(positions, abs(positions) + random.normal(0, 0.1, positions.shape), units=2000, seed=0)
    moves = sum(flow.draw_moves(np.tile([-1.0, 1.5], (500, 1)), random))
    assert np.allclose(moves.mean(axis=0), [1, 1.5], atol=0.2)
    assert (moves.std(axis=0) < 0.5).all()


def test_forecasts_are_backtested_on_unseen_plots(first_year):
    [row] = rows_of(first_year.table("trajectories", "backtest"))
    assert row.error < row.error_no_change / 2 and 0.65 < row.coverage < 0.95 and 12 < row.days_ahead < 16
    points = first_year.table("latent_map", "map_points")
    assert 0 < (points["map_x"] - points["unseen_x"]).abs().mean() < 0.3
    assert first_year.table("trajectories", "forecasts")["beyond_season"].all()


def test_a_treatment_that_changes_nothing_stays_off_the_map(first_year):
    assert any("cannot tell the treatment" in note for note in first_year.current_stages()["encoder"].notes)


def test_the_same_input_gives_the_same_numbers(first_year, tmp_path):
    again = fit(plant(TRIAL, tmp_path))
    for stage, name in (("encoder", "metrics"), ("trajectories", "forecasts"), ("trajectories", "leads")):
        assert again.table(stage, name).equals(first_year.table(stage, name))


def test_ordinary_plots_are_not_flagged(first_year):
    leads = first_year.table("trajectories", "leads")
    assert leads["lead_days"].abs().max() < 2 and not leads["off_course"].any()


def test_planted_strays_are_measured_and_shown(tmp_path):
    season = plant(STRAYS, tmp_path, **{"trajectories.check_variety": "v1"})
    leads = find_leads(season, None)["leads"].set_index("plot")
    assert leads["reason"].dropna().to_dict() == {"V0-1": "ahead", "V1-0": "behind", "V1-3": "unlike"}
    for column in ("lead_days", "lead_over_check_days"):
        assert leads.loc[["V0-1", "V1-0"], column].tolist() == pytest.approx([7, -9], abs=2)
    browned = leads.loc["V1-3"]
    assert (browned["date"], browned["path"]) == (date(2024, 8, 4), "V1-3/64.jpg")
    assert browned["peer_path"].endswith("/64.jpg") and browned["peer_path"] != browned["path"]


def test_a_small_trial_on_few_dates_seldom_flags_an_ordinary_plot(tmp_path):
    small = replace(TRIAL, varieties=3, plots_each=2, days=DAYS[:12:2], lead_days={"V0-0": 10})
    without_floor = {"trajectories.off_course_days": 0.01}
    leads = pd.concat(
        find_leads(plant(replace(small, year=year), tmp_path, **without_floor), None)["leads"]
        for year in range(2010, 2030)
    )
    flagged = leads.groupby(leads["variety"] == "V0")["off_course"].mean()
    assert flagged[True] == 1 and flagged[False] < 0.12


def test_an_unknown_check_variety_is_refused(tmp_path):
    with pytest.raises(InputError, match="Give one of V0, V1"):
        find_leads(plant(TRIAL, tmp_path, **{"trajectories.check_variety": "Haines"}), None)


@pytest.mark.parametrize(
    ("changes", "reason"), [({"days": DAYS[:5]}, "6 dates or more"), ({"plots_each": 1}, "no other plot")]
)
def test_a_small_season_says_why_it_has_no_leads(tmp_path, changes, reason):
    record = find_leads(plant(replace(TRIAL, **changes), tmp_path), None)
    assert record["leads"]["lead_days"].isna().all() and reason in record["notes"][0]


@pytest.mark.parametrize("lead_days", [0, 14])
def test_next_years_first_weeks_are_forecast_on_last_years_map(first_year, work, lead_days):
    early = {f"V{variety}-{plot}": lead_days for variety in range(3) for plot in range(5)}
    planting = replace(TRIAL, varieties=3, year=2025, days=(0, 7, 14, 21), lead_days=early)
    season = fit(plant(planting, work, **{"training.model": first_year.name}))
    assert season.table("encoder", "metrics").empty
    forecasts = season.table("trajectories", "forecasts").query("days_ahead == 14 and variety == 'V0'")
    last_year = (
        first_year.table("trajectories", "rollouts").query("variety == 'V0'")[["map_x", "map_y"]].to_numpy()
    )
    distances = np.linalg.norm(last_year - forecasts[["map_x", "map_y"]].mean().to_numpy(), axis=1)
    assert distances.argmin() == pytest.approx(35 + lead_days, abs=5)
    assert set(forecasts["date"]) == {date(2025, 7, 6)} and not forecasts["beyond_season"].any()
    assert any("does not know V2" in note for note in season.current_stages()["trajectories"].notes)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut", "damaged"),
        ("later", "later tlt-pipeline"),
        ("backbone", "features.backbone to be dinov2-base"),
        ("blocks", "features.blocks to be 8, and it is 12"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(first_year, tmp_path, fault, message):
    record, file = read_record(first_year.results_dir / GROWTH_MODEL), tmp_path / "copy.zip"
    record["about"]["format"] += fault == "later"
    write_record(file, record)
    file.write_bytes(file.read_bytes()[: 999 if fault == "cut" else None])
    other = {"features.blocks": 12} if fault == "blocks" else {"features.backbone": "vit"}
    season = plant(replace(TRIAL, days=(0,)), tmp_path, **{"training.model": str(file)} | other)
    with pytest.raises(InputError, match=message):
        named_model(season)


def test_the_papers_tables_withhold_varieties_and_skip_what_is_missing(tmp_path):
    season = plant(replace(TRIAL, varieties=4, plots_each=1, days=DAYS[::2], patches=9), tmp_path)
    rows = pd.DataFrame(score_tables(season, "patch", season.table("patch_features"), [["V1", "V2"]]))
    assert rows.dropna(subset="reason")["table"].tolist() == [4]
    tuned = rows.query("recipe == 'tuned'").set_index(["table", "head", "metric"]).sort_index()
    for score in ((2, "time", "mae_days"), (7, "time", "mae_days")):
        assert tuned.loc[score, "value"] < tuned.loc[score, "baseline"] / 3
    assert tuned.loc[(6, "variety", "agreement"), "withheld"] == ["V1", "V2"]
