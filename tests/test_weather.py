from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tlt_pipeline.errors import InputError
from tlt_pipeline.ripeness.heat import degree_days_f, heat_days, season_start, weather_table
from tlt_pipeline.ripeness.weather_file import read_weather
from tlt_pipeline.schemas import make_table


def read(folder, text):
    folder.write("weather.csv", text)
    return read_weather(folder.path / "weather.csv", None)


def august(day):
    return date(2024, 8, day)


def table_of(highs):
    daily = pd.DataFrame({"tmin_c": 15.0, "tmax_c": highs.values()}, [august(day) for day in highs])
    return weather_table(daily, august(1), august(20), hot_c=30)


@pytest.mark.parametrize(
    "text",
    [
        "date,tmin,tmax\n2024-08-20,15,30",
        "date,tmin,tmax\n2024-08-20,59,86\n2024-08-21,M,M",
        "Station 5\n\nDate;Max Temp (°F);Min Temp (°F)\n20.8.2024;86,0;59,0",
        "Day,Low,High\nAug 20 2024,59,86",
        "timestamp,temp_c\n" + "\n".join(f"2024-08-20 {h:02}:00,{t}" for h, t in enumerate((16, 15, 30, 22))),
    ],
)
def test_weather_as_people_save_it(folder, text):
    assert read(folder, text).round(6).to_dict("index") == {august(20): {"tmin_c": 15, "tmax_c": 30}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,tmin,tmax\n2024-08-20,30,15", "row 2: the lowest"),
        ("date,tmin,tmax\n2024-08-20,150,300", "cannot be the air"),
        ("date,tmin_c,tmax_c\n2024-08-20,59,86", "cannot be the air"),
        ("date,tmax\n2024-08-20,30", "lowest temperature"),
        ("date,temperature\n2024-08-20,22", "readings a day"),
        ("date,tmin,tmax\n8/9/2024,15,30", "could be"),
    ],
)
def test_bad_weather_names_its_cause(folder, text, cause):
    with pytest.raises(InputError, match=cause):
        read(folder, text)


@given(st.floats(-20, 100), st.floats(0, 50))
def test_degree_days_are_the_area_under_a_clipped_sine(low, swing):
    air = low + swing * (1 + np.sin(np.linspace(0, 2 * np.pi, 5000, endpoint=False))) / 2
    assert degree_days_f(np.array(low), np.array(low + swing)) == pytest.approx(
        air.clip(41, 85).mean() - 41, abs=0.01
    )


def test_a_short_gap_is_bridged_and_a_long_one_ends_the_degree_days():
    table, [warning] = table_of({1: 25, 3: 25, 9: 31})
    assert table["degree_days_f"].fillna(0).tolist() == [27, 54, 81, *[0] * 6]
    assert table["hot"].sum() == 1 and "lacks 6 days" in warning and "4 Aug" in warning


def test_a_southern_season_starts_in_the_year_before():
    assert season_start(date(2025, 2, 1), "09-01") == date(2024, 9, 1)


def test_only_hot_days_of_a_red_plot_are_marked():
    weather, _ = table_of({day: 31 if day in (2, 8, 12) else 25 for day in range(1, 15)})
    dated = {"status": "observed", "risk_date": august(10), "risk_date_low": august(10) - timedelta(3)}
    risk = make_table("risk", [{"plot": "A"} | dated, {"plot": "B", "status": "too early"}])
    marked = heat_days(risk, weather)[["plot", "date", "red"]].to_numpy().tolist()
    assert marked == [["A", august(8), "possible"], ["A", august(12), "observed"]]
