"""What all readers share: the limit on size, and bringing values to 8 bits."""

from dataclasses import dataclass

import numpy as np

MAX_PIXELS = 250_000_000


class Unusable(Exception):
    """An image file cannot be used.

    The cause and the cure, without the file's name.
    """


@dataclass(frozen=True, slots=True)
class Purpose:
    """What a picture is read as."""

    most_pixels: int
    keeps_inks: bool  # CMYK stays as it is

    def check_size(self, width: int, height: int) -> None:
        if width * height > self.most_pixels:
            raise Unusable(f"{width} × {height} is over the limit of {self.most_pixels // 10**6} megapixels")


SCAN, DESIGN = Purpose(MAX_PIXELS, keeps_inks=False), Purpose(4 * MAX_PIXELS, keeps_inks=True)


def eight_bits(values: np.ndarray, full: int) -> np.ndarray:
    """`full` is the highest value that the file's format can hold.

    Cameras save 8 to 14 bits in 16 without saying so, and that cannot be told from a dark part.
    """
    if full == 255:
        return values.astype(np.uint8, copy=False)
    if full == 65535 and 0 < (highest := int(values.max())) < 2**14 and not _scaled_from_eight(values):
        bits = next(bits for bits in (8, 10, 12, 14) if highest < 2**bits)
        cure = "scale them to 16 bits, or save with 8"
        raise Unusable(f"is 16-bit with no value above {2**bits - 1}, so it may hold {bits}-bit values; {cure}")
    levels = np.arange(2**16) * 256 // (full + 1) if full > 255 else np.arange(256) * 255 // full
    return levels.clip(0, 255).astype(np.uint8)[values]


def _scaled_from_eight(values: np.ndarray) -> bool:
    return not (values % 256).any() or not (values % 257).any()
