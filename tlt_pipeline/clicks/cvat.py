"""Points in CVAT's XML 1.1, for images or for video."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, parse

from tlt_pipeline.clicks.click import Click, says_complete
from tlt_pipeline.errors import InputError
from tlt_pipeline.imaging.types import Size
from tlt_pipeline.names.spelling import words
from tlt_pipeline.user_files import YES


def read_cvat(file: Path, name: str, photos: Sequence[Any]) -> list[Click]:
    """`photos` are the season's rows, which video frames are counted among."""
    try:
        root = parse(file).getroot()
        if root.tag != "annotations":
            raise ValueError
        return [*_on_images(root, name), *_on_frames(root, file, name, photos)]
    except (ParseError, LookupError, ValueError):
        raise InputError(
            f"{file} cannot be read as CVAT's XML. Export it as 'CVAT for images 1.1'."
        ) from None


def _on_images(root: Element, name: str) -> Iterator[Click]:
    for image in root.iter("image"):
        size = int(image.attrib["width"]), int(image.attrib["height"])
        for number, shape in enumerate(image.iter("points"), 1):
            place = f"image {image.get('id', image.attrib['name'])}, shape {number}"
            group = None if shape.get("group_id") == "0" else shape.get("group_id")
            yield from _clicks(shape, name, place, image.attrib["name"], size, group, shape.get("label", ""))
        for number, box in enumerate(image.iter("box"), 1):
            if says_complete(label := box.get("label", "")) and not float(box.get("rotation", 0)):
                left, top, right, bottom = (float(box.attrib[edge]) for edge in ("xtl", "ytl", "xbr", "ybr"))
                yield Click(
                    *(name, f"image {image.get('id', image.attrib['name'])}, box {number}"),
                    *(image.attrib["name"], (left, top)),
                    label=label,
                    seen_size=size,
                    far_corner=(right, bottom),
                )


def _on_frames(root: Element, file: Path, name: str, photos: Sequence[Any]) -> Iterator[Click]:
    if root.find("track/points") is None:
        return
    frames = _frame_paths(root, file, photos)
    width, height = (root.findtext(f"meta//original_size/{side}") for side in ("width", "height"))
    size = (int(width), int(height)) if width and height else None
    for track in root.iter("track"):
        for shape in track.iter("points"):
            # Between key frames CVAT only interpolates, which is no click.
            if shape.get("outside") != "1" and shape.get("keyframe") != "0":
                frame = int(shape.attrib["frame"])
                place = f"track {track.attrib['id']}, frame {frame}"
                photo = frames[frame] if 0 <= frame < len(frames) else f"frame {frame}"
                yield from _clicks(shape, name, place, photo, size, track.get("id"), track.get("label", ""))


def _frame_paths(root: Element, file: Path, photos: Sequence[Any]) -> list[str]:
    """The export names no photos, so its frames are those of the plot that it is named after."""
    remedy = "Export it as 'CVAT for images 1.1', which names the photos"
    photos = [
        photo for photo in photos if photo.plot and photo.kind != "card" and photo.status != "duplicate"
    ]
    titles = [file.stem, file.parent.name, root.findtext("meta/task/name") or ""]
    titles.append(Path(root.findtext("meta//source") or "").stem)
    plots = {photo.plot for photo in photos}
    named = {plot for plot in plots if words(plot) in map(words, titles)} or plots
    if len(named) != 1:
        raise InputError(
            f"{file} does not say which plot its frames show. {remedy}, or name it after the plot."
        )
    photos = sorted((photo for photo in photos if photo.plot in named), key=lambda photo: photo.path)
    count = root.findtext("meta/task/size")
    if count and int(count) > len(photos):
        raise InputError(f"{file} has {count} frames, but {named.pop()} has {len(photos)} photos. {remedy}.")
    # CVAT sorts uploaded photos by name; a video made of them runs by date.
    if root.findtext("meta//mode") != "annotation":
        photos.sort(key=lambda photo: (str(photo.date), str(photo.taken_at)))
    return [photo.path for photo in photos]


def _clicks(
    shape: Element, name: str, place: str, photo: str, size: Size | None, track: str | None, label: str
) -> Iterator[Click]:
    attributes = {a.attrib["name"].casefold(): (a.text or "").strip() for a in shape.iter("attribute")}
    track = attributes.get("track") or track
    points = shape.attrib["points"].split(";")
    for number, point in enumerate(points, 1):
        x, y = map(float, point.split(","))
        own_track = f"{track}.{number}" if track and len(points) > 1 else track
        rotten = attributes.get("rotten", "").casefold() in YES
        yield Click(name, place, photo, (x, y), own_track, label, rotten, seen_size=size)
