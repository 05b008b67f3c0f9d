"""Decode a photo to upright 8-bit sRGB, no larger than the job needs."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import rawpy
import simplejpeg
from PIL import ExifTags, Image, ImageCms

from tlt_pipeline.errors import PhotoError
from tlt_pipeline.imaging.colour_spaces import linear_to_srgb
from tlt_pipeline.imaging.formats import is_raw
from tlt_pipeline.imaging.geometry import fit_within, resize
from tlt_pipeline.imaging.types import Pixels, Size

MAX_MEGAPIXELS = 250
Image.MAX_IMAGE_PIXELS = None  # `opened` applies the limit above, with a message of its own.
# Pillow skips an EXIF tag that is damaged, and warns without naming the file.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# libjpeg's words for lost picture data. Its other warnings are quirks of sound cameras.
_JPEG_DAMAGE = ("premature end", "bad huffman", "instead of rst")
_DECODER_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    SyntaxError,
    EOFError,
    rawpy.LibRawError,
    ImageCms.PyCMSError,
)
_ADOBE_GAMMA = 563 / 256
_ADOBE_TO_SRGB = np.array([[1.39835, -0.39835, 0], [0, 1, 0], [0, -0.04293, 1.04293]])


def decode(file: Path, long_side_px: int | None = None) -> Pixels:
    """The photo, scaled down to `long_side_px` if it is larger. Raises PhotoError."""
    with opened(file) as source:
        size = upright_size(source)
        target = fit_within(size, long_side_px or max(size))
        reduction = reduction_for(size, target)
        if isinstance(source, Image.Image):
            return resize(_decode_picture(file, source, reduction), target)
        return resize(_develop(source, reduction), target)


def reduction_for(size: Size, target: Size) -> int:
    return next(factor for factor in (8, 4, 2, 1) if max(size) / factor >= max(target))


def is_plain_jpeg(file: Path) -> bool:
    """Whether its pixels are upright sRGB as they are stored."""
    with opened(file) as image:
        if not isinstance(image, Image.Image) or image.format not in ("JPEG", "MPO") or image.mode != "RGB":
            return False
        profile = image.info.get("icc_profile")
        is_srgb = _is_srgb(profile) if profile else not _marked_adobe_rgb(image)
        return is_srgb and _pending_orientation(image) not in _TO_UPRIGHT


@contextmanager
def opened(file: Path) -> Iterator[Image.Image | rawpy.RawPy]:
    """The file with its header read. Whatever a decoder raises inside becomes a PhotoError."""
    try:
        with rawpy.RawPy() if is_raw(file) else Image.open(file) as source:
            if isinstance(source, rawpy.RawPy):
                source.open_file(str(file))
            # Not the upright size: Pillow decodes a PNG to find its orientation.
            width, height = source.size if isinstance(source, Image.Image) else upright_size(source)
            if width * height > MAX_MEGAPIXELS * 1e6:
                raise PhotoError(file, f"it is larger than the limit of {MAX_MEGAPIXELS} MP; reduce it")
            yield source
    except _DECODER_ERRORS as error:
        if isinstance(error, OSError) and error.errno:
            raise PhotoError(file, f"it cannot be opened ({error.strerror})", lasting=False) from error
        raise PhotoError(file, "it is damaged, cut short or not a photo; copy it again") from error


def upright_size(source: Image.Image | rawpy.RawPy) -> Size:
    if isinstance(source, Image.Image):
        (width, height), turned = source.size, _pending_orientation(source) in (5, 6, 7, 8)
    else:
        width, height, turned = source.sizes.width, source.sizes.height, bool(source.sizes.flip & 4)
    return (height, width) if turned else (width, height)


def exif_orientation(file: Path) -> int:
    with opened(file) as source:
        return source.getexif().get(ExifTags.Base.Orientation, 1) if isinstance(source, Image.Image) else 1


def encode_jpeg(pixels: Pixels, quality: int) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, colorsubsampling="444")


def decode_jpeg(data: bytes) -> Pixels:
    return simplejpeg.decode_jpeg(data)


def _pending_orientation(image: Image.Image) -> int:
    # Pillow turns a TIFF itself.
    return 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)


def _decode_picture(file: Path, image: Image.Image, reduction: int) -> Pixels:
    turn = _TO_UPRIGHT.get(_pending_orientation(image))
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    if image.format in ("JPEG", "MPO") and image.mode != "CMYK":
        pixels = _decode_scaled_jpeg(file.read_bytes(), image.size, reduction)
    elif image.mode == "F":
        raise PhotoError(file, "its pixels are floating-point numbers; export it with 8 or 16 bits")
    elif image.mode.startswith("I"):
        pixels = np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
    else:
        pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))[..., :3]
    if profile:
        pixels = _to_srgb(pixels, profile)
    elif _marked_adobe_rgb(image):
        pixels = _adobe_rgb_to_srgb(pixels)
    return np.ascontiguousarray(pixels if turn is None else Image.fromarray(pixels).transpose(turn))


def _decode_scaled_jpeg(data: bytes, size: Size, reduction: int) -> Pixels:
    """libjpeg scales by 1/2, 1/4 or 1/8 as it decodes, which skips most of the work."""
    width, height = (-(-side // reduction) for side in size)
    try:
        return simplejpeg.decode_jpeg(data, min_width=width, min_height=height)
    except ValueError as warning:
        if any(words in str(warning).lower() for words in _JPEG_DAMAGE):
            raise
        return simplejpeg.decode_jpeg(data, min_width=width, min_height=height, strict=False)


def _is_srgb(profile: bytes) -> bool:
    return ImageCms.getProfileDescription(ImageCms.ImageCmsProfile(io.BytesIO(profile))).startswith("sRGB")


def _to_srgb(pixels: Pixels, profile_bytes: bytes) -> Pixels:
    if _is_srgb(profile_bytes):
        return pixels
    profile = ImageCms.ImageCmsProfile(io.BytesIO(profile_bytes))
    return np.asarray(
        ImageCms.profileToProfile(Image.fromarray(pixels), profile, ImageCms.createProfile("sRGB"))
    )


def _marked_adobe_rgb(image: Image.Image) -> bool:
    """Cameras embed no profile: they mark Adobe RGB in the EXIF, as the DCF standard has it."""
    exif = image.getexif()
    if ExifTags.IFD.Interop not in exif.get_ifd(ExifTags.IFD.Exif):
        return False
    return exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"


def _adobe_rgb_to_srgb(pixels: Pixels) -> Pixels:
    # In 16-bit linear light, where OpenCV clips what lies outside sRGB.
    top = 2**16 - 1
    to_linear = ((np.arange(256) / 255) ** _ADOBE_GAMMA * top).round().astype(np.uint16)
    to_srgb = (linear_to_srgb(np.arange(top + 1) / top) * 255).round().astype(np.uint8)
    return to_srgb[np.asarray(cv2.transform(to_linear[pixels], _ADOBE_TO_SRGB), np.uint16)]


def _develop(raw: rawpy.RawPy, reduction: int) -> Pixels:
    """Nothing adapts to the scene, so a card and its plots are developed alike: in daylight balance."""
    pixels = raw.postprocess(
        half_size=reduction > 1,
        use_camera_wb=False,
        no_auto_bright=True,
        adjust_maximum_thr=0,
        gamma=(2.4, 12.92),
    )
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
