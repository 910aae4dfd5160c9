"""How much of a part is missing or sticks out, along rays that cross the place where its side should be.

Colours are compared as tones: 64 steps of the logarithm of each channel, so that a shadow moves all of them alike.
"""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes
from kernels.sampling import Colour, between, colour_along, colour_at

TONES, BLACK = 64, 32  # grey levels added before the logarithm, so that noise in the dark is no difference
TONE_OF = (np.log1p(np.arange(257) / BLACK) * (TONES - 0.01) / np.log1p(256 / BLACK)).astype(np.float32)
GROUND_PX, FIRST_PX = 3.5, 2.5  # outside the side, where the ground is read; inside it, where a whole face is expected
KNOWN = 1  # tones from the face's colours, within which a colour is the face's
FOREIGN = 5, 3, 2  # beyond which it is not, for each palette
PALETTES = len(FOREIGN)
FADED = 0.55  # of that distance, within which a chip has fallen just past its end. A stain or a gloss fades slowly
PATIENCE = 3  # pixels of the face, net, after which a ray stops
ACROSS_PX = np.array([3.5, 1.5, -1.5, -3.5])  # outside the side
SHARP_STEP, PLAIN_STEP = (
    np.array([-0.75, 1.75, -1.75, 0.75]),
    np.array([0.5, 0.5, -0.5, -0.5]),
)  # a slope is no sharp one
CLEAR_STEP, CLEAR_EVERY = 30, 4
OWN_STEP = 5  # grey levels, from which a step in the ground is not its noise
LEAST_COVER, SHADOW, BLUR = 8, 0.35, 0.25  # grey levels; shares of the ground's light, and of the side's step


@inlined
def _tone(value: float) -> float:
    return between(TONE_OF, min(max(value, 0.0), 255.0))


@inlined
def _tones(colour: Colour) -> Colour:
    return _tone(colour[0]), _tone(colour[1]), _tone(colour[2])


@inlined
def _apart(one: Colour, other: Colour) -> float:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))


@inlined
def _ground_at(columns: Any, rows: Any, end: int, x: float, y: float) -> Colour:
    i = np.uintp(min(max(int(x + 0.5), 0), columns.shape[1] - 1))
    j = np.uintp(min(max(int(y + 0.5), 0), rows.shape[1] - 1))
    return (
        np.float64(columns[end, i, 0] + rows[end, j, 0]),
        np.float64(columns[end, i, 1] + rows[end, j, 1]),
        np.float64(columns[end, i, 2] + rows[end, j, 2]),
    )


@inlined
def _from_the_face(palette: Any, tones: Colour, shift: Any) -> Any:
    """The distance from the face's colours, as taught or in this part's light."""
    last = TONES - 1
    shifted = palette[
        min(max(int(tones[0] - shift[0]), 0), last),
        min(max(int(tones[1] - shift[1]), 0), last),
        min(max(int(tones[2] - shift[2]), 0), last),
    ]
    return np.int64(min(palette[int(tones[0]), int(tones[1]), int(tones[2])], shifted))


@inlined
def _walk(scan: Any, ray: Any, columns: Any, rows: Any, palette: Any, shift: Any, foreign: int) -> int:
    x0, y0, nx, ny = ray[0], ray[1], ray[2], ray[3]
    outside = _tones(colour_along(scan, x0 + GROUND_PX * nx, y0 + GROUND_PX * ny, -ny, nx))
    count = best = depth = ground_depth = far_before = far_before_that = far_inside = 0
    for k in range(int(ray[4])):
        x, y = x0 - (k + 0.5) * nx, y0 - (k + 0.5) * ny
        tones = _tones(colour_along(scan, x, y, -ny, nx))
        far, nearest = _from_the_face(palette, tones, shift), _apart(tones, outside)
        for end in range(2):
            nearest = min(nearest, _apart(tones, _tones(_ground_at(columns, rows, end, x, y))))
        is_ground = far > KNOWN and nearest < far
        # A blurred edge passes through foreign colours too, but does not stay at one.
        bare = k >= 2 and min(far, far_before) > foreign and far > 0.75 * far_before_that
        if is_ground or bare:
            count += 1
        elif k >= 2:  # the edge's own blur counts neither way
            count -= 1
        if count > best:
            best, depth, far_inside = count, k + 1, max(far_before, far_before_that)
            ground_depth = k + 1 if is_ground else ground_depth
        if count <= best - PATIENCE:
            return depth if far < FADED * far_inside else ground_depth
        far_before, far_before_that = far, far_before
    return depth


@kernel(
    reads("uint8", 3),
    reads("float64", 2),
    *[reads("float32", 3)] * 2,
    reads("uint8", 4),
    reads("float64", 1),
    writes("float32", 2),
)
def _depths(scan: Any, rays: Any, columns: Any, rows: Any, palettes: Any, shift: Any, out: Any) -> None:
    for i in range(len(rays)):
        first = _tones(colour_at(scan, rays[i, 0] - FIRST_PX * rays[i, 2], rays[i, 1] - FIRST_PX * rays[i, 3]))
        for which in range(PALETTES):
            if _from_the_face(palettes[which], first, shift) > KNOWN:
                out[which, i] = _walk(scan, rays[i], columns, rows, palettes[which], shift, FOREIGN[which])


def depths(
    scan: np.ndarray, rays: np.ndarray, ground: tuple[np.ndarray, np.ndarray], palettes: np.ndarray, shift: np.ndarray
) -> np.ndarray:
    """(PALETTES, rays), in pixels: how deep each ray runs through the ground, or through colours that the face lacks.

    rays: (n, 5 or more) of x, y, the outward normal, and the greatest depth.
    ground: by column and by row, (2, n, 3): two guesses at it, each the sum of both.
    palettes: (PALETTES, TONES, TONES, TONES), the distance from the face's colours. This part is `shift` tones lighter.
    """
    if palettes.shape != (PALETTES, TONES, TONES, TONES):
        raise ValueError(f"palettes of {palettes.shape} tones cannot be used")
    out = np.zeros((PALETTES, len(rays)), np.float32)
    _depths(scan, rays, *ground, palettes, shift, out)
    return out


@inlined
def _step(scan: Any, columns: Any, rows: Any, guess: int, x: float, y: float, nx: float, ny: float) -> Colour:
    """The sharp step in light, and the plain steps in two differences of colour: in the scan if `guess` is negative."""
    light = red = blue = 0.0
    for k in range(len(ACROSS_PX)):
        across, along = x + ACROSS_PX[k] * nx, y + ACROSS_PX[k] * ny
        r, g, b = colour_at(scan, across, along) if guess < 0 else _ground_at(columns, rows, guess, across, along)
        light += SHARP_STEP[k] * (r + g + b) / 3
        red, blue = red + PLAIN_STEP[k] * (r - g), blue + PLAIN_STEP[k] * (b - g)
    return light, red, blue


@inlined
def _size(step: Colour) -> float:
    return max(abs(step[0]), abs(step[1]), abs(step[2]))


@kernel(reads("uint8", 3), reads("float64", 2), *[reads("float32", 3)] * 2, writes("float32", 2))
def _side_steps(scan: Any, rays: Any, columns: Any, rows: Any, out: Any) -> None:
    largest_before = 0.0
    for i in range(len(rays)):
        nx, ny, largest = rays[i, 2], rays[i, 3], -1.0
        if i % CLEAR_EVERY and largest_before > CLEAR_STEP:  # some rays show a clear edge well enough
            for j in range(4):
                out[i, j] = out[i - 1, j]
            continue
        for inwards in range(int(2 * rays[i, 5]) + 1):
            x, y = rays[i, 0] - inwards * nx, rays[i, 1] - inwards * ny
            seen = own = _step(scan, columns, rows, -1, x, y, nx, ny)
            for guess in range(2):
                ground = _step(scan, columns, rows, guess, x, y, nx, ny)
                if _size(ground) > OWN_STEP:  # as much of it as fits is taken away, since the light on it varies
                    share = seen[0] * ground[0] + seen[1] * ground[1] + seen[2] * ground[2]
                    share = min(max(share / (ground[0] ** 2 + ground[1] ** 2 + ground[2] ** 2), 0), 1.3)
                    left = seen[0] - share * ground[0], seen[1] - share * ground[1], seen[2] - share * ground[2]
                    own = left if _size(left) < _size(own) else own
            if _size(own) > largest:
                largest = _size(own)
                out[i, 0], out[i, 1], out[i, 2] = own
        largest_before = largest
        out[i, 3] = colour_at(scan, rays[i, 0] + GROUND_PX * nx, rays[i, 1] + GROUND_PX * ny)[1]


def side_steps(scan: np.ndarray, rays: np.ndarray, ground: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """(rays, 4): the step across the side that is not the ground's own, in light, red and blue; and the light outside.

    A ray that starts outside its side, by rays[:, 5], gives the largest step within that distance of it.
    """
    out = np.zeros((len(rays), 4), np.float32)
    _side_steps(scan, rays, *ground, out)
    return out


@kernel(reads("uint8", 3), reads("float64", 2), *[reads("float32", 3)] * 2, types.float64, writes("float32", 2))
def _cover(scan: Any, rays: Any, columns: Any, rows: Any, first: float, out: Any) -> None:
    for i in range(len(rays)):
        inside = 0.0
        for k in range(-1, out.shape[1]):
            outwards = first + k if k >= 0 else -FIRST_PX
            x, y = rays[i, 0] + outwards * rays[i, 2], rays[i, 1] + outwards * rays[i, 3]
            seen, apart, light = colour_at(scan, x, y), 0.0, np.inf
            for end in range(2):
                r, g, b = _ground_at(columns, rows, end, x, y)
                apart = max(apart, (abs(r - seen[0]) + abs(g - seen[1]) + abs(b - seen[2])) / 3)
                light = min(light, (r + g + b) / 3)
            if k < 0:
                inside = apart
            elif apart > max(LEAST_COVER + SHADOW * light, BLUR * inside):
                out[i, k] = apart


def cover(
    scan: np.ndarray, rays: np.ndarray, ground: tuple[np.ndarray, np.ndarray], first: float, count: int
) -> np.ndarray:
    """(rays, count), from `first` pixels outside the side: how far each pixel is from the ground, in grey levels.

    It is 0 if a shadow or the lens may have done that. One guess at the ground may have been read on what covers it,
    so the further counts.
    """
    out = np.zeros((len(rays), count), np.float32)
    _cover(scan, rays, *ground, first, out)
    return out
