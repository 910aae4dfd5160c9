"""From a driver's buffer to rows, by the GenICam pixel format naming convention."""

import re
from dataclasses import dataclass

import numpy as np

from config.errors import InputError

_COLOUR = {"RGB8": slice(3), "RGB8Packed": slice(3), "RGBa8": slice(3), "BGR8": slice(2, None, -1)}
_COLOUR["BGR8Packed"] = _COLOUR["BGR8"]
_ONE_VALUE = re.compile(r"(?:Mono|Bayer(RG|GR|GB|BG))(8|16|(?:10|12)(?:p|Packed)?)")
_SUPPORTED = "Mono or Bayer in 8, 10, 12 or 16 bits (also p and Packed), RGB8, BGR8 or RGBa8"
# By packing: the pixels in a group, and its bytes.
_GROUPS = {
    "8": (1, 1),
    "10": (1, 2),
    "12": (1, 2),
    "16": (1, 2),
    "10p": (4, 5),
    "12p": (2, 3),
    "10Packed": (2, 3),
    "12Packed": (2, 3),
}


@dataclass(frozen=True, slots=True)
class RowFormat:
    """How the pixels of a row are packed into the driver's buffer."""

    name: str
    width: int
    packing: str
    bayer: str | None  # the colours of the first two pixels

    @classmethod
    def named(cls, name: str, width: int) -> RowFormat:
        match = _ONE_VALUE.fullmatch(name)
        if not match and name not in _COLOUR:
            raise InputError(f"source.nodes: PixelFormat {name} is not supported; use {_SUPPORTED}")
        found = cls(name, width, match[2] if match else "8", match[1] if match else None)
        if width % (group := _GROUPS[found.packing][0]):
            raise InputError(f"source.nodes: Width must be a multiple of {group} for PixelFormat {name}")
        return found

    @property
    def in_colour(self) -> bool:
        return self.name in _COLOUR or self.bayer is not None

    @property
    def row_bytes(self) -> int:
        pixels, size = _GROUPS[self.packing]
        return self.width // pixels * size * (4 if self.name == "RGBa8" else 3 if self.name in _COLOUR else 1)

    def lines(self, raw: memoryview, rows: int, padding: int) -> np.ndarray:
        """A view of the buffer's bytes, a row to a line."""
        return np.frombuffer(raw, np.uint8, rows * (self.row_bytes + padding)).reshape(rows, -1)[:, : self.row_bytes]

    def unpack(self, raw: memoryview, rows: int, padding: int) -> np.ndarray:
        """uint8, or uint16 over the full 16 bits; in RGB order. It may be a view of the buffer."""
        lines = self.lines(raw, rows, padding)
        if self.name in _COLOUR:
            return lines.reshape(rows, self.width, -1)[:, :, _COLOUR[self.name]]
        if self.packing == "8":
            return lines
        if self.packing.isdecimal():
            return np.ascontiguousarray(lines).view("<u2") << 16 - int(self.packing)
        b = list(lines.reshape(rows, -1, _GROUPS[self.packing][1]).astype(np.uint16).transpose(2, 0, 1))
        if self.packing.endswith("Packed"):  # GigE Vision: the high bits in the outer bytes, the low in the middle one
            low, shift = (0x0F, 4) if self.packing == "12Packed" else (0x03, 6)
            pixels = [b[0] << 8 | (b[1] & low) << shift, b[2] << 8 | (b[1] >> 4 & low) << shift]
        else:  # one stream of bits, the least significant first
            bits = int(self.packing[:2])
            starts = [divmod(i * bits, 8) for i in range(len(b) - 1)]
            pixels = [(b[byte] | b[byte + 1] << 8) >> bit << 16 - bits for byte, bit in starts]
        return np.stack(pixels, axis=2).reshape(rows, self.width)


def eight_bits(values: np.ndarray) -> np.ndarray:
    """Always a copy."""
    return values.copy() if values.dtype == np.uint8 else (values >> 8).astype(np.uint8)
