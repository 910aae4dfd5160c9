"""The one image reader. A scan is uint8: (height, width) if grey, (height, width, 3) in RGB order if colour."""

import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from config.errors import InputError

MAX_PIXELS = 250_000_000
SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp"}
_FORMATS = "PNG", "JPEG", "TIFF", "BMP"

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS stands in its place
warnings.filterwarnings("ignore", module="PIL")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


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
    raise InputError(f"{folder}: holds no PNG, JPEG, TIFF or BMP image (folders inside it are not searched)")


def expand(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and each folder's images in its place."""
    return [image for path in paths for image in (list_images(path) if path.is_dir() else [path])]


def read_image(path: Path) -> np.ndarray:
    pixels = cv2.imdecode(_read_within_limit(path), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise InputError(f"{path}: is cut off or damaged; save or copy it again")
    if pixels.dtype == np.uint16:
        if 0 < pixels.max() < 4096:
            raise InputError(f"{path}: is 16-bit with no value above 4095; scale 10- or 12-bit values to 16 bits")
        pixels = cv2.convertScaleAbs(pixels, alpha=1 / 257)
    if pixels.dtype != np.uint8:
        raise InputError(f"{path}: holds {pixels.dtype} values; save it with 8 or 16 bits")
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def _read_within_limit(path: Path) -> np.ndarray:
    """The file's bytes, once its header has shown that it is an image of a size that may be decoded."""
    try:
        with path.open("rb") as file:
            source = file if file.seekable() else io.BytesIO(file.read())
            width, height = Image.open(source, formats=_FORMATS).size
            if width * height > MAX_PIXELS:
                raise InputError(f"{path}: {width} × {height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
            source.seek(0)
            return np.frombuffer(source.read(), np.uint8)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is cut off, or is no PNG, JPEG, TIFF or BMP image"
        raise InputError(f"{path}: cannot be read: {cause}") from None


def write_image(path: Path, pixels: np.ndarray) -> None:
    _, encoded = cv2.imencode(path.suffix, pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded.data)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
