"""Simulated scans of real tile designs on a plant's conveyors, with plain faults.

The faults are drawn on the tile, before the lens and the sensor, and share no code with those of the teaching proof.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.simulator.scene import field

CONVEYORS = "dark belt", "green belt", "rails", "dirty belt", "two belts", "rollers"
PRINTS = "one face", "three faces", "random cuts"
FAULTS = "crack", "spot", "edge chip", "corner", "size", "shade"
_FINE = 8  # masks are drawn so many times finer than a pixel
_SHADE_SPREAD = np.array([0.3, 0.12, 0.15])  # CIELAB, between good tiles


@dataclass(frozen=True)
class Setup:
    conveyor: str
    prints: str
    size_mm: tuple[int, int]
    mm_per_px: float
    turned: bool  # tiles come in any quarter turn
    lens_px: float
    noise: float

    @classmethod
    def random(cls, rng):
        return cls(
            str(rng.choice(CONVEYORS, p=[0.35, 0.15, 0.15, 0.15, 0.1, 0.1])),
            str(rng.choice(PRINTS, p=[0.4, 0.25, 0.35])),
            [(300, 300), (300, 300), (150, 300), (200, 200)][rng.integers(4)],
            round(rng.uniform(0.45, 0.6), 2),
            bool(rng.random() < 0.6),
            rng.uniform(0.4, 0.7),
            rng.uniform(1, 2.5),
        )


class PrintedTiles:
    def __init__(self, rng, design, setup):
        self.setup, self._size = setup, np.array(setup.size_mm) / setup.mm_per_px
        zoom = max(1.5 * self._size.max() / min(design.shape[:2]), 0.7)
        exposed = cv2.resize(design, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC) * rng.uniform(0.7, 0.88)
        self._master = exposed.astype(np.float32)
        faces = {"one face": 1, "three faces": 3, "random cuts": 0}[setup.prints]
        self._faces = [self._any_cut(rng) for _ in range(faces)]
        self._side = int(self._size.max() * 1.2)
        self._noise = rng.standard_normal((2 * self._side, 2 * self._side, 3), np.float32) * setup.noise
        self.good_colours = []  # the mean CIELAB of each tile that was drawn with `taught`

    def _any_cut(self, rng):
        return rng.uniform(8, np.array(self._master.shape[1::-1]) - 1.03 * self._size - 8)

    def draw(self, rng, fault=None, taught=False, defocus_px=0.0):
        size = self._size * (1 + rng.normal(0, 0.0005))
        if fault == "size":
            size[rng.integers(2)] *= rng.choice([0.98, 1.02])
        at = self._faces[rng.integers(len(self._faces))] + rng.normal(0, 1, 2) if self._faces else self._any_cut(rng)
        (left, top), (width, height) = at.astype(int), np.ceil(size).astype(int)
        face = self._shaded(rng, self._master[top : top + height, left : left + width], fault, taught)
        body = np.ones((height, width), np.float32)
        body[:, -1] *= 1 - (width - size[0])
        body[-1] *= 1 - (height - size[1])
        if fault in ("crack", "spot"):
            face *= 1 - 0.5 * _mark(rng, fault, body.shape)[..., None]
        elif fault in ("edge chip", "corner"):
            body *= 1 - _breakage(rng, fault, body.shape, self.setup.mm_per_px)
        return self._photographed(rng, face, body, np.hypot(self.setup.lens_px, defocus_px))

    def _shaded(self, rng, face, fault, taught):
        lab = cv2.cvtColor(face / 255, cv2.COLOR_RGB2Lab)
        own, shift = np.array(cv2.mean(lab)[:3]), rng.normal(0, _SHADE_SPREAD)
        if fault == "shade":
            way = rng.normal(size=3)
            way /= np.linalg.norm(way)
            shift = way * (np.max(np.array(self.good_colours) @ way) + 3 - own @ way)
        elif taught:
            self.good_colours.append(own + shift)
        return cv2.cvtColor(cv2.add(lab, (*shift, 0)), cv2.COLOR_Lab2RGB) * 255

    def _photographed(self, rng, face, body, blur_px):
        side, middle = self._side, np.array(body.shape[::-1]) / 2
        degrees = rng.uniform(-3, 3) + 90 * rng.integers(4) * self.setup.turned
        place = cv2.getRotationMatrix2D(tuple(middle), degrees, 1)
        place[:, 2] += side / 2 - middle + rng.uniform(-0.02, 0.02, 2) * side
        place[1] *= 1 + rng.normal(0, 0.001)  # the belt's speed
        face = cv2.warpAffine(face, place, (side, side), borderMode=cv2.BORDER_REPLICATE)
        body = cv2.warpAffine(body, place, (side, side))
        light = cv2.blendLinear(face, _conveyor(rng, self.setup.conveyor, side), body, 1 - body)
        x, y = rng.integers(side, size=2)
        light = cv2.GaussianBlur(light, (0, 0), blur_px) + self._noise[y : y + side, x : x + side]
        return cv2.convertScaleAbs(cv2.max(light, 0))


def _filled(points, shape):
    """The share of each pixel that a polygon covers."""
    low = np.floor(points.min(0)).astype(int).clip(0)
    high = np.minimum(np.ceil(points.max(0)).astype(int), shape[::-1])
    fine = np.zeros((high - low)[::-1] * _FINE, np.float32)
    cv2.fillPoly(fine, [np.rint((points - low) * _FINE - 0.5).astype(np.int32)], 1)
    cover = np.zeros(shape, np.float32)
    cover[low[1] : high[1], low[0] : high[0]] = cv2.resize(fine, tuple(high - low), interpolation=cv2.INTER_AREA)
    return cover


def _mark(rng, kind, shape):
    """A round spot of 8 px, or a crack 2 px wide that bends twice."""
    length = min(shape) / 10
    middle = rng.uniform(length / 2 + 3, np.array(shape[::-1]) - length / 2 - 3)
    if kind == "spot":
        turns = np.linspace(0, 2 * np.pi, 24)
        return _filled(middle + 4 * np.column_stack([np.cos(turns), np.sin(turns)]), shape)
    heading = rng.uniform(0, np.pi)
    along, aside = np.array([np.cos(heading), np.sin(heading)]), np.array([-np.sin(heading), np.cos(heading)])
    path = middle + np.outer(np.linspace(-0.5, 0.5, 4) * length, along) + np.outer(rng.normal(0, 1, 4), aside)
    return _filled(np.vstack([path + aside, path[::-1] - aside]), shape)


def _breakage(rng, kind, shape, mm_per_px):
    """A ragged chip of 4 × 10 mm on any side, or any corner cut off 8 mm along both its sides."""
    turns = rng.integers(4)
    upright = shape[::-1] if turns % 2 else shape
    if kind == "corner":
        points = np.array([[0, 0], [8, 0], [0, 8]]) / mm_per_px
    else:
        outline = [[0, 0], [1, rng.uniform(2, 3.5)], [3.5, 4], [6.5, 4], [9, rng.uniform(2, 3.5)], [10, 0]]
        points = np.array(outline) / mm_per_px + [rng.uniform(0.05, 0.85) * upright[1], 0]
    return np.rot90(_filled(points, upright), turns)


def _conveyor(rng, kind, side):
    colour = (30, 75, 50) if kind == "green belt" else (24, 24, 25)
    ground = np.float32(colour) + 1.5 * field(rng, (side, side), 40, 0.1)[..., None]
    if kind == "rails":
        ground[:, side // 100 : side // 40] = ground[:, -side // 40 : -side // 100] = 150
    elif kind == "two belts":
        for left in side * 3 // 10, side * 13 // 20:
            ground[:, left : left + side // 20] = 200, 110, 40
    elif kind == "rollers":
        ground += 130 * np.sin(np.arange(side) * 5 * np.pi / side + rng.uniform(0, 7))[:, None, None] ** 8
    elif kind == "dirty belt":
        for _ in range(rng.poisson(25)):
            centre, radii = rng.integers(side, size=2).tolist(), rng.integers([2, 3], [7, 14]).tolist()
            cv2.ellipse(ground, centre, radii, 0, 0, 360, [float(rng.uniform(70, 190))] * 3, cv2.FILLED)
    return ground
