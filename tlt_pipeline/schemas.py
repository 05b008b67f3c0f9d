"""Every table's columns and types, checked whenever a stage writes one."""

from collections import namedtuple
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from pandera.pandas import Check, Column, DataFrameSchema

from tlt_pipeline.traits.dictionary import TRAITS

CLASS_COLUMNS = [f"class_{number}" for number in range(1, 6)]
HOMOGRAPHY_COLUMNS = [f"h{row}{column}" for row in "123" for column in "123"]

TEXT, INTEGER, REAL, FLAG, TIME, DATE = "str", "Int64", "float64", "bool", "datetime64[us]", "date32[pyarrow]"


def _required(dtype: str, *checks: Check) -> Column:
    return Column(pd.api.types.pandas_dtype(dtype), list(checks))


def _optional(dtype: str, *checks: Check) -> Column:
    return Column(pd.api.types.pandas_dtype(dtype), list(checks), nullable=True)


def _one_of(*values: str) -> Column:
    return _required(TEXT, Check.isin(values))


def _each(names: Iterable[str], column: Column) -> dict[str, Column]:
    return dict.fromkeys(names, column)


_SHARE = _optional(REAL, Check.in_range(0, 1))
_SCALE = _one_of("patch", "berry")
_PHOTO = {"path": _required(TEXT), "plot": _required(TEXT), "date": _required(DATE)}
_FEATURES = {
    **_PHOTO,
    "crops": _required(INTEGER),
    **_each(("crops_key", "features_key", "tints_key"), _required(TEXT)),
}
_PLOT = {
    "plot": _required(TEXT),
    **_each(("variety", "treatment", "rep", "block", "row", "column", "plant"), _optional(TEXT)),
}
_RISK_DATE = _each(("risk_date", "risk_date_low", "risk_date_high"), _optional(DATE))
_MAP_POSITION = _each(("map_x", "map_y"), _required(REAL))
_FORECAST = _MAP_POSITION | _each(("map_x_low", "map_x_high", "map_y_low", "map_y_high"), _required(REAL))

# A column named `key` or ending in `_key` points into the store, and is not published.
_COLUMNS: dict[str, dict[str, Column]] = {
    "photos": {
        "path": _required(TEXT),
        "plot": _optional(TEXT),
        "date": _optional(DATE),
        "kind": _one_of("plot", "drone", "card"),
        "status": _one_of("ok", "rejected", "excluded", "duplicate"),
        **_each(("reason", "flags", "duplicate_of", "camera"), _optional(TEXT)),
        "taken_at": _optional(TIME),
        **_each(("width_px", "height_px"), _optional(INTEGER)),
        **_each(("exposure", "altitude_mm_per_px"), _optional(REAL)),
        "shows_card": _required(FLAG),
        **_each(("key", "inspection_key"), _optional(TEXT)),
    },
    "plots": _PLOT,
    "calibration": {
        "path": _required(TEXT),
        "status": _one_of("card", "session", "none"),
        "card_path": _optional(TEXT),
        **_each(("delta_e_before", "delta_e_after"), _optional(REAL)),
        "chips_used": _optional(INTEGER),
        "chart_edition": _optional(TEXT),
        **_each(("exposure_gain", "chip_px", "mm_per_px"), _optional(REAL)),
        **_each(("reason", "correction_key"), _optional(TEXT)),
    },
    "alignment": {
        **_each(("path", "reference_path"), _required(TEXT)),
        "status": _one_of("ok", "failed"),
        "matcher": _optional(TEXT),
        **_each(HOMOGRAPHY_COLUMNS, _optional(REAL)),
        "inliers": _optional(INTEGER),
    },
    "patches": {
        **_PHOTO,
        "aligned": _required(FLAG),
        **_each(("patches", "dropped_frame", "dropped_card", "dropped_outside"), _required(INTEGER)),
        "patches_key": _required(TEXT),
    },
    "patch_features": _FEATURES,
    "detector_scores": {
        "albedo_class": _optional(INTEGER),
        **_each(("clicks", "found", "sure"), _required(INTEGER)),
        "detections": _optional(INTEGER),
        **_each(("recall", "recall_low", "recall_high", "precision"), _SHARE),
    },
    "searched_photos": {
        **_PHOTO,
        "berries": _required(INTEGER),
        "ground_m2": _optional(REAL),
        "zoom": _required(REAL),
        "calibrated": _required(FLAG),
        "found_key": _required(TEXT),
    },
    "albedo_classes": {
        "set": _one_of("used", "fitted"),
        "albedo_class": _required(INTEGER),
        **_each(("lab_l", "lab_a", "lab_b"), _required(REAL)),
        "colour": _required(TEXT),
    },
    "berries": {
        **_PHOTO,
        "track": _optional(TEXT),
        "source": _one_of("click", "tracked", "detected"),
        **_each(("x_px", "y_px", "area_px", "lab_l", "lab_a", "lab_b"), _required(REAL)),
        "albedo_class": _required(INTEGER, Check.in_range(1, 5)),
        "mask": _one_of("sam2", "disc", "detector"),
        **_each(("length_px", "width_px"), _required(REAL)),
        "area_mm2": _optional(REAL),
        **_each(("rotten", "calibrated"), _required(FLAG)),
        "score": _SHARE,
        "masks_key": _required(TEXT),
        "index_key": _required(INTEGER),
    },
    "unused_clicks": _each(("file", "place", "reason"), _required(TEXT)),
    "berry_features": _FEATURES,
    "metrics": {
        "scale": _SCALE,
        "recipe": _one_of("tuned", "paper"),
        "split": _one_of("side", "date", "plot", "variety", "track"),
        **_each(("head", "metric"), _required(TEXT)),
        **_each(("value", "baseline"), _required(REAL)),
        "crops": _required(INTEGER),
    },
    "map_points": {
        "scale": _SCALE,
        **_PHOTO,
        "track": _optional(TEXT),
        "cell": _optional(INTEGER),
        **_MAP_POSITION,
        **_each(("unseen_x", "unseen_y"), _optional(REAL)),
    },
    "tracks": {
        "plot": _required(TEXT),
        "scale": _SCALE,
        **_each(("variety", "track"), _optional(TEXT)),
        "date": _required(DATE),
        **_MAP_POSITION,
    },
    "rollouts": {"variety": _optional(TEXT), "scale": _SCALE, "date": _required(DATE), **_FORECAST},
    "forecasts": {
        "plot": _required(TEXT),
        "scale": _SCALE,
        **_each(("variety", "track"), _optional(TEXT)),
        "date": _required(DATE),
        "days_ahead": _required(INTEGER),
        **_FORECAST,
        "beyond_season": _required(FLAG),
    },
    "backtest": {
        "scale": _SCALE,
        "forecasts": _required(INTEGER),
        **_each(("days_ahead", "error", "error_no_change", "error_variety_mean"), _required(REAL)),
        "coverage": _SHARE,
    },
    "leads": {
        "plot": _required(TEXT),
        "variety": _optional(TEXT),
        "peers": _required(INTEGER),
        **_each(("lead_days", "lead_days_low", "lead_days_high", "band_days"), _optional(REAL)),
        "lead_over_check_days": _optional(REAL),
        "off_course": _required(FLAG),
        "reason": _optional(TEXT, Check.isin(["ahead", "behind", "unlike"])),
        "date": _optional(DATE),
        **_each(("path", "peer_path"), _optional(TEXT)),
    },
    "ripeness": {
        "plot": _required(TEXT),
        "date": _required(DATE),
        "berries": _required(INTEGER),
        **_each([*CLASS_COLUMNS, "red_share", "red_share_low", "red_share_high"], _SHARE),
        "ripeness_ratio": _optional(REAL),
        **_each(("photos", "rotten", "classed"), _required(INTEGER)),
        **_each(("calibrated", "in_curve"), _required(FLAG)),
        "counted": _one_of("clicked", "detected"),
        **_each(("berries_per_photo", "berries_per_m2", "degree_days_f"), _optional(REAL)),
    },
    "risk": {
        "plot": _required(TEXT),
        "variety": _optional(TEXT),
        "status": _one_of("observed", "forecast", "too early", "already"),
        **_RISK_DATE,
        "first_date_past": _optional(DATE),
        "last_date": _required(DATE),
        "finished": _required(FLAG),
        **_each(("final_red_share", "pace_days", "degree_days_f", "lead_days"), _optional(REAL)),
        "peers": _optional(INTEGER),
        "off_course": _required(FLAG),
    },
    "varieties": {
        "variety": _required(TEXT),
        "rank": _optional(INTEGER),
        **_RISK_DATE,
        **_each(("plots", "plots_dated", "plots_observed"), _required(INTEGER)),
    },
    "weather": {
        "date": _required(DATE),
        **_each(("tmin_c", "tmax_c", "degree_days_f"), _optional(REAL)),
        "hot": _required(FLAG),
    },
    "heat_days": {
        "plot": _required(TEXT),
        "date": _required(DATE),
        "tmax_c": _required(REAL),
        "red": _one_of("observed", "forecast", "possible"),
    },
    "traits": {
        **_PLOT,
        "kind": _one_of("plot", "drone"),
        "red_50_date": _optional(DATE),
        **_each((trait.name for trait in TRAITS), _optional(REAL)),
        "berries_classed": _optional(INTEGER),
        **_each((f"{trait.name}_status" for trait in TRAITS if trait.has_status), _optional(TEXT)),
    },
    "variety_traits": {
        **_each(("variety", "trait"), _required(TEXT)),
        **_each(("mean", "standard_error", "mean_low", "mean_high"), _optional(REAL)),
        **_each(("plots", "plots_left_out"), _required(INTEGER)),
        "status": _optional(TEXT),
    },
    "trait_models": {
        **_each(("trait", "model"), _required(TEXT)),
        **_each(("plots", "varieties"), _required(INTEGER)),
        **_each(("heritability", "heritability_low", "heritability_high", "plot_heritability"), _SHARE),
        "remark": _optional(TEXT),
    },
    "treatment_effects": {
        "trait": _required(TEXT),
        **_each(("treatment", "against"), _optional(TEXT)),
        **_each(("effect", "standard_error", "p_value"), _optional(REAL)),
    },
    "sample_scores": {
        "measure": _required(TEXT),
        **_each(("samples", "plots"), _required(INTEGER)),
        **_each(("r2", "rmse", "rmse_mean", "rmse_date"), _required(REAL)),
    },
    "sample_predictions": {
        **_each(("measure", "plot"), _required(TEXT)),
        "date": _optional(DATE),
        **_each(("value", "predicted"), _required(REAL)),
    },
}

TABLE_NAMES = list(_COLUMNS)


def make_table(name: str, rows: Iterable[Mapping[str, Any]] | pd.DataFrame = ()) -> pd.DataFrame:
    """A table with the declared columns and types. Other fields are dropped, and missing ones are blank."""
    columns = _COLUMNS[name]
    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows), dtype=object)
    table = table.reindex(columns=list(columns)).reset_index(drop=True)
    for label, column in columns.items():
        values = table[label] if table[label].notna().any() else pd.Series(None, table.index, object)
        table[label] = values.astype(column.dtype.type)
    return table


def conform(name: str, table: pd.DataFrame) -> pd.DataFrame:
    return DataFrameSchema(_COLUMNS[name], strict=True, ordered=True, name=name).validate(table)


def rows_of(table: pd.DataFrame) -> list[Any]:
    """The rows as named tuples of plain Python values, with None for a blank."""
    row = namedtuple("row", table.columns)  # type: ignore[misc]
    columns = (table[name].astype(object).where(table[name].notna(), None).tolist() for name in table.columns)
    return [row(*values) for values in zip(*columns, strict=True)]


def published_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table[[name for name in table.columns if name != "key" and not name.endswith("_key")]]
