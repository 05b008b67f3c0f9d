"""Risk dates on the drone paper's Table 2, observed and forecast, beside straight-line extrapolation.

Run: python -m benchmarks.risk
"""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd
import scipy

from benchmarks.common import real_data, show
from tlt_pipeline.imaging.types import Floats
from tlt_pipeline.ripeness.curve import Course, find_crossing, fitted_shares

THRESHOLD = 0.6
FINAL_SHARES = (1.0, 0.85, 0.7)
"""The table gives only ratios. A forecast is not told the final red share, so several are tried."""


def read_table() -> dict[str, tuple[Floats, Floats]]:
    table = pd.read_csv(real_data() / "truth/ripeness_ratio_2022.csv")
    table["day"] = [date.fromisoformat(text).toordinal() for text in table["date"]]
    return {
        str(bog): (rows["day"].to_numpy(float), rows["ripeness_ratio"].to_numpy())
        for bog, rows in table.groupby("plot")
    }


def usual_pace_days(bogs: Iterable[tuple[Floats, Floats]]) -> float:
    def pace(days: Floats, ratios: Floats) -> float:
        def curve(days: Floats, day: Floats, pace_days: Floats, final: Floats) -> Floats:
            return fitted_shares(days, day, pace_days, final, THRESHOLD)

        return scipy.optimize.curve_fit(curve, days - days[0], ratios, (25, 6, 1))[0][1]

    return float(scipy.stats.gmean([pace(*bog) for bog in bogs]))


def course(days: Floats, shares: Floats) -> Course:
    return Course(days, *[shares.clip(0, 1)] * 3)


def main() -> None:
    bogs, observed, forecasts = read_table(), [], []
    for bog, (days, ratios) in bogs.items():
        after = int(np.argmax(ratios >= THRESHOLD))
        true = np.interp(THRESHOLD, ratios[after - 1 : after + 1], days[after - 1 : after + 1])
        seen = find_crossing(course(days, 0.85 * ratios), THRESHOLD, final_share=0.85)
        observed.append(
            {"bog": bog, "first flight past it": date.fromordinal(int(days[after]))}
            | {"found": date.fromordinal(int(seen.first_past or 1)), "days off": seen.day - true}
        )
        pace = usual_pace_days(other for name, other in bogs.items() if name != bog)
        for flights in range(1, after + 1):
            row = {"bog": bog, "last": flights == after, "days ahead": true - days[flights - 1]}
            if flights > 1:
                for name, used in (
                    ("line, last two", np.s_[flights - 2 : flights]),
                    ("line, all", np.s_[:flights]),
                ):
                    slope, level = np.polyfit(days[used] - true, ratios[used], 1)
                    row[name] = (THRESHOLD - level) / slope
            for final in (None, *FINAL_SHARES):
                so_far = course(days[:flights], ratios[:flights] * (final or 1))
                crossing = find_crossing(so_far, THRESHOLD, None if final else 1, pace)
                if crossing.status != "too early":
                    row[f"final {final or 'known'}"] = crossing.day - true
                    row[f"covered {final or 'known'}"] = crossing.low <= true <= crossing.high
            forecasts.append(row)
    show(f"Observed crossings; the seven bogs' pace is {usual_pace_days(bogs.values()):.2f} days", observed)
    table = pd.DataFrame(forecasts)
    show("Forecast errors in days; blank is too early to say", table.filter(regex="^(?!covered)").round(1))
    answered = table[table.filter(like="final").notna().all(axis=1) & table["line, all"].notna()]
    for title, rows in (
        ("the last flight before each crossing", table[table["last"]]),
        ("every flight that all answer", answered),
    ):
        means = rows.drop(columns=["bog", "last"]).astype(float).abs().mean()
        show(f"Means over {len(rows)} forecasts, from {title}", means.reset_index(name="mean"))


if __name__ == "__main__":
    main()
