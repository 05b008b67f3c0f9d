"""Simulated air temperatures, which have no effect on the simulated plants."""

import numpy as np
import pandas as pd

from tlt_pipeline.simulate.design import SESSION_SPAN, Design, random_stream

WARMEST_DAY = 203


def weather(design: Design) -> pd.DataFrame:
    days = pd.date_range(SESSION_SPAN[0].replace(month=3, day=1), SESSION_SPAN[1])
    spells = np.convolve(random_stream(design.seed, "weather").normal(0, 2.5, len(days)), np.ones(4), "same")
    high = (63 + 22 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - WARMEST_DAY) / 366) + spells).astype(
        int
    )
    return pd.DataFrame({"date": days, "tmin_f": high - 20, "tmax_f": high})
