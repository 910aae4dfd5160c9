"""The colours that a product's face has, by which its own pattern is told from a chip."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from kernels.chips import BLACK, PALETTES, TONE_OF, TONES
from service.inspection.part.shape import beyond

_SAMPLES = 50_000  # from each face
_BLUR_PX, _RIM_SHARE = 4, 0.03  # the rim lies between these, from the side; the second is a share of the part's size
_LEAST_SEEN = 2  # samples
_NEAR_TONES = 15  # the side of the cube in which colours are counted together
_MOST_ON_THE_RIM = 0.6  # of what lies within it, for a colour of the print; the rim has about a seventh of that area
_RIM_COLOUR = 0.03  # of the rim: so much of one colour is a bevel's
_SOLID_MM = 2.7, 6  # of small and large patches; a vein that is under half as wide makes none
_MOST_DISTANCE = 40


@dataclass(frozen=True, slots=True)
class Palette:
    """The colours that a product's face has, by which a chip or the ground is told from it."""

    # (PALETTES, TONES, TONES, TONES) uint8: how far each colour is from the face's, and from those of its patches.
    distances: np.ndarray
    usual: np.ndarray  # (3,): the tones of a part's median colour
    shift: np.ndarray = field(default_factory=lambda: np.zeros(3))  # by which the part in hand is lighter

    @classmethod
    def beyond(cls, contrast: float, ground: np.ndarray) -> Palette:
        """Every colour with a channel more than so many grey levels from this ground's."""
        greys = BLACK * np.expm1((np.arange(TONES) + 0.5) * np.log1p(256 / BLACK) / TONES)
        distances = np.zeros((PALETTES, TONES, TONES, TONES), np.uint8)
        distances[:, *np.ix_(*(np.abs(greys - ground[:, None]) <= contrast))] = _MOST_DISTANCE
        return cls(distances, np.zeros(3))

    @property
    def usual_colour(self) -> np.ndarray:
        return np.interp(self.usual, TONE_OF, np.arange(len(TONE_OF)))

    def lit_as(self, colour: np.ndarray) -> Palette:
        """For a part with this median colour."""
        return replace(self, shift=tones_of(colour) - self.usual)


def tones_of(colours: np.ndarray) -> np.ndarray:
    return TONE_OF[np.rint(colours).astype(np.uint8)].astype(float)


def learn_palette(parts: Iterable[tuple[np.ndarray, np.ndarray]], px_per_mm: float) -> Palette:
    """From each good part's scan, and the polygon of its outline."""
    counts, medians = np.zeros((PALETTES, 2, TONES, TONES, TONES), np.float32), []
    for scan, polygon in parts:
        scan = np.broadcast_to(cv2.blur(scan, (2, 2)).reshape(*scan.shape[:2], -1), (*scan.shape[:2], 3))
        steps, zones = [max(round(size * px_per_mm / 3), 1) for size in _SOLID_MM], _zones(scan, polygon)
        pictures = [(scan, 1), *((cv2.medianBlur(np.ascontiguousarray(scan[::k, ::k]), 3), k) for k in steps)]
        medians.append(np.median(scan[zones[0]][::16], axis=0))
        for own, (picture, step) in zip(counts, pictures, strict=True):
            for zone, (rows, columns) in zip(own, zones, strict=True):
                tones = TONE_OF[picture[rows // step, columns // step]].astype(np.intp)
                np.add.at(zone.reshape(-1), tones @ [TONES**2, TONES, 1], np.float32(1))
    return Palette(np.array([_distances(*own) for own in counts]), tones_of(np.median(medians, axis=0)))


def _zones(scan: np.ndarray, polygon: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows and columns of some pixels of the part: those within its rim, and those on it."""
    places = np.random.default_rng(0).uniform(polygon.min(0), polygon.max(0), (_SAMPLES, 2)).round()
    hull = cv2.convexHull(polygon.astype(np.float32))
    depth = -beyond(places, hull[:, 0])
    rim = min(_RIM_SHARE * np.sqrt(cv2.contourArea(hull)), depth.max() / 4) + _BLUR_PX
    x, y = places.astype(int).clip(0, np.array(scan.shape[1::-1]) - 1).T
    return [(y[zone], x[zone]) for zone in (depth > rim, (depth > _BLUR_PX) & (depth <= rim))]


def _distances(inner: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """A rare colour that gathers on the rim is the body's, of chipped parts among the good."""
    from scipy.ndimage import distance_transform_cdt, uniform_filter

    near_inner, near_rim = (
        uniform_filter(each, _NEAR_TONES, mode="constant") * _NEAR_TONES**3 for each in (inner, rim)
    )
    known = (inner + rim >= _LEAST_SEEN) & (
        (near_rim < _MOST_ON_THE_RIM * near_inner) | (near_rim > _RIM_COLOUR * rim.sum())
    )
    return distance_transform_cdt(~known).clip(0, _MOST_DISTANCE).astype(np.uint8)
