"""What the report shows of ripeness, risk and the detector."""

from typing import Any

from tlt_pipeline.detector.scores import in_words
from tlt_pipeline.photos.stage import used_photos
from tlt_pipeline.report import charts, ripeness_charts
from tlt_pipeline.report.findings import latest_ripeness
from tlt_pipeline.report.overlays import overlays
from tlt_pipeline.report.pictures import class_galleries
from tlt_pipeline.report.risk_words import off_course_sentences, risk_in_brief
from tlt_pipeline.schemas import CLASS_COLUMNS, rows_of
from tlt_pipeline.season import Season

MOST_DATED_ROWS, MOST_CARDS = 1500, 24


def ripeness_section(season: Season, colours: charts.Colours) -> dict[str, Any]:
    plots = season.table("photos", "plots")[["plot", "variety"]]
    ripeness = season.table("ripeness").merge(plots, on="plot", how="left")
    risk, heat = season.table("ripeness", "risk"), season.table("ripeness", "heat_days")
    scores, centres = (
        season.table("berry_detector", "detector_scores"),
        season.table("berries", "albedo_classes"),
    )
    shown = list(overlays(season))
    latest, drone = latest_ripeness(ripeness), used_photos(season, "drone")["plot"]
    bogs = latest[latest["plot"].isin(drone)] if latest["plot"].isin(drone).any() else latest
    section = {
        "latest": rows_of(latest),
        "bogs": rows_of(bogs) if len(bogs) <= MOST_CARDS else [],
        "at_risk": set(risk.loc[risk["status"].isin(["observed", "already"]), "plot"]),
        "risk_days": {
            row.plot: day.toordinal()
            for row in rows_of(risk)
            if (day := row.risk_date or row.first_date_past)
        },
        "ripeness": rows_of(ripeness)
        if ripeness["plot"].duplicated().any() and len(ripeness) <= MOST_DATED_ROWS
        else [],
        "risk_words": {plot.plot: risk_in_brief(plot) for plot in rows_of(risk)},
        "off_course": list(off_course_sentences(risk)),
        "varieties": rows_of(season.table("ripeness", "varieties")),
        "has_weather": len(season.table("ripeness", "weather")) > 0,
        "heat": rows_of(heat),
        "class_columns": CLASS_COLUMNS,
        "classes": class_galleries(season, [entry for overlay in shown for entry in overlay.cutouts()]),
        "fitted_classes": rows_of(centres[centres["set"] == "fitted"]),
        "detector_scores": rows_of(scores),
        "detector_words": in_words(scores) if len(scores) else None,
        "overlays": [(overlay.photo, overlay.address(season)) for overlay in shown],
        "most_panels": ripeness_charts.MOST_PANELS,
        **dict.fromkeys(("curves", "ripening_curves", "class_chart")),
    }
    curves = charts.named(ripeness[ripeness["in_curve"]])
    if curves["plot"].duplicated().any():
        threshold = season.settings.ripeness.risk_threshold
        section["ripening_curves"] = ripeness_charts.ripening_curves(
            curves, charts.named(risk), heat, threshold, colours
        )
        section["curves"] = ripeness_charts.red_share_curves(curves, colours) if len(risk) > 1 else None
    if len(curves) > 1:
        section["class_chart"] = ripeness_charts.class_shares(curves, centres["colour"][:5].tolist())
    return section
