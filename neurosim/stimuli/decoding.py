"""Decoding an image file at its full depth, the right way up.

Pillow keeps only 8 bits of a colour, and misreads or refuses many deeper TIFFs, so those and all
PNGs have decoders of their own.
"""

from __future__ import annotations

import logging
import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from neurosim.arrays import Array
from neurosim.errors import InputError

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

MAX_PIXELS = 64_000_000

_FORMATS = ["BMP", "GIF", "JPEG", "PPM", "TIFF", "WEBP", "PNG"]
_PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# The chunks that may hold a PNG's rotation or further frames.
_PNG_EXTRAS = re.compile(rb"eXIf|acTL|Xt(exif|Raw profile|XML:)")
_ORIENTATION = 0x0112

# These log faults that are reported here in a sentence, and odd metadata that does not matter.
for _library in ("imagecodecs", "PIL", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Decoded:
    samples: Array
    """(rows, columns, channels): grey, or red, green and blue; then alpha, if there is any."""
    white: int | None
    """The value of white and of full alpha. Floats have none that is fixed."""


def _upright(samples: Array, white: int | None, orientation: object) -> Decoded:
    samples = np.atleast_3d(samples)
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return Decoded(samples[::down, ::across], white)


def _check_size(pixels: int) -> None:
    if not pixels:
        raise InputError("it has no pixels")
    if pixels > MAX_PIXELS:
        raise InputError(f"it has more than the limit of {MAX_PIXELS:,} pixels")


def _check_single(several: bool) -> None:
    if several:
        raise InputError("it holds several pictures; save each as a file of its own")


def _opened(file: BinaryIO) -> ImageFile:
    """Read the header. Given a path instead, Pillow scrambles a TIFF that is turned."""
    from PIL import Image, UnidentifiedImageError

    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        raise InputError("it is not a whole PNG, JPEG, PGM, TIFF, BMP, GIF or WebP") from None
    except Image.DecompressionBombError:
        _check_size(MAX_PIXELS + 1)
        raise
    _check_size(image.width * image.height)
    # A camera's JPEG may carry previews as further frames.
    _check_single(image.format != "MPO" and getattr(image, "is_animated", False))
    return image


def _png(file: BinaryIO, header: bytes) -> Decoded:
    from imagecodecs import png_decode

    width, height = struct.unpack(">II", header[16:24])
    _check_size(width * height)
    content, orientation = file.read(), None
    if _PNG_EXTRAS.search(content):
        orientation = _opened(file).getexif().get(_ORIENTATION)
    samples = png_decode(content)
    return _upright(samples, 256**samples.itemsize - 1, orientation)


def _deep_tiff(page: Any) -> Decoded:
    if page.photometric.name not in ("MINISBLACK", "MINISWHITE", "RGB"):
        raise InputError(f"it is {page.photometric.name} of more than 8 bits; save it as RGB")
    colours = 3 if page.photometric.name == "RGB" else 1
    if page.samplesperpixel > colours + 1:
        raise InputError(f"it has {page.samplesperpixel} channels; save them as an .npy file")
    samples = page.asarray(maxworkers=1)
    samples = np.moveaxis(samples, 0, 2) if page.axes[0] == "S" else np.atleast_3d(samples)
    # Any other extra channel is no alpha, or has been multiplied in.
    samples = samples[..., : colours + (page.extrasamples == (2,))]
    white = None if samples.dtype.kind == "f" else 2 ** min(page.bitspersample, 16) - 1
    if white and (samples.dtype.kind == "c" or samples.min() < 0 or samples.max() > white):
        raise InputError(f"it has values outside 0 to {white}; an .npy file keeps any values")
    if page.photometric.name == "MINISWHITE" and white:
        samples = np.dstack([white - samples[..., 0].astype(int), samples[..., 1:]])
    return _upright(samples, white, page.tags.valueof(_ORIENTATION))


def _tiff(file: BinaryIO) -> Decoded:
    from tifffile import TiffFile

    with TiffFile(file) as tiff:
        if not tiff.pages:
            raise InputError("it is truncated")
        page = tiff.pages.first
        _check_size(page.imagewidth * page.imagelength)
        _check_size(page.tilewidth * page.tilelength or 1)
        _check_single(page.imagedepth > 1 or len(tiff.pages) > 1)
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise InputError("it is truncated")
        return _deep_tiff(page) if page.bitspersample > 8 else _by_pillow(file)


def _deep_netpbm(file: BinaryIO, image: ImageFile, white: int) -> Decoded:
    decoder, _, start, _ = image.tile[0]
    shape = image.height, image.width, len(image.getbands())
    file.seek(start)
    if decoder == "ppm":
        samples = np.frombuffer(file.read(2 * math.prod(shape)), ">u2")
    else:
        samples = np.array(re.sub(rb"#.*", b"", file.read()).split(), np.uint16)
    if samples.size != math.prod(shape):
        raise InputError("it is truncated")
    return _upright(samples.reshape(shape), white, None)


def _by_pillow(file: BinaryIO) -> Decoded:
    image = _opened(file)
    match image.tile:
        case [("ppm" | "ppm_plain", _, _, (_, int(white)))] if white > 255:
            return _deep_netpbm(file, image, white)
    # First, since a TIFF turns itself as it loads.
    image.load()
    orientation = image.getexif().get(_ORIENTATION)
    if image.mode in ("I", "F"):
        return _upright(np.asarray(image), 65535 if image.mode == "I" else None, orientation)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return _upright(np.asarray(image.convert(mode)), 255, orientation)


def decode(path: Path) -> Decoded:
    """Decode a file by its content, whatever its name."""
    try:
        with path.open("rb") as file:
            header = file.read(24)
            file.seek(0)
            if header.startswith(_PNG) and len(header) == 24:
                return _png(file, header)
            return _tiff(file) if header.startswith(_TIFF) else _by_pillow(file)
    except MemoryError:
        raise
    except InputError as error:
        reason = error.message
    except Exception as error:  # A damaged file brings out errors of every type in the decoders.
        reason = getattr(error, "strerror", None) or f"it is truncated or damaged ({error})"
    raise InputError(f"cannot read the image {path}: {reason}.")
