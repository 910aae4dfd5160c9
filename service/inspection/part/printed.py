"""A design as it lies on one part."""

from dataclasses import dataclass

import cv2
import numpy as np

from kernels.block_means import block_means
from kernels.levelling import level
from service.inspection.part.light import Light
from service.verdict import CheckResult

TRUSTED = 24  # the least trust of a pixel that the design really holds. Those that it only guesses at have less
GUESSED_PX = 10  # past what is known, a design is carried on, since the print slips on the tile
LEAST_KNOWN = 0.04  # of a part, for its print to be taken away
_FIT_CONTRAST = 4.0  # grey levels: where a print has less, a tile's contrast is taken to be as expected
_SAMPLES = 2000
_BAND_PIXELS = 2**17


@dataclass(frozen=True, slots=True)
class BlockMeans:
    """The means of small blocks, as float32 RGB in even light."""

    seen: np.ndarray
    expected: np.ndarray
    known: np.ndarray  # bool: on the face, and in the design
    step_px: int


@dataclass(frozen=True, slots=True)
class Printed:
    """What one part should look like, pixel for pixel, and how much of that is known."""

    expected: np.ndarray  # uint8 RGBA of the size of the part's pixels, in which the fourth value is the trust
    trust: np.ndarray  # 255 where good tiles follow the print closely, less along its edges, 0 where it is unknown
    light: Light
    sheet: int = -1  # of the design; -1 if the part was not found in it
    turns: int = 0  # quarter turns that bring the part onto its sheet
    unknown: float = 1.0  # the share of the face
    most_unknown: float = 1.0  # that passes
    is_sharp: bool = True  # if not, it has only the print's broad shades, and says which face this is

    @classmethod
    def nothing(cls, shape: tuple[int, ...], light: Light, most_unknown: float) -> Printed:
        """For a part that was not found in the design."""
        return cls(np.zeros((*shape, 4), np.uint8), np.zeros(shape, np.uint8), light, most_unknown=most_unknown)

    @property
    def is_foreign(self) -> bool:
        return self.unknown > self.most_unknown

    def runs_out(self, face: np.ndarray) -> bool:
        """Whether the face lies so far past what is known that other tiles will lie past what is guessed, too."""
        guessed = cv2.bitwise_and(cv2.inRange(self.trust, 0, TRUSTED - 1), face)
        return bool(cv2.erode(guessed, np.ones((GUESSED_PX * 2 // 3 + 1,) * 2, np.uint8)).any())

    def refusal(self) -> CheckResult:
        """For a part with more that is unknown than the recipe can judge."""
        words = f"{max(self.unknown, 0.01):.0%} of its print is not in the design"
        return CheckResult.of(
            [],
            max(self.unknown / max(self.most_unknown, 0.1), 1.01),
            measures={"unknown_share": round(self.unknown, 4)},
            words=words if self.sheet >= 0 else "its print is none of the taught faces, nor a cut from the design",
        )

    def blocks(self, pixels: np.ndarray, origin: tuple[int, int], face: np.ndarray) -> BlockMeans:
        """`face` is 255 for the pixels that count."""
        step = max(self.light.cell_px // 2, 2)
        seen, expected = (block_means(each, step, step) for each in (pixels, self.expected))
        seen = self.light.taken_from(seen if seen.ndim == 3 else cv2.cvtColor(seen, cv2.COLOR_GRAY2RGB), origin, step)
        known = block_means(cv2.bitwise_and(face, cv2.inRange(self.trust, TRUSTED, 255)), step, step) == 255
        expected = cv2.cvtColor(expected, cv2.COLOR_RGBA2RGB).astype(np.float32)
        return BlockMeans(seen, expected, known, step)

    def tones(self, pixels: np.ndarray, origin: tuple[int, int], face: np.ndarray) -> np.ndarray:
        """(3, 2): for each channel, the gain and the offset that bring what is expected nearest to this tile."""
        step = max(round(np.sqrt(face.size / _SAMPLES)), 1)
        y, x = (step * each for each in np.nonzero(face[::step, ::step] & (self.trust[::step, ::step] >= TRUSTED)))
        if not len(y):
            return np.array([[1.0, 0]] * 3)
        gain, offset = self.light.at(np.column_stack([x, y]) + origin)
        seen = (np.atleast_3d(pixels)[y, x].T.copy() - offset) / gain
        return _fitted(seen * np.ones((3, 1), np.float32), self.expected[y, x, :3].T.astype(np.float32, order="C"))

    def taken_from(self, pixels: np.ndarray, origin: tuple[int, int], tones: np.ndarray) -> np.ndarray:
        """The pixels without their print: an even grey, but for noise and faults. The tile's own shade goes too."""
        (height, width), rows = pixels.shape[:2], self.light.cell_px
        size, first_row = (width, (height - 1) // rows + 2), origin[1] - (rows - 1) // 2
        light = np.stack(self.light.over((origin[0], first_row), size, (1, rows)), axis=1)
        there, back = (cv2.COLOR_GRAY2RGBA, cv2.COLOR_RGBA2GRAY)
        if pixels.ndim == 3:
            there, back = cv2.COLOR_RGB2RGBA, cv2.COLOR_RGBA2RGB
        out, step = np.empty(pixels.shape, np.uint8), max(_BAND_PIXELS // width // rows, 1) * rows
        for top in range(0, height, step):  # in bands that stay in cache
            seen = cv2.cvtColor(pixels[top : top + step], there)
            lit = light[top // rows : (top + len(seen) - 1) // rows + 2]
            cv2.cvtColor(level(seen, self.expected[top : top + step], lit, rows, tones), back, out[top : top + step])
        return out


def _fitted(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    weights = np.ones_like(seen)
    for _ in range(2):  # the second time, without what a stain has moved
        weights /= weights.sum(1, keepdims=True)
        own, usual = ((each * weights).sum(1, keepdims=True) for each in (seen, expected))
        contrast, prior = expected - usual, _FIT_CONTRAST**2 * own / np.maximum(usual, 1)
        together = (weights * contrast * (seen - own)).sum(1, keepdims=True) + prior
        gain = together / ((weights * contrast**2).sum(1, keepdims=True) + _FIT_CONTRAST**2)
        misses = np.abs(seen - own - gain * contrast)
        weights = (misses <= 3 * misses.mean(1, keepdims=True) + 1e-3).astype(np.float32)
    return np.hstack([gain, own - gain * usual])
