"""Points in Label Studio's and LabelMe's JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tlt_pipeline.clicks.click import Click, says_complete
from tlt_pipeline.errors import InputError


def read_json_export(file: Path, name: str) -> list[Click]:
    try:
        export = json.loads(file.read_bytes())
        if "shapes" in export:
            return list(_labelme(export, name))
        tasks = export if isinstance(export, list) else [export]
        return [click for index, task in enumerate(tasks, 1) for click in _label_studio(task, name, index)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{file} cannot be read as Label Studio's JSON (not JSON-MIN) or LabelMe's. Export it again."
        ) from None


def _labelme(export: dict[str, Any], name: str) -> Iterator[Click]:
    size = int(export["imageWidth"]), int(export["imageHeight"])
    for number, shape in enumerate(export["shapes"], 1):
        if shape.get("shape_type") == "point":
            x, y = map(float, shape["points"][0])
            yield Click(
                *(name, f"shape {number}", str(export["imagePath"]), (x, y)),
                track=None if shape.get("group_id") is None else str(shape["group_id"]),
                label=str(shape.get("label") or ""),
                marked_rotten=bool((shape.get("flags") or {}).get("rotten")),
                seen_size=size,
            )
        elif shape.get("shape_type") == "rectangle" and says_complete(label := str(shape.get("label"))):
            near, far = ((float(x), float(y)) for x, y in (min(shape["points"]), max(shape["points"])))
            photo = str(export["imagePath"])
            yield Click(name, f"shape {number}", photo, near, label=label, seen_size=size, far_corner=far)


def _label_studio(task: dict[str, Any], name: str, index: int) -> Iterator[Click]:
    # Several annotations of one task are several people's view of the same berries: the last one counts.
    finished = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    results: list[Any] = next(
        (annotation["result"] for annotation in reversed(finished) if annotation["result"]), []
    )
    tracks = {r.get("id"): r["value"] for r in results if str(r.get("from_name")).casefold() == "track"}
    for number, result in enumerate(results, 1):
        if result["type"] not in ("keypointlabels", "rectanglelabels"):
            continue
        value, size = result["value"], (int(result["original_width"]), int(result["original_height"]))
        x, y = float(value["x"]) / 100 * size[0], float(value["y"]) / 100 * size[1]
        click = Click(
            *(name, f"task {task.get('id', index)}, region {number}", _uploaded_photo(task["data"]), (x, y)),
            label=" ".join(value.get(result["type"], [])),
            seen_size=size,
        )
        if result["type"] == "keypointlabels":
            track = tracks.get(result.get("id"), {})
            yield replace(click, track=str(track.get("text", [track.get("number", "")])[0]).strip() or None)
        elif says_complete(click.label) and not value.get("rotation"):
            width, height = float(value["width"]) / 100 * size[0], float(value["height"]) / 100 * size[1]
            yield replace(click, far_corner=(x + width, y + height))


def _uploaded_photo(data: dict[str, Any]) -> str:
    """An upload's address holds a random prefix, and a local file's holds its path after `?d=`."""
    address = data.get("image") or data.get("img") or list(data.values())[0]  # noqa: RUF015
    if upload := re.search(r"/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?([^/?]+)$", address):
        return unquote(upload[1])
    return unquote(address.partition("?d=")[2] or address.partition("?")[0])
