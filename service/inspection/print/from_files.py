"""A design from the files that the printer is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from acquisition.images import read_design
from config.errors import InputError
from service.inspection.check import TrainingSet
from service.inspection.part.light import Light
from service.inspection.part.part import Part
from service.inspection.print.colours import Response, Sample, learn_response, points_per_tile
from service.inspection.print.design import Design
from service.inspection.print.pattern import BLANK
from service.inspection.print.placing import Look, Pose, corners_of, mean_sides
from service.inspection.print.scale import THUMBNAIL_PIXELS, find_scale, halved
from service.inspection.print.warp import Warp

MOST_PIXELS = 1_000_000_000  # of a design at the camera's resolution

_LEAST_LIKENESS = 0.4  # of a tile to a file, whose tones are not yet the camera's
_SEARCHED_WITH, _FITTED_TO = 3, 40  # tiles
_MOST_SCALES = 3
_WELL_PATTERNED = 0.15  # of a tile
_LEAST_FOUND = 2 / 3  # of the tiles that have a pattern
_FACE = 1.25  # tiles each way: a file that is no larger is one face
_KEPT_BYTES = 2**31  # of files that stay in memory between the search and their use
_BY_CHANCE = 1e-3  # that a file of this product would hold none of the tiles
_SEEN_COLOURS = 0.5  # of a file that holds none of the tiles, that must be among those of the others

Found = dict[int, tuple[int, Warp]]  # by tile: its file, and the warp onto it


@dataclass(frozen=True, slots=True)
class Printing:
    """The files as the camera would see them."""

    colours: list[np.ndarray]  # uint8 RGB
    light: Light
    tile_px: np.ndarray


class _Files:
    """All have the same channels: grey, RGB or CMYK."""

    def __init__(self, paths: Sequence[Path], training_set: TrainingSet) -> None:
        self._kept: dict[int, np.ndarray] = {}
        self.paths, self.sizes, self.thumbnails, kinds = paths, [], {}, {}
        for number in training_set.track(range(len(paths)), "Reading the design"):
            file = read_design(paths[number])
            kinds[file.shape[2] == 4], self.channels = paths[number], max(file.shape[2], 3)
            self.sizes.append(np.array(file.shape[1::-1]))
            zoom = min(np.sqrt(THUMBNAIL_PIXELS / len(paths) / self.sizes[-1].prod()), 1)
            self.thumbnails[number] = _grey(_resized(file, zoom)), 1 / zoom
            if file.nbytes + sum(each.nbytes for each in self._kept.values()) <= _KEPT_BYTES:
                self._kept[number] = file
        if len(kinds) > 1:
            raise InputError(f"--design: {kinds[True]} is CMYK and {kinds[False]} is not; give them all in one form")

    def zoomed(self, number: int, zoom: float) -> np.ndarray:
        file = _resized(self._kept[number] if number in self._kept else read_design(self.paths[number]), zoom)
        return file if file.shape[2] == self.channels else np.repeat(file, self.channels, axis=2)


def _resized(file: np.ndarray, zoom: float) -> np.ndarray:
    file, zoom = halved(file, zoom)
    return np.atleast_3d(cv2.resize(file, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC))


def _grey(file: np.ndarray) -> np.ndarray:
    if file.shape[2] == 4:
        left = cv2.transform(255 - file, np.array([[0.3, 0.5, 0.2, 0], [0, 0, 0, 1]]))
        return cv2.multiply(left[..., 0], left[..., 1], scale=1 / 255)
    return cv2.cvtColor(file, cv2.COLOR_RGB2GRAY) if file.shape[2] == 3 else file[..., 0]


def learn_printing(
    paths: Sequence[Path], training_set: TrainingSet, looks: list[Look], tile_px: np.ndarray, cell: int
) -> Printing:
    """Raises InputError if the files are not this product's."""
    files = _Files(paths, training_set)
    if not (patterned := _well_patterned(looks)):
        raise InputError("--design: these parts show no pattern to find in it; a plain tile needs no design file")
    zooms: dict[int, float] = {}
    found: Found = {}
    zoomed: list[np.ndarray] = []
    for _ in training_set.track(range(_MOST_SCALES), "Finding the tiles in the design"):
        lost = [i for i in patterned if i not in found]
        unused = {n: each for n, each in files.thumbnails.items() if all(n != file for file, _ in found.values())}
        # The search tries each in all quarter turns.
        parts = [(training_set.part(i), pose) for i in lost[:_SEARCHED_WITH] for pose in _unlike(looks[i].poses)]
        if not (lost and unused and (scale := find_scale(parts, tile_px, unused))):
            break
        zooms[scale[0]] = scale[1]
        zoomed = _all_zoomed(files, zooms, tile_px)
        found = _found_in(zoomed, training_set.part, looks, tile_px, cell)
    if (count := len(found.keys() & patterned)) < _LEAST_FOUND * len(patterned):
        scale_hint = "" if training_set.header.mm_per_px else ", and give --mm-per-px"
        which = paths[0] if len(paths) == 1 else f"--design: {paths[0]} and the rest"
        raise InputError(
            f"{which}: only {count} of the {len(patterned)} good parts that were sought are found in it, so it is not "
            f"this product's design, or not all of it. If it is, check that it is not mirrored{scale_hint}"
        )
    _need_own_files(paths, zoomed, found)

    rng, fitted = np.random.default_rng(0), list(found.items())[:_FITTED_TO]
    samples = [
        _sample(rng, training_set.part(i), zoomed[n], warp, points_per_tile(len(fitted))) for i, (n, warp) in fitted
    ]
    response, light = learn_response(samples, files.channels, cell)
    sides = [_sides_on_file(training_set.part(i), warp, tile_px) for i, (_, warp) in fitted]
    return Printing(_printed(response, zoomed, training_set), light, np.median(sides, axis=0))


def _well_patterned(looks: list[Look]) -> list[int]:
    """The tiles to look for, those with most pattern first. A few specks are found in any file, at some scale."""
    shares = np.array([np.mean(look.pattern.strengths > BLANK) for look in looks])
    least = min(_WELL_PATTERNED, np.median(shares))
    return [i for i in np.argsort(-shares, kind="stable").tolist() if shares[i] >= least and shares[i] > 0]


def _unlike(poses: list[Pose]) -> list[Pose]:
    """Those that are no quarter turn of the first: a hexagon's."""
    return [pose for pose in poses if pose.turns == poses[0].turns]


def _printed(response: Response, zoomed: list[np.ndarray], training_set: TrainingSet) -> list[np.ndarray]:
    """It empties `zoomed`, to save memory."""
    return [
        response.of(zoomed.pop(0)) for _ in training_set.track(range(len(zoomed)), "Learning the printer's colours")
    ]


def _all_zoomed(files: _Files, known: dict[int, float], tile_px: np.ndarray) -> list[np.ndarray]:
    """A file whose scale is not known takes that of the one nearest in size. Faces of one shape get one size."""
    zooms = []
    for size in map(np.sort, files.sizes):
        like = min(known, key=lambda number: np.abs(np.log(np.sort(files.sizes[number]) / size)).sum())
        ratios, zoom = np.sort(files.sizes[like]) / size, known[like]
        is_face = (np.sort(files.sizes[like]) * zoom < _FACE * np.sort(tile_px)).all()
        zooms.append(zoom * ratios.mean() if is_face and np.ptp(np.log(ratios)) < 0.01 else zoom)
    if sum(size.prod() * zoom**2 for size, zoom in zip(files.sizes, zooms, strict=True)) > MOST_PIXELS:
        limit = f"{MOST_PIXELS // 10**6:,} megapixels"
        raise InputError(f"--design: at the camera's resolution it is over the limit of {limit}; give less of it")
    return [files.zoomed(number, zoom) for number, zoom in enumerate(zooms)]


def _found_in(
    zoomed: list[np.ndarray], part: Callable[[int], Part], looks: list[Look], tile_px: np.ndarray, cell: int
) -> Found:
    sheets = [cv2.cvtColor(_grey(file), cv2.COLOR_GRAY2RGBA) for file in zoomed]
    design = Design.of(sheets, Light.even(cell), tile_px, _LEAST_LIKENESS)
    places = {i: place for i, look in enumerate(looks) if (place := design.place(look)) and place.overlap > 0.8}
    return {i: (place.sheet, design.align(part(i), looks[i], place)) for i, place in places.items()}


def _need_own_files(paths: Sequence[Path], zoomed: list[np.ndarray], found: Found) -> None:
    """A file of another product among them would let that product pass."""
    used, areas = {file for file, _ in found.values()}, np.array([file[..., 0].size for file in zoomed], float)
    tones = [file[::8, ::8].reshape(-1, file.shape[2]) // 16 @ 16 ** np.arange(file.shape[2]) for file in zoomed]
    seen = np.unique(np.concatenate([tones[number] for number in used]))
    for number in sorted(set(range(len(paths))) - used):
        is_unlikely = (1 - areas[number] / areas.sum()) ** len(found) < _BY_CHANCE
        if is_unlikely or np.isin(tones[number], seen).mean() < _SEEN_COLOURS:
            why = "" if is_unlikely else ", and its colours are unlike those of the other files"
            raise InputError(
                f"{paths[number]}: none of the good parts is found in it{why}; leave it out, or show parts that have it"
            )


def _sample(rng: np.random.Generator, part: Part, file: np.ndarray, warp: Warp, count: int) -> Sample:
    points = rng.integers(warp.size, size=(2 * count, 2))
    there, size = warp(points), np.array(file.shape[1::-1])
    on = (part.flat_face[points[:, 1], points[:, 0]] > 0) & ((there >= 0) & (there <= size - 1)).all(1)
    points, there = points[on][:count], there[on][:count]
    (left, top), (right, bottom) = (there.min(0).astype(int) - 16).clip(0), there.max(0).astype(int) + 16
    seen = np.broadcast_to(np.atleast_3d(part.pixels)[points[:, 1], points[:, 0]], (len(points), 3)).astype(float)
    return Sample.at(file[top:bottom, left:right], there - (left, top), points + part.origin, seen)


def _sides_on_file(part: Part, warp: Warp, tile_px: np.ndarray) -> np.ndarray:
    """The search gives the scale only to a few percent."""
    sides = mean_sides(warp(corners_of(part)))
    if abs(np.log(tile_px[0] / tile_px[1])) < 0.05:  # nothing tells a square's sides apart
        return np.full(2, sides.mean())
    return min(sides, sides[::-1], key=lambda each: np.abs(np.log(each / tile_px)).sum())
