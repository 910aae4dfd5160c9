"""PNG, JPEG, BMP, PGM and PPM, through Pillow."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from acquisition.decoding.values import Purpose, Unusable, eight_bits

Image.MAX_IMAGE_PIXELS = None  # check_size stands in its place
warnings.filterwarnings("ignore", module="PIL")


def read_picture(path: Path, purpose: Purpose) -> np.ndarray:
    """Raises PIL.UnidentifiedImageError for any other format."""
    with Image.open(path, formats=("PNG", "JPEG", "BMP", "PPM")) as file:
        purpose.check_size(*file.size)
        if file.mode == "F":
            raise Unusable("holds floating-point values; save it with 8 or 16 bits")
        if file.format == "PNG" and getattr(file, "is_animated", False):
            raise Unusable("has several frames, which may be different parts; save each part by itself")
        deep = _deep_values(path, file)
        image = file if deep is None else Image.fromarray(eight_bits(*deep))
        image.info = file.info
        ImageOps.exif_transpose(image, in_place=True)
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        mode = "CMYK" if image.mode == "CMYK" and purpose.keeps_inks else mode
        return np.asarray(image if image.mode == mode else image.convert(mode))


def _deep_values(path: Path, file: Any) -> tuple[np.ndarray, int] | None:
    """Grey or RGB values of over 8 bits, and the highest that they could be. Pillow drops the low bits of colour."""
    codec, _, offset, arguments = file.tile[0]
    if file.format == "PNG" and ";16" in arguments:
        from imagecodecs import png_decode

        values = png_decode(path.read_bytes())
        return (values if values.ndim == 2 else values[..., 0] if values.shape[2] == 2 else values[..., :3]), 65535
    if codec == "ppm":  # Pillow would take minutes over it
        full, shape = arguments[1], file.size[::-1] + ((3,) if file.mode == "RGB" else ())
        return np.fromfile(path, ">u2" if full > 255 else "u1", np.prod(shape), offset=offset).reshape(shape), full
    return (np.asarray(file), 65535) if file.mode == "I" else None
