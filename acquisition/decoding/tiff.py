"""TIFF and BigTIFF, through tifffile. It gives the samples as they are stored; the tags say what they mean."""

import logging
from pathlib import Path

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile, TiffPage

from acquisition.decoding.values import Purpose, Unusable, eight_bits

_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
# By the Orientation tag: whether rows and columns change places, and then the step along each.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}

logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def read_tiff(path: Path, purpose: Purpose) -> np.ndarray:
    with TiffFile(path) as file:
        page = _only_picture(file, purpose)
        pixels = _colours(page, _samples(page), purpose)
        swapped, down, across = _TURNS.get(page.tags.valueof("Orientation"), (0, 1, 1))
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if swapped else pixels)[::down, ::across])


def _only_picture(file: TiffFile, purpose: Purpose) -> TiffPage:
    """Thumbnails and masks do not count."""
    pages = (page.aspage() for page in file.pages)
    pictures = (page for page in pages if not (page.is_reduced or page.is_mask))
    first = next(pictures, None) or file.pages.first
    if next(pictures, None) or first.imagedepth > 1:
        raise Unusable("has several pages, which may be colours or different parts; save each part as one RGB page")
    purpose.check_size(first.imagewidth, first.imagelength)
    if max(np.add(first.dataoffsets, first.databytecounts)) > file.filehandle.size:
        raise EOFError
    return first


def _samples(page: TiffPage) -> np.ndarray:
    """(height, width, samples)."""
    if page.dtype is None or page.dtype.kind not in "ub" or page.dtype.itemsize > 2:
        raise Unusable("holds signed, 32-bit or floating-point values; save it with 8 or 16 bits")
    if page.photometric not in _CHANNELS or page.samplesperpixel > _CHANNELS[PHOTOMETRIC(page.photometric)] + 1:
        raise Unusable("does not say that its channels are grey or RGB; save it as one of those")
    values = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # separate samples, height, width, contiguous samples
    values = values[..., 0].transpose(1, 2, 0) if page.planarconfig == PLANARCONFIG.SEPARATE else values[0]
    return values.astype(np.uint8) if values.dtype == bool else values


def _colours(page: TiffPage, samples: np.ndarray, purpose: Purpose) -> np.ndarray:
    kind, full = PHOTOMETRIC(page.photometric), 2**page.bitspersample - 1
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return eight_bits(page.colormap.T, 255 if page.colormap.max() < 256 else 65535)[samples[..., 0]]
    pixels = eight_bits(samples[..., : _CHANNELS[kind]], full)
    if page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,):  # the colours have been multiplied by it
        pixels = (pixels * (full / samples[..., -1:].clip(1)) + 0.5).clip(0, 255).astype(np.uint8)
    if kind == PHOTOMETRIC.SEPARATED:
        return pixels if purpose.keeps_inks else _as_rgb(pixels, "CMYK")
    if kind == PHOTOMETRIC.YCBCR and page.compression not in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        return _as_rgb(pixels, "YCbCr")
    if kind == PHOTOMETRIC.MINISWHITE:
        return 255 - pixels[..., 0]
    return pixels[..., 0] if kind == PHOTOMETRIC.MINISBLACK else pixels


def _as_rgb(pixels: np.ndarray, mode: str) -> np.ndarray:
    return np.asarray(Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes()).convert("RGB"))
