"""One part, cut out of its scan."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from config.recipe import Encoding
from kernels.block_means import block_means
from kernels.rim import edges_of, without_rim
from service.inspection.part.holes import Holes
from service.inspection.part.outline import UNIT_SQUARE, Outline
from service.inspection.part.printed import LEAST_KNOWN, BlockMeans, Printed
from service.verdict import Box

UPRIGHT_PX = 128
EDGE_PX = 3  # within which a face is blurred into the ground
INSET = 0.015  # of each side of a part on a belt, that its upright picture leaves out


@dataclass(frozen=True)
class Part:
    """One tile or slate, cut out of its scan, with all that finding it has shown.

    A part that fills the frame has only its pixels.
    """

    pixels: np.ndarray  # the box round the part, with its nail holes filled
    origin: tuple[int, int] = (0, 0)  # x and y of that box in the scan
    inside: np.ndarray | None = None  # uint8, nonzero on the part
    outline: Outline | None = None
    holes: Holes | None = None
    bevel_px: int = 0
    printed: Printed | None = None  # if its recipe has a design
    encoding: Encoding = "srgb"  # of `pixels`, which need not be that of the scan

    def with_print(self, printed: Printed) -> Part:
        """The same part with a design laid over it. What was worked out from its pixels alone is kept."""
        part = replace(self, printed=printed)
        vars(part).update({name: vars(self)[name] for name in ("grey", "flat_face", "_edges") if name in vars(self)})
        return part

    @cached_property
    def flat_face(self) -> np.ndarray:
        """255 where it shows its print as that was printed: not at its edge, nor on a bevel."""
        return self.mask(EDGE_PX + self.bevel_px)

    @cached_property
    def blocks(self) -> BlockMeans:
        """It must have a print."""
        assert self.printed is not None
        return self.printed.blocks(self.pixels, self.origin, self.flat_face)

    @cached_property
    def tones(self) -> np.ndarray:
        """Its own shade against its print, which it must have; see `Printed.tones`."""
        assert self.printed is not None
        return self.printed.tones(self.pixels, self.origin, self.flat_face)

    @cached_property
    def levelled(self) -> Part:
        """With its print taken away, and without what the design does not hold, unless that is nearly all of it."""
        assert self.printed is not None
        inside = self.inside
        if 0 < self.printed.unknown < 1 - LEAST_KNOWN:
            inside = cv2.bitwise_and(self.mask(0), cv2.dilate(cv2.inRange(self.printed.trust, 1, 255), np.ones((5, 5))))
        pixels = self.printed.taken_from(self.pixels, self.origin, self.tones)
        return replace(self, pixels=pixels, inside=inside, printed=None)

    @cached_property
    def grey(self) -> np.ndarray:
        return self.pixels if self.pixels.ndim == 2 else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    @cached_property
    def upright(self) -> np.ndarray:
        """The face as a small square. Every pixel within it counts towards it."""
        side, size = UPRIGHT_PX, np.array(self.pixels.shape[1::-1])
        step = np.maximum(size // side, 1)
        small = block_means(self.pixels, *step.tolist())
        if self.outline is None:
            return cv2.resize(small, (side, side))
        if self.outline.shape:  # its frame holds ground, which takes the face's own colour
            on_face = block_means(self.mask(self.bevel_px + int(INSET * size.min())), *step.tolist()) == 255
            small[~on_face] = np.rint(small[on_face].mean(0))
        inset = np.maximum(INSET, self.bevel_px * self.outline.scale / self.outline.size) + 1.5 * step / size
        corners = (self.outline.from_shares(inset + UNIT_SQUARE * (1 - 2 * inset)) - self.origin + 0.5) / step - 0.5
        warp = cv2.getPerspectiveTransform(corners.astype(np.float32), (UNIT_SQUARE * (side - 1)).astype(np.float32))
        return cv2.warpPerspective(small, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)

    @property
    def in_colour(self) -> bool:
        return has_colour(self.pixels)

    def shares_of(self, points_px: np.ndarray) -> np.ndarray:
        """Points of the scan as shares of the part's width and length."""
        return self.outline.to_shares(points_px) if self.outline else points_px / np.array(self.pixels.shape[1::-1])

    def box_of(self, shares: np.ndarray) -> Box:
        """The box in the scan round a rectangle of the part, given by two opposite corners as shares of its sides."""
        corners = np.array([(x, y) for x in shares[:, 0] for y in shares[:, 1]])
        last = np.array(self.pixels.shape[1::-1]) - 1
        return box_round(self.outline.from_shares(corners) if self.outline else corners * last)

    def without(self, boxes: list[Box]) -> Part:
        """As if these boxes of the scan, and a little round them, were holes."""
        inside = np.full(self.pixels.shape[:2], 255, np.uint8) if self.inside is None else self.inside.copy()
        for x, y, width, height in boxes:
            reach = 4 + min(width, height) // 4
            left, top = x - self.origin[0] - reach, y - self.origin[1] - reach
            cv2.rectangle(inside, (left, top, width + 2 * reach, height + 2 * reach), [0], cv2.FILLED)
        return replace(self, inside=inside)

    def mask(self, rim_px: int) -> np.ndarray:
        """Nonzero for the pixels more than `rim_px` from the belt."""
        if self.inside is None:
            return np.full(self.pixels.shape[:2], 255, np.uint8)
        return without_rim(self.inside, self._edges, rim_px)

    @cached_property
    def _edges(self) -> np.ndarray:
        return edges_of(self.inside) if self.inside is not None else np.empty((0, 3), np.int32)


def box_round(points_px: np.ndarray) -> Box:
    x, y, width, height = cv2.boundingRect(np.maximum(points_px, 0).astype(np.float32))
    return x, y, width, height


def has_colour(pixels: np.ndarray) -> bool:
    """A grey picture that was saved as RGB has none."""
    sample = pixels[::3, ::3]
    return pixels.ndim == 3 and bool((sample != sample[..., :1]).any())
