"""From a driver's buffer to rows of a scan."""

from dataclasses import dataclass

import numpy as np

from config.errors import InputError

# By pixel format: the bytes in a pixel, and which of them are grey, or red, green and blue.
_FORMATS: dict[str, tuple[int, int | slice]] = {
    "Mono8": (1, 0),
    "RGB8": (3, slice(3)),
    "RGB8Packed": (3, slice(3)),
    "RGBa8": (4, slice(3)),
    "BGR8": (3, slice(None, None, -1)),
    "BGR8Packed": (3, slice(None, None, -1)),
}


@dataclass(frozen=True, slots=True)
class RowFormat:
    name: str
    width: int

    def __post_init__(self) -> None:
        if self.name not in _FORMATS:
            raise InputError(f"source.nodes: PixelFormat {self.name} is not supported; use {', '.join(_FORMATS)}")

    def pitch(self, padding: int) -> int:
        return self.width * _FORMATS[self.name][0] + padding

    def unpack(self, raw: memoryview, rows: int, padding: int) -> np.ndarray:
        """A copy, since the driver's buffer is wiped when it is queued again."""
        step, channels = _FORMATS[self.name]
        lines = np.frombuffer(raw, np.uint8, rows * self.pitch(padding)).reshape(rows, -1)
        return lines[:, : self.width * step].reshape(rows, self.width, step)[:, :, channels].copy()
