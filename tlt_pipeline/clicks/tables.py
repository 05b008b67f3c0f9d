"""Clicks in CSV and XLSX tables."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from tlt_pipeline.clicks.click import Click, says_complete
from tlt_pipeline.names.dates import DateOrder, dates_in_column
from tlt_pipeline.user_files import NO, YES, Row, decimal_mark, read_rows

ALIASES = {
    **dict.fromkeys(("path", "file", "filename", "file_name", "image", "image_name", "picture"), "photo"),
    **{f"{axis}_{unit}": axis for axis in "xy" for unit in ("px", "(px)", "pixel", "pixels")},
    **dict.fromkeys(("track_id", "berry", "berry_id"), "track"),
    **{f"{side}_{unit}": side for side in ("width", "height") for unit in ("px", "(px)")},
    "w": "width",
    "h": "height",
    "rot": "rotten",
    "rotten_from": "rotten",
}


def read_click_table(file: Path, name: str, date_order: DateOrder | None) -> list[Click]:
    rows = read_rows(file, [["photo"], ["x"], ["y"]], ALIASES)
    rot_dates, decimal = _rot_dates(rows, date_order), decimal_mark(rows, "x", "y")
    clicks = []
    for row in rows:
        if not row["photo"]:
            raise row.error("it names no photo. Write the photo's path, or delete the row.")
        click = Click(
            *(name, f"row {row.line}", row["photo"]),
            point=(row.number("x", decimal), row.number("y", decimal)) if row["x"] or row["y"] else None,
            track=row["track"] or None,
            label=row["label"],
            marked_rotten=row["rotten"].casefold() in YES | {"rotten"},
            rotten_from=rot_dates.get(row.line),
        )
        is_mark = click.meaning == "hidden" or click.rotten or click.rotten_from
        if says_complete(click.label):
            click = replace(click, track=None, far_corner=_far_corner(row, click, decimal))
        elif click.point is None and not (click.track and is_mark) and click.meaning != "removed":
            raise row.error("x and y are blank. Fill them in, or give a track and mark it hidden or rotten.")
        clicks.append(click)
    return clicks


def _far_corner(row: Row, click: Click, decimal: str | None) -> tuple[float, float] | None:
    if not (click.point or row["width"] or row["height"]):
        return None
    sides = [row.number(side, decimal) if row[side] else 0 for side in ("width", "height")]
    if not click.point or min(sides) <= 0:
        raise row.error(
            "a complete area needs x and y of its top left corner, a width and a height. "
            "For the whole photo, leave all four blank."
        )
    return click.point[0] + sides[0], click.point[1] + sides[1]


def _rot_dates(rows: list[Row], order: DateOrder | None) -> dict[int, date]:
    dated = [row for row in rows if row["rotten"].casefold() not in YES | NO | {"rotten", "sound"}]
    days = dates_in_column(dated, "rotten", order, "Write yes, no, or the date when rot began.")
    return {row.line: day for row, day in zip(dated, days, strict=True)}
