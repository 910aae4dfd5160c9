"""Printed tiles: inks on a glaze, with the normal variation of a kiln and a printer, and with shade faults."""

from dataclasses import dataclass
from statistics import NormalDist

import cv2
import numpy as np
from numpy.typing import ArrayLike

from acquisition.simulator.bodies import DAMAGE
from acquisition.simulator.scene import Placement, Random, expose, field
from acquisition.simulator.setting import PLAIN, Setting
from kernels.cielab import lab_from_rgb, rgb_from_lab

FAULTS = "lightness", "hue", "ink", "coverage"
MM_PER_PX = 0.33, 0.33
PATTERNS = "plain", "cloud", "speckle", "wood", "veins", "terrazzo"  # a design's is PATTERNS[design % 6]

# Per ink: grain and stretch of its field, share of the tile covered, hardness of its edge, lightness against the glaze.
_INKS: dict[str, list[tuple[float, ...]]] = {
    "plain": [(40, 1, 0.5, 0.3, -3)],
    "cloud": [(36, 1.5, 0.45, 0.3, -14), (9, 1, 0.3, 0.4, 7)],
    "speckle": [(2.5, 1, 0.2, 1.5, -25), (3.5, 1, 0.15, 1.5, 12), (5, 1, 0.08, 2, -15)],
    "wood": [(3, 25, 0.4, 0.4, -16), (14, 8, 0.4, 0.3, -8)],
    "veins": [(30, 3, 0.14, 1.2, -20), (22, 1, 0.4, 0.3, -6)],
    "terrazzo": [(10, 1, 0.25, 4, -26), (8, 1.3, 0.2, 4, 14), (5, 1, 0.12, 4, -14)],
}
_SHARE_OF_SCAN = 0.86
_SLIP, _ROLL = 0.006, 0.15  # of the scan: how far a fixed print, and a rolled one, can lie from the middle


@dataclass(frozen=True, slots=True)
class TileVariation:
    """Standard deviations between good tiles. Colours are in CIELAB units."""

    lightness: float = 0.15
    hue: float = 0.07
    ink: float = 0.2
    coverage: float = 0.008  # of the ink's field, whose spread is 1
    sensor: float = 1.5  # grey levels


NORMAL = TileVariation()


class TileDesign:
    """One product: its glaze and inks, and the print of each face, all from the design's number.

    Designs 0 to 5 put the same print on every tile of a face. Designs 6 to 11 roll it on, so that each tile gets
    another stretch of a larger print. From 12 on that repeats, in other colours.
    """

    def __init__(self, design: int, scan_px: int = 1000, faces: int = 1, variation: TileVariation = NORMAL) -> None:
        rng = np.random.default_rng([1, design])
        self._scan_px, self._variation = scan_px, variation
        pattern = PATTERNS[design % len(PATTERNS)]
        self._inks = _INKS[pattern]
        glaze = rng.uniform([55, -4, -3], [78, 9, 20])
        self._colours = np.array([glaze, *(glaze + np.array([ink[4], *rng.normal(0, 4, 2)]) for ink in self._inks)])
        self._slip_px = scan_px * (_ROLL if design // len(PATTERNS) % 2 else _SLIP)
        side = round(scan_px * _SHARE_OF_SCAN + 2 * self._slip_px) + 8
        self._prints = [[self._print(rng, side, pattern, i) for i in range(len(self._inks))] for _ in range(faces)]

    def _print(self, rng: Random, side: int, pattern: str, ink: int) -> np.ndarray:
        """A field that is positive where the ink lies. Faces differ in how much of each ink they take."""
        grain, stretch, share, _, _ = self._inks[ink]
        share *= rng.uniform(0.8, 1.2)
        values = field(rng, (side, side), grain, stretch) + 0.3 * field(rng, (side, side), max(grain / 3, 1), stretch)
        if pattern == "veins" and ink == 0:
            return (NormalDist().inv_cdf(0.5 + share / 2) - np.abs(values)) * 3
        return values - NormalDist().inv_cdf(1 - share)

    def draw(
        self,
        rng: Random,
        fault: str | None = None,
        delta_e: float = 2.0,
        face: int = 0,
        shift: ArrayLike = 0,
        setting: Setting = PLAIN,
    ) -> np.ndarray:
        """A scan of one tile, in any quarter turn.

        A fault of shade moves its pixels by `delta_e` on average. `shift` moves every colour in CIELAB.
        """
        normal, size = self._variation, self._scan_px
        colours = self._colours + np.asarray(shift) + rng.normal(0, [normal.lightness, normal.hue, normal.hue])
        colours[1:] += rng.normal(0, [normal.ink, normal.ink / 2, normal.ink / 2], colours[1:].shape)
        spreads = rng.normal(0, normal.coverage, len(self._inks))
        side_mm = size * _SHARE_OF_SCAN * MM_PER_PX[0]
        centre = size / 2 + rng.uniform(-0.015, 0.015, 2) * size
        place = Placement((side_mm, side_mm), tuple(centre), rng.uniform(-4, 4), MM_PER_PX)
        turned = Placement(place.size_mm, place.centre_px, place.skew_degrees + 90 * rng.integers(4), MM_PER_PX)
        to_print = turned.to_part / MM_PER_PX[0]
        to_print[:, 2] += len(self._prints[face][0]) / 2 + rng.uniform(-1, 1, 2) * self._slip_px
        if fault and fault not in DAMAGE:
            sample = [values[:: size // 80, :: size // 80] for values in self._prints[face]]
            colours, spreads = self._spoil(rng, fault, delta_e, sample, colours, spreads)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        fields = [cv2.warpAffine(values, to_print, (size, size), flags=flags) for values in self._prints[face]]
        light = self._glaze(fields, colours, spreads)
        if setting != PLAIN or fault in DAMAGE:
            return expose(rng, setting.show(rng, cv2.merge(light), turned, fault), normal.sensor)
        belt = 22 + 2 * field(rng, (size, size), 5)
        cover = place.cover((size, size))
        return expose(rng, cv2.merge([belt + (plane - belt) * cover for plane in light]), normal.sensor)

    def _glaze(self, fields: list[np.ndarray], colours: np.ndarray, spreads: np.ndarray) -> list[np.ndarray]:
        """The red, green and blue planes of the fired surface."""
        glaze, *inks = rgb_from_lab(colours).tolist()
        planes = [np.full_like(fields[0], value) for value in glaze]
        for values, ink, spread, (*_, hardness, _) in zip(fields, inks, spreads.tolist(), self._inks, strict=True):
            density = np.clip((values + spread) * hardness + 0.5, 0, 1)
            for plane, value in zip(planes, ink, strict=True):
                plane += (value - plane) * density
        return planes

    def _spoil(
        self, rng: Random, fault: str, delta_e: float, sample: list[np.ndarray], colours: np.ndarray, spread: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        tint, swell = np.zeros_like(colours), np.zeros_like(spread)
        sign, hue, ink = rng.choice([-1, 1]), rng.uniform(0, 2 * np.pi), rng.integers(len(spread))
        match fault:
            case "lightness":
                tint[:, 0] = sign
            case "hue":
                tint[:, 1:] = np.cos(hue), np.sin(hue)
            case "ink":
                tint[1 + ink] = rng.normal(size=3)
            case "coverage":
                swell[ink] = sign * 0.2
            case _:
                raise ValueError(f"no such tile fault: {fault}")
        before = lab_from_rgb(np.dstack(self._glaze(sample, colours, spread)))
        amount = 1.0
        for _ in range(4):
            after = lab_from_rgb(np.dstack(self._glaze(sample, colours + amount * tint, spread + amount * swell)))
            amount *= delta_e / np.linalg.norm(after - before, axis=2).mean()
        return colours + amount * tint, spread + amount * swell
