"""What a photo's header says about it."""

import math
import re
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from tlt_pipeline.imaging.decode import opened, upright_size
from tlt_pipeline.imaging.types import Size

Tag = ExifTags.Base
GPS = ExifTags.GPS
FULL_FRAME_DIAGONAL_MM = 43.27
MOST_TILT_DEGREES = 10


@dataclass(frozen=True)
class Metadata:
    width_px: int
    height_px: int
    camera: str
    taken_at: str | None
    """The camera's own clock, ISO 8601, without a zone."""
    exposure: float | None
    """Seconds × ISO ÷ f-number²: in proportion to pixel values under the same light."""
    longitude: float | None = None
    latitude: float | None = None
    greyscale: bool = False
    altitude_mm_per_px: float | None = None
    """On level ground at the height from which the drone took off."""


def read_metadata(file: Path) -> Metadata:
    with opened(file) as source:
        size = upright_size(source)
        if isinstance(source, Image.Image):
            return replace(
                _from_exif(size, source.getexif()),
                greyscale=source.getbands()[0] in "1LIF",
                altitude_mm_per_px=_scale_from_altitude(source),
            )
        shot = source.other
        from_libraw = Metadata(
            *size,
            camera=f"{source.sizes.raw_width}x{source.sizes.raw_height}",
            taken_at=_clock_time(shot.timestamp),
            exposure=_exposure(shot.shutter_speed, shot.iso_speed, shot.aperture),
        )
    # LibRaw gives no model or position, which most RAW formats hold in TIFF tags.
    with file.open("rb") as stream, suppress(SyntaxError):
        exif = Image.Exif()
        exif.load_from_fp(stream)
        tagged = _from_exif(size, exif)
        camera = tagged.camera or from_libraw.camera
        from_libraw = replace(
            from_libraw,
            camera=camera,
            exposure=from_libraw.exposure or tagged.exposure,
            longitude=tagged.longitude,
            latitude=tagged.latitude,
        )
    # A correction fitted to a camera's JPEGs does not hold for its RAW files.
    return replace(from_libraw, camera=f"{from_libraw.camera} RAW")


def _from_exif(size: Size, exif: Image.Exif) -> Metadata:
    # Not copied: Pillow decodes a tag when it is asked for, and raises for any damaged one.
    tags = ChainMap(exif.get_ifd(ExifTags.IFD.Exif), exif)
    gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
    names = (str(tags.get(tag, "")).strip("\0 ") for tag in (Tag.Make, Tag.Model, Tag.BodySerialNumber))
    longitude = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef))
    latitude = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef))
    return Metadata(
        *size,
        " ".join(filter(None, names)),
        _clock_time(tags.get(Tag.DateTimeOriginal)) or _clock_time(tags.get(Tag.DateTimeDigitized)),
        _exposure(*map(tags.get, (Tag.ExposureTime, Tag.ISOSpeedRatings, Tag.FNumber))),
        # A receiver without a fix writes zeros.
        *((longitude, latitude) if longitude and latitude else (None, None)),
    )


def _scale_from_altitude(image: Image.Image) -> float | None:
    """For a DJI photo that looks straight down, and has not been cropped or digitally zoomed."""
    xmp, tags = image.info.get("xmp") or b"", image.getexif().get_ifd(ExifTags.IFD.Exif)
    try:
        metres, pitch = (
            float(re.findall(name + rb"""(?:=["']|>)([-+.\d]+)""", xmp)[0])
            for name in (b"RelativeAltitude", b"GimbalPitchDegree")
        )
        focal_mm, zoom = float(tags[Tag.FocalLengthIn35mmFilm]), float(tags.get(Tag.DigitalZoomRatio, 1))
        as_taken = image.size == (tags[Tag.ExifImageWidth], tags[Tag.ExifImageHeight])
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return None
    if not as_taken or zoom > 1 or min(metres, focal_mm) < 1 or abs(pitch + 90) > MOST_TILT_DEGREES:
        return None
    # A 16:9 photo is the full width of a sensor that is most often 4:3.
    long, short = max(image.size), min(image.size)
    diagonal_px = math.hypot(long, short if long < 1.6 * short else 0.75 * long)
    return 1000 * metres * FULL_FRAME_DIAGONAL_MM / (focal_mm * diagonal_px)


def _degrees(parts: Any, hemisphere: Any) -> float | None:
    try:
        degrees = sum(float(part) / 60**index for index, part in enumerate(parts))
    except (TypeError, ValueError, ArithmeticError):
        return None
    sign = -1 if str(hemisphere).strip("\0 ").upper() in ("S", "W") else 1
    return sign * degrees if math.isfinite(degrees) else None


def _clock_time(value: Any) -> str | None:
    numbers = [int(number) for number in re.findall(r"\d+", str(value))[:6]]
    try:
        moment = datetime(*numbers)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    # An unset clock reads as 1970, or 1969 west of Greenwich.
    return moment.isoformat() if 1970 < moment.year < 2200 else None


def _exposure(seconds: Any, iso: Any, f_number: Any) -> float | None:
    try:
        exposure = float(seconds) * float(iso[0] if isinstance(iso, tuple) else iso) / float(f_number) ** 2
    except (TypeError, ValueError, IndexError, ArithmeticError):
        return None
    return exposure if math.isfinite(exposure) and exposure > 0 else None
