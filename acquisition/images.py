"""The one image reader. A scan is uint8: (height, width) if grey, (height, width, 3) in RGB order if colour."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import UnidentifiedImageError

from acquisition.decoding.pictures import read_picture
from acquisition.decoding.values import DESIGN, SCAN, Purpose, Unusable
from config.errors import InputError

SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".btf", ".bmp", ".pgm", ".ppm", ".pnm"}
_FORMATS = "PNG, JPEG, TIFF, BMP, PGM or PPM"
_NO_IMAGE = f"holds no {_FORMATS} image (folders inside it are not searched)"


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
    return _read(path, SCAN)


def read_design(path: Path) -> np.ndarray:
    """uint8 (height, width, channels): grey, RGB, or the amount of each of the four inks."""
    return np.atleast_3d(_read(path, DESIGN))


def _read(path: Path, purpose: Purpose) -> np.ndarray:
    if path.is_dir():
        raise InputError(f"{path}: {_NO_IMAGE}")
    try:
        try:
            return read_picture(path, purpose)
        except UnidentifiedImageError:
            from acquisition.decoding.tiff import read_tiff  # slow to import, and most plants never need it

            return read_tiff(path, purpose)
    except Unusable as cause:
        raise InputError(f"{path}: {cause}") from None
    except MemoryError:
        raise InputError(f"{path}: cannot be read: there is not enough memory") from None
    except Exception as error:  # the decoders share no error
        cause_words = getattr(error, "strerror", None) or f"it is cut off or damaged, or is no {_FORMATS} image"
        raise InputError(f"{path}: cannot be read: {cause_words}") from None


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
