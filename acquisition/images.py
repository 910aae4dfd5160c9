"""The one image reader. A scan is uint8: (height, width) if grey, (height, width, 3) in RGB order if colour."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from config.errors import InputError

MAX_PIXELS = 250_000_000
SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp"}
_NO_IMAGE = "holds no PNG, JPEG, TIFF or BMP image (folders inside it are not searched)"
_FORMATS = "PNG", "JPEG", "TIFF", "BMP"

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS stands in its place
warnings.filterwarnings("ignore", module="PIL")


def images_in(folder: Path) -> list[Path]:
    """The images directly in a folder, in name order, without hidden files."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}") from None
    return [e for e in entries if e.suffix.lower() in SUFFIXES and not e.name.startswith(".") and not e.is_dir()]


def list_images(folder: Path) -> list[Path]:
    """As `images_in`, where a folder with none is a mistake."""
    if images := images_in(folder):
        return images
    raise InputError(f"{folder}: {_NO_IMAGE}")


def expand(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and each folder's images in its place. A folder with none stays, for the reader to refuse."""
    return [image for path in paths for image in (path.is_dir() and images_in(path)) or [path]]


def read_image(path: Path) -> np.ndarray:
    if path.is_dir():
        raise InputError(f"{path}: {_NO_IMAGE}")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                limit = f"the limit of {MAX_PIXELS // 10**6} megapixels"
                raise InputError(f"{path}: {image.width} × {image.height} is over {limit}")
            if image.mode in ("I", "F"):
                raise InputError(f"{path}: holds signed or 32-bit values; save it with 8 or 16 bits")
            deep = ";16" in str(image.tile[0].args) and image.format != "BMP"
            ImageOps.exif_transpose(image, in_place=True)
            pixels = _eight_bits(image)
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it is cut off, or is no PNG, JPEG, TIFF or BMP image"
        raise InputError(f"{path}: cannot be read: {cause}") from None
    if deep and 0 < pixels.max() < 16:
        raise InputError(f"{path}: is 16-bit with no value above 4095; scale 10- or 12-bit values to 16 bits")
    return pixels


def _eight_bits(image: Image.Image) -> np.ndarray:
    """Pillow keeps the high byte of 16-bit colour by itself, but would clip 16-bit grey."""
    if image.mode.startswith("I;16"):
        return (np.asarray(image) >> 8).astype(np.uint8)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def encode(pixels: np.ndarray, suffix: str, *options: int) -> bytes:
    bgr = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, bgr, options)[1].tobytes()


def shrunk(pixels: np.ndarray, longest_px: int) -> np.ndarray:
    """By halves at first, for which OpenCV has a fast path."""
    while max(pixels.shape[:2]) >= 2 * longest_px and min(pixels.shape[:2]) >= 2:
        height, width = len(pixels) // 2, pixels.shape[1] // 2
        pixels = cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    scale = min(longest_px / max(pixels.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def thumbnail(pixels: np.ndarray, longest_px: int = 256) -> bytes:
    return encode(shrunk(pixels, longest_px), ".jpg", cv2.IMWRITE_JPEG_QUALITY, 85)


def write_image(path: Path, pixels: np.ndarray) -> None:
    content = encode(pixels, path.suffix)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
