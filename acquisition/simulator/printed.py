"""Tiles that are printed from a design file: random cuts or fixed faces, fired, and scanned on a conveyor."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from acquisition.simulator.bodies import DAMAGE
from acquisition.simulator.printer import INK_FAULTS, Printer
from acquisition.simulator.scene import Placement, Random, expose, field
from acquisition.simulator.setting import PLAIN, Setting
from acquisition.simulator.tiles import MM_PER_PX, NORMAL
from kernels.cielab import lab_from_rgb, rgb_from_lab

FAULTS = "pinhole", "crack", *INK_FAULTS, "shade"

_SHARE_OF_SCAN = 0.84
_BLEED = 1.04  # the print overhangs the tile
_SLIP_MM, _SLIP_DEGREES = 0.7, 0.1  # spreads of the print's place on the tile
_UNEVEN_SHRINKAGE = 0.001  # the spread of each of its terms, at the edge, as a share of half the side
_MARK_CONTRAST, _PINHOLE_PX, _CRACK_PX = 0.3, 4, (50, 150)
_SHADE_DELTA_E = 1.0
_OVERSAMPLING = 4


@dataclass(frozen=True, slots=True)
class PrintJob:
    """What the printer is told, and what the plant is like."""

    cut_px: float  # a fired tile's side, in the design's pixels
    faces: int = 0  # with none, each tile is a random cut
    scan_px: int = 1000
    moulds: int = 0  # each presses its own relief
    highlight: float = 0  # grey levels that the lamp's reflection adds to a glossy tile
    falloff: float = 0.06  # of the light, at the ends of the scan line


class PrintedTiles:
    """One product on one line. `seed` chooses the printer and the faces."""

    def __init__(self, design: np.ndarray, job: PrintJob, seed: int = 0) -> None:
        rng = np.random.default_rng([5, seed])
        self._job, self._printer, self._side = job, Printer(rng, MM_PER_PX[0]), round(job.scan_px * _SHARE_OF_SCAN)
        zoom = self._side / job.cut_px
        self._design = cv2.resize(design, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
        self._printed_px = round(self._side * _BLEED)
        if self._printed_px > min(self._design.shape[:2]):
            raise ValueError("the design is smaller than a tile")
        self._faces = [(self._any_place(rng), rng.uniform(0, 360)) for _ in range(job.faces)]
        self._reliefs = [field(rng, (self._printed_px,) * 2, 14, 3) for _ in range(job.moulds)]
        across = np.linspace(-1, 1, job.scan_px, dtype=np.float32)[:, None]
        self._lamp, self._glare = 1 - job.falloff * across**2, job.highlight * np.exp(-(((across + 0.3) / 0.12) ** 2))

    def _any_place(self, rng: Random) -> np.ndarray:
        return rng.uniform(self._printed_px / 2, np.array(self._design.shape[1::-1]) - self._printed_px / 2)

    def _cut(self, middle: np.ndarray, degrees: float) -> np.ndarray:
        turn = cv2.getRotationMatrix2D(tuple(middle), degrees, 1)
        turn[:, 2] += self._printed_px / 2 - middle
        size = (self._printed_px,) * 2
        return cv2.warpAffine(self._design, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)

    def files(self) -> list[np.ndarray]:
        """The master, or each face."""
        return [self.face_file(face) for face in range(len(self._faces))] or [self._design]

    def face_file(self, face: int) -> np.ndarray:
        """Each face is cut at an angle of its own, so that no two overlap alike."""
        return self._cut(*self._faces[face])

    def draw(
        self,
        rng: Random,
        fault: str | None = None,
        face: int | None = None,
        shift: ArrayLike = 0,
        setting: Setting = PLAIN,
    ) -> np.ndarray:
        """A scan of one tile, in any quarter turn. `shift` moves every colour in CIELAB."""
        if fault and fault not in (*FAULTS, *DAMAGE):
            raise ValueError(f"no such fault of a printed tile: {fault}")
        size, mm_per_px = self._job.scan_px, MM_PER_PX[0]
        if self._faces:
            cut = self.face_file(int(rng.integers(len(self._faces))) if face is None else face)
        else:
            cut = self._cut(self._any_place(rng), 0)
        light = self._printer.fire(rng, self._printer.separate(cut), fault)
        moved = np.asarray(shift) + rng.normal(0, [NORMAL.lightness, NORMAL.hue, NORMAL.hue])
        if fault == "shade":
            moved += _SHADE_DELTA_E * (direction := rng.normal(size=3)) / np.linalg.norm(direction)
        light = _shifted(light, moved)
        if fault in ("pinhole", "crack"):
            light *= 1 - _MARK_CONTRAST * _mark(rng, fault, light)[..., None]

        middle, degrees = size / 2 + rng.uniform(-0.015, 0.015, 2) * size, rng.uniform(-4, 4) + 90 * rng.integers(4)
        place = Placement((self._side * mm_per_px,) * 2, tuple(middle), degrees, MM_PER_PX)
        where = self._on_the_print(rng, place)
        light = cv2.remap(light, *where, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        if self._reliefs:  # its slopes catch the lamp, which does not turn with the tile
            heights = cv2.remap(self._reliefs[rng.integers(len(self._reliefs))], *where, cv2.INTER_LINEAR)
            light *= 1 + 0.2 * cv2.Sobel(heights, cv2.CV_32F, 0, 1, scale=1 / 8)[..., None]
        light = light + self._glare * np.float32(rng.normal(1, 0.05))
        return expose(rng, setting.show(rng, light, place, fault) * self._lamp, NORMAL.sensor)

    def _on_the_print(self, rng: Random, place: Placement) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel of the scan, its x and y in what was printed."""
        columns = np.arange(self._job.scan_px, dtype=np.float32)
        u, v = (a * columns + (b * columns[:, None] + c) for a, b, c in (place.to_part * 2 / place.size_mm[0]).tolist())
        turn, slips = float(np.radians(rng.normal(0, _SLIP_DEGREES))), rng.normal(0, _SLIP_MM / MM_PER_PX[0], 2)
        terms, found = (u, v, u * u, u * v, v * v, u * u * v, u * v * v), []
        for even, slip in zip((u - turn * v, v + turn * u), slips.tolist(), strict=True):
            weights = rng.normal(0, _UNEVEN_SHRINKAGE, len(terms)).tolist()
            shrunk = even + sum(weight * term for weight, term in zip(weights, terms, strict=True))
            found.append(shrunk * (self._side / 2) + (self._printed_px / 2 + slip))
        return found[0], found[1]


def _shifted(light: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """By an affine map that is fitted to a sample of its colours."""
    sample = light[::16, ::16].reshape(-1, 3).astype(float)
    mean, change = sample.mean(0), rgb_from_lab(lab_from_rgb(sample) + shift) - sample
    slopes = np.linalg.solve(np.cov(sample.T) + 4 * np.eye(3), (sample - mean).T @ change / len(sample)).T
    return cv2.transform(light, np.column_stack([np.eye(3) + slopes, change.mean(0) - slopes @ mean]))


def _mark(rng: Random, fault: str, light: np.ndarray) -> np.ndarray:
    """The share of each pixel that a pinhole or a crack covers. Half of them lie on a vein."""
    places = (rng.uniform(0.15, 0.85, (40 if rng.random() < 0.5 else 1, 2)) * len(light)).astype(int)
    middle = places[light[places[:, 1], places[:, 0], 1].argmin()] * _OVERSAMPLING
    fine = np.zeros(np.multiply(light.shape[:2], _OVERSAMPLING), np.uint8)
    if fault == "pinhole":
        cv2.circle(fine, middle.tolist(), _PINHOLE_PX * _OVERSAMPLING // 2, [255], cv2.FILLED)
    else:
        steps = int(rng.uniform(*_CRACK_PX) / 5)
        headings = rng.uniform(0, np.pi) + rng.normal(0, 0.12, steps).cumsum()
        path = np.cumsum(5 * _OVERSAMPLING * np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
        cv2.polylines(fine, [(path - path[steps // 2] + middle).astype(np.int32)], False, [255], _OVERSAMPLING)
    cover = cv2.resize(fine, light.shape[1::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    return cover if fault == "pinhole" else cover * (5 * (steps - 1) / float(cover.sum()))  # one pixel wide
