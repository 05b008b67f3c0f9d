import io
from datetime import date, timedelta
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy

from tlt_pipeline.errors import InputError
from tlt_pipeline.schemas import make_table, rows_of
from tlt_pipeline.traits.by_plot import plot_traits
from tlt_pipeline.traits.by_variety import variety_tables
from tlt_pipeline.traits.exports import exported_files
from tlt_pipeline.traits.mixed_model import analyse
from tlt_pipeline.traits.prediction import predict_samples
from tlt_pipeline.traits.samples_file import read_samples

DAYS = (200, 211, 219, 230, 236, 247, 260)


def ripeness_of(middles, days=DAYS):
    rows = [
        {"plot": plot, "date": date(2023, 12, 31) + timedelta(day), "red_share": red, "classed": 5000}
        | {"class_1": 0, "class_2": 0, "class_3": 1 - red, "class_4": red, "class_5": 0}
        | {"in_curve": True, "calibrated": True, "counted": "clicked"}
        for (plot, middle), day in product(middles.items(), days)
        for red in [scipy.special.expit((day - middle) / 5)]
    ]
    return make_table("ripeness", rows)


def traits_of(middles, varieties=None):
    plots = make_table("plots", [{"plot": plot, "variety": (varieties or {}).get(plot)} for plot in middles])
    return plot_traits(
        plots.assign(kind="plot"), ripeness_of(middles), make_table("berries"), make_table("leads"), 2024
    )


def trial(seed, varieties=12, genetic_sd=3.0, blocks=3):
    random = np.random.default_rng(seed)
    effects, grounds = random.normal(0, genetic_sd, varieties), random.normal(0, 4, blocks)
    rows = [
        {"variety": f"V{variety}", "treatment": treatment, "block": str(block), "true": effects[variety]}
        | {"value": effects[variety] + grounds[block] + 2 * (treatment == "a spray") + random.normal(0, 3)}
        for variety, treatment, block in product(range(varieties), ("control", "a spray"), range(blocks))
    ]
    return pd.DataFrame(rows)


def test_a_logistic_course_gives_its_own_traits():
    [row] = rows_of(traits_of({"A": 226}))
    assert row.red_50_date == date(2024, 8, 13)
    assert (row.red_50_day, row.ripening_10_90_days) == pytest.approx((226, 10 * np.log(9)), abs=0.01)
    assert row.ripening_rate_points_per_day == pytest.approx(50 / (10 * np.log(3)), abs=0.01)
    assert row.uniformity == pytest.approx(0.78, abs=0.03) and row.rot_share is None


def test_nothing_is_extrapolated():
    early, late, green = rows_of(traits_of({"early": 195, "late": 256, "green": 300}))
    assert (early.red_50_day, early.red_50_day_status) == (None, "before the first photo")
    assert late.red_50_day == pytest.approx(256) and late.ripening_10_90_days_status == "not reached"
    assert {green.red_50_day_status, green.uniformity_status, green.final_red_share_status} == {"not reached"}


def test_a_variety_is_not_judged_by_its_few_early_plots():
    traits = traits_of({"a": 230, "b": 232, "c": 255, "d": 270}, dict(zip("abcd", "AABB", strict=True)))
    means = variety_tables(traits)["variety_traits"].query("trait == 'red_50_day'")
    assert [(row.mean, row.status) for row in rows_of(means)] == [(231, None), (None, "not reached")]


def test_a_balanced_trial_gives_the_analysis_of_variance():
    plots = trial(0)
    found, table = analyse(plots), plots.pivot_table("value", "variety", ["treatment", "block"])
    means = {
        name: plots.groupby(name)["value"].transform("mean") for name in ("variety", "treatment", "block")
    }
    error = ((plots["value"] - sum(means.values()) + 2 * plots["value"].mean()) ** 2).sum() / (72 - 15)
    assert found.summary["heritability"] == pytest.approx(
        1 - error / (6 * table.mean(axis=1).var()), abs=0.002
    )
    assert np.allclose(found.means["mean"], table.mean(axis=1))
    [effect] = found.effects
    assert (effect["treatment"], effect["against"]) == ("a spray", "control")
    assert effect["standard_error"] == pytest.approx((error / 18) ** 0.5, rel=0.01)


@pytest.mark.parametrize(("genetic_sd", "planted"), [(3, 9 / (9 + 9 / 6)), (0, 0)])
def test_planted_heritability_is_recovered(genetic_sd, planted):
    found = pd.DataFrame([analyse(trial(seed, 30, genetic_sd)).summary for seed in range(8)])
    assert found["heritability"].median() == pytest.approx(planted, abs=0.12)
    assert ((found["heritability_low"] <= planted) & (planted <= found["heritability_high"])).sum() >= 7


def test_a_variety_that_missed_a_block_is_adjusted():
    plots = trial(1)
    plots["value"] += 100 * (plots["block"] == "2")
    whole, partial = (
        analyse(rows).means["mean"]["V0"] for rows in (plots, plots.query("variety != 'V0' or block != '2'"))
    )
    assert partial == pytest.approx(whole, abs=3)


def test_without_replication_there_are_plain_means_and_a_reason():
    found = analyse(trial(0, blocks=1))
    assert list(found.means) == ["mean"] and "plots repeated" in found.summary["remark"]


def test_names_stay_text_in_the_workbook_and_the_upload():
    traits = traits_of({"=1+1": 230, "#N/A": 300}, {"=1+1": "<b>\x07"})
    tables = {"traits": traits, **variety_tables(traits), "sample_scores": make_table("sample_scores")}
    files = exported_files(tables, {"red_50_day": "Half red|CO_999:0000001"}, simulated=False)
    workbook = openpyxl.load_workbook(io.BytesIO(files["traits.xlsx"]))
    assert [(cell.value, cell.data_type) for cell in workbook["Plots"]["A"][1:]] == [
        ("=1+1", "s"),
        ("#N/A", "s"),
    ]
    assert "not reached" in [cell.value for cell in workbook["Plots"][3]]
    assert [cell.value for cell in workbook["Dictionary"][1]] == ["trait", "label", "unit", "method"]
    assert (
        files["breedbase.csv"].decode()
        == "observationunit_name,Half red|CO_999:0000001\n'=1+1,230.0\n#N/A,.\n"
    )


def test_samples_are_read_as_people_save_them(tmp_path):
    (file := tmp_path / "samples.csv").write_text(
        "Lab results\n\nPlot ID;Sample date;Rot (%);Note\nA1;30.08.2024;12,5 %;wet\nA2;;n/a;\n"
    )
    assert [row[:4] for row in rows_of(read_samples(file, None))] == [
        ("A1", date(2024, 8, 30), "rot_(%)", 12.5)
    ]
    file.write_text("plot,yield\nA1,lots")
    with pytest.raises(InputError, match="row 2: yield is 'lots'"):
        read_samples(file, None)


def test_samples_are_predicted_only_if_the_photos_show_them(folder):
    random = np.random.default_rng(0)
    middles = {f"P{plot}": random.uniform(215, 245) for plot in range(20)}
    ripeness, traits = ripeness_of(middles), traits_of(middles)
    samples = ripeness.assign(anthocyanin=40 * ripeness["red_share"], rot=random.normal(size=len(ripeness)))
    folder.write(
        "samples.csv", samples[["plot", "date", "anthocyanin", "rot"]].to_csv(index=False) + "Q1,,1,1"
    )

    class Tables:
        def table(self, stage, name=None):
            return ripeness if stage == "ripeness" else make_table(name or stage)

    found = predict_samples(Tables(), read_samples(folder.path / "samples.csv", None), traits)
    shown, noise = rows_of(found["sample_scores"])
    assert shown.r2 > 0.95 and shown.rmse < shown.rmse_date / 3 and noise.r2 < 0.05
    assert "1 row of samples not used (142)" in found["notes"][0]
