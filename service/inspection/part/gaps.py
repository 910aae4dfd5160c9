"""Chips that show a colour which the face has too, as a dark belt does beside a dark vein.

They are told by their form. The side has no step at their mouth, they are smooth inside, and a sharp step closes them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.chips import side_steps
from kernels.radial_path import radial_path
from service.inspection.part.ground import Ground

_NOISE, _NOISE_SHARE = 2.0, 0.035  # of a step across a side: in grey levels, and of the light
_SMOOTH_RAYS = 7
_LEAST_MOUTH_MM, _LONGEST_MOUTH_MM, _BRIDGE_MM, _CORNER_MM = 4, 80, 2, 7
_BLUR_PX = 4  # by which a mouth is wider at each end than its rays without a step
_ANGLES, _MOST_RADII, _REACH = 18, 80, 1.6  # of a fan of rays; the last is in halves of the mouth
_MOST_SAMPLES = 200
_CLEAR_CHIP, _CLEAR_CORNER = 500, 350  # see _Trace.clarity
_DEEPEST = 0.75  # of its width: what is deeper is a vein
_MOST_STEP = 1.25  # times the noise, across a mouth that is worth tracing
_LEAST_CHIP_MM, _LEAST_CORNER_MM = 5.5, 9.5  # along the side, and along both: a smaller one may be a vein's end
_FAINT_COUNTS = 2  # times the clarity, which noise holds down on a faint part
_LEAST_WOBBLE = 0.04
_SAME_COLOUR, _OTHER_COLOUR = 4, 14  # grey levels
_FAINT, _SHARP_BLUR_PX, _FAINT_BLUR_PX = 25, 0.8, 1.3  # a part whose sides have a smaller step is smoothed more


@dataclass(frozen=True, slots=True)
class _Mouth:
    ray: int  # at its middle, or the first after its corner
    centre: np.ndarray
    half_px: float
    at_corner: bool


@dataclass(frozen=True, slots=True)
class _Trace:
    """The outline of what may be a chip. Steps are in grey levels."""

    rays: np.ndarray  # those of the side that it covers
    depths: np.ndarray
    weakest_step: float  # on its outline, but for a tenth
    inner_step: float
    mouth_step: float
    mouth_tint: float  # the step in colour alone
    noise: float
    wobble: float  # of its outline, as a share of its radius
    from_face: float  # how far the colour that it encloses is from the face's usual one
    from_ground: float  # and from the ground that a chip would show

    @property
    def clarity(self) -> float:
        """The product of its cues. A vein or a stain seldom reaches 300, and most chips pass 5000."""
        closed = self.weakest_step / max(self.inner_step, 0.3)
        open_mouth = self.noise / max(self.mouth_step, 0.2) / (self.mouth_tint / self.noise + 0.1)
        # Where dirt is as dark as the face, the side has no step, and a vein may close off a piece of the face.
        not_the_face = min(self.from_face / min(max(self.from_ground, _SAME_COLOUR), _OTHER_COLOUR), 1) ** 3
        return closed * open_mouth * not_the_face / max(self.wobble, _LEAST_WOBBLE)


class Gaps:
    """The places along a part's edge where something other than its face shows.

    `rays` is the table of all the sides' rays, and `side` says whose each is. `face` is the part's usual colour.
    """

    def __init__(
        self,
        scan: np.ndarray,
        rays: np.ndarray,
        side: np.ndarray,
        vertices: np.ndarray,
        ground: Ground,
        face: np.ndarray,
    ) -> None:
        self._face = face
        self._scan, self._rays, self._side, self._vertices, self._ground = scan, rays, side, vertices, ground
        steps = cv2.blur(side_steps(scan, rays, (ground.columns, ground.rows)), (1, _SMOOTH_RAYS))
        self._tints, self._noise = steps[:, 1:3], _NOISE + _NOISE_SHARE * steps[:, 3]
        sizes = np.abs(steps)
        self._steps = np.maximum(np.maximum(sizes[:, 0], sizes[:, 1]), sizes[:, 2])
        self._usual = _median(self._steps)
        self._is_faint = self._usual < _FAINT

    def find(self, known: np.ndarray, px_per_mm: float) -> np.ndarray:
        """The depth of chips on each ray, in pixels. `known` is true where one has been found by its colour."""
        found = np.zeros(len(self._rays))
        for mouth in self._mouths(px_per_mm):
            middle = (mouth.ray + np.arange(-3, 4) * int(mouth.half_px / 5)) % len(known)
            if known[middle].all():
                continue
            if not mouth.at_corner and _median(self._steps[middle] / self._noise[middle]) > _MOST_STEP:
                continue
            if self._is_a_chip(chip := self._trace(mouth), mouth, px_per_mm):
                found[chip.rays] = np.maximum(found[chip.rays], chip.depths + self._rays[chip.rays, 5])
        return found

    def _is_a_chip(self, trace: _Trace, mouth: _Mouth, px_per_mm: float) -> bool:
        clarity, width_px = trace.clarity * (_FAINT_COUNTS if self._is_faint else 1), len(trace.rays)
        if mouth.at_corner:
            return clarity > _CLEAR_CORNER and width_px > _LEAST_CORNER_MM * px_per_mm
        return clarity > _CLEAR_CHIP and max(_LEAST_CHIP_MM * px_per_mm, trace.depths.max() / _DEEPEST) < width_px

    def _mouths(self, px_per_mm: float) -> Iterator[_Mouth]:
        """Stretches of a side, and corners, that have next to no step."""
        steps, count, usual = self._steps, len(self._steps), self._usual
        faint = steps < np.maximum(np.minimum(1.5 * self._noise, 0.5 * usual), 0.1 * usual)
        starts, reach = np.flatnonzero(np.diff(self._side, prepend=-1)), _CORNER_MM * px_per_mm
        beside = np.sort(steps[(starts[:, None] + np.r_[1 - int(reach) : -3, 3 : int(reach) - 1]) % count], axis=1)
        open_corners = beside[:, 2 * beside.shape[1] // 5] < np.maximum(1.5 * self._noise[starts], 0.3 * usual)
        corners = dict.fromkeys(np.flatnonzero(open_corners).tolist(), reach)
        for first, stop in _runs(faint, round(_BRIDGE_MM * px_per_mm)):
            if not _LEAST_MOUTH_MM <= (stop - first) / px_per_mm < _LONGEST_MOUTH_MM:
                continue
            middle, half = (first + stop) // 2 % count, (stop - first) / 2 + _BLUR_PX
            away = np.abs((starts - middle + count // 2) % count - count // 2)
            if away.min() < half:
                corners[int(away.argmin())] = max(half + away.min(), reach)
            if away.min() > half - _BLUR_PX:
                ray = self._rays[middle]
                yield _Mouth(middle, ray[:2] - ray[5] * ray[2:4], half, at_corner=False)
        for corner, half in corners.items():
            yield _Mouth(starts[corner], self._vertices[corner], half, at_corner=True)

    def _trace(self, mouth: _Mouth) -> _Trace:
        """Along a fan of rays from the mouth's centre, the smooth path through their first strong steps."""
        forwards, backwards = _along(self._rays[mouth.ray]), -_along(self._rays[mouth.ray - mouth.at_corner])
        span, clear_of_side = np.arccos(np.clip(forwards @ backwards, -1, 1)), 0.15 if mouth.at_corner else 0.25
        angles = np.linspace(clear_of_side, span - clear_of_side, _ANGLES)
        inwards = np.array([-forwards[1], forwards[0]])
        furthest = _REACH * mouth.half_px + _BLUR_PX
        radii = np.linspace(3, furthest, min(int(furthest), _MOST_RADII))
        ways = np.outer(np.cos(angles), forwards) + np.outer(np.sin(angles), inwards)
        places = mouth.centre + ways[:, None] * radii[:, None]
        steps = _own_steps(self._scan, self._ground, places, _FAINT_BLUR_PX if self._is_faint else _SHARP_BLUR_PX)
        path = radial_path(steps, np.log(radii + 2) / (angles[1] - angles[0]))

        own, on_path = radii[path], (np.arange(_ANGLES), path)
        from_side = radii * np.sin(np.minimum(angles, span - angles))[:, None]
        enclosed = (radii < own[:, None] - 3.5) & (from_side > 1)
        inside = steps[enclosed]
        rays = np.arange(mouth.ray - int(own[-1]), mouth.ray + int(own[0]) + 1) % len(self._rays)
        across = rays[_BLUR_PX:-_BLUR_PX] if len(rays) > 2 * _BLUR_PX else rays
        return _Trace(
            rays,
            self._depths(rays, places[on_path] - mouth.centre, mouth.centre),
            float(np.sort(steps[on_path])[_ANGLES // 10 : _ANGLES // 10 + 2].mean()),
            _median(inside) if len(inside) else np.inf,
            _median(self._steps[across]),
            max(abs(_median(tints)) for tints in self._tints[across].T),
            _median(self._noise[across]),
            float(np.abs(np.diff(own, 2)).mean() / own.mean()),
            *self._colour_distances(places[enclosed] if len(inside) else mouth.centre[None]),
        )

    def _colour_distances(self, places: np.ndarray) -> tuple[float, float]:
        """Of these places, from the face and from the nearer guess at the ground."""
        some = places[:: len(places) // _MOST_SAMPLES + 1]
        x, y = np.rint(some).astype(int).clip(0, np.array(self._scan.shape[1::-1]) - 1).T
        apart = self._scan[y, x] - np.array([np.broadcast_to(self._face, (len(x), 3)), *self._ground.at(x, y)])
        from_face, *from_ground = np.abs(np.median(apart, axis=1)).max(1).tolist()
        return from_face, min(from_ground)

    def _depths(self, rays: np.ndarray, outline: np.ndarray, centre: np.ndarray) -> np.ndarray:
        depths = np.zeros(len(rays))
        for side in {self._side[rays[0]], self._side[rays[-1]], self._side[rays[len(rays) // 2]]}:
            own = self._side[rays] == side
            table = self._rays[rays[own]]
            along = outline @ _along(table[0])
            order = np.argsort(along)
            depths[own] = np.interp(
                (table[:, :2] - centre) @ _along(table[0]), along[order], -outline[order] @ table[0, 2:4]
            )
        return np.minimum(depths, self._rays[rays, 4])


def _runs(flags: np.ndarray, bridge: int) -> list[list[int]]:
    """The first and the stop of each, round a closed outline, with breaks of up to `bridge` closed."""
    if not flags.any():
        return []
    roll = int(cv2.blur(flags[None] * np.float32(1), (31, 1)).argmin())  # so that none wraps round
    closed = cv2.morphologyEx(
        np.roll(flags, -roll).view(np.uint8)[None], cv2.MORPH_CLOSE, np.ones((1, bridge | 1), np.uint8)
    )
    return (np.flatnonzero(np.diff(closed[0], prepend=0, append=0)).reshape(-1, 2) + roll).tolist()


def _own_steps(scan: np.ndarray, ground: Ground, places: np.ndarray, blur_px: float) -> np.ndarray:
    """The size of the step over two pixels at these places, unless the ground has it too."""
    size = np.array(scan.shape[1::-1])
    left, top = low = np.clip(places.min((0, 1)).astype(int) - 4, 0, size - 2)
    right, bottom = np.clip(places.max((0, 1)).astype(int) + 6, low + 2, size)
    window = np.broadcast_to(scan[top:bottom, left:right], (bottom - top, right - left, 3)).astype(np.float32)
    least = np.full(window.shape[:2], np.inf, np.float32)
    for each in window, *(window - ground.columns[:, None, left:right] - ground.rows[:, top:bottom, None]):
        smooth = cv2.GaussianBlur(each, (0, 0), blur_px)
        across, along = (cv2.Sobel(smooth, -1, *way, scale=0.25) for way in ((1, 0), (0, 1)))
        least = np.minimum(least, cv2.transform(across * across + along * along, np.full((1, 3), 1 / 3)))
    at = (places - low).astype(np.float32)
    return cv2.remap(np.sqrt(least), at[..., 0], at[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _along(ray: np.ndarray) -> np.ndarray:
    return np.array([-ray[3], ray[2]])


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
