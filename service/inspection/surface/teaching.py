"""Teaching the surface check: networks that tell planted faults from good cells, and a limit from held-out parts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

import cv2
import numpy as np

from service.inspection.check import FOLDS, LEAST_PARTS, Arrays, TrainingSet
from service.inspection.limits import ONE_ODD_IN, outliers, prediction_limit, robust_spread, tidy
from service.inspection.part.part import EDGE_PX, Part
from service.inspection.surface import planting
from service.inspection.surface.features import features_of
from service.inspection.surface.findings import CONTRAST, LINE_LENGTH_PX, SurfaceFindings
from service.inspection.surface.log_image import CELL, LOG_UNIT, LogImage, log_image_of
from service.inspection.surface.network import Network, fit
from service.inspection.surface.reading import RIM_PX, Classifier

_FAULTS = 800
_FAULTS_PER_PART = 50
_SPACING_PX = 256
_GOOD_CELLS = 120_000  # that are learned from: half of them the most striking of their part
_LEAST_ODDS = 3.0  # logarithm: the limit never lies below what the networks themselves call a fault
_TAIL_OFFSET = 6.0  # the logarithm of evidence plus this is about normal
_GRAIN_MARGIN = np.log(1.6)
_SPOTS_PX, _LINES_PX = (2, 3, 4, 6, 8, 12, 18, 28, 44), (0.25, 0.4, 0.6, 1, 1.5, 2.5, 4, 7)
_TRIALS = 10
_MOST_UNKNOWN = 0.5  # of the print of a part that is learned from
_SUSPECT = 6  # standard deviations by which a part's peak in some feature stands out from the others'

# Changes the pixels near x, y of the part at this place in the training set; returns a label, and where the fault is.
Plant = Callable[[np.ndarray, int, int, int], tuple[int, np.ndarray]]
Preprocessor = Callable[[Part], LogImage]
Planted = tuple[int, int, np.ndarray]  # the part, the label, and the features of the fault's cells


@dataclass(frozen=True, slots=True)
class _Seen:
    cells: np.ndarray
    spreads: np.ndarray
    detail: np.ndarray
    unknown: float  # the share of its print


def teach(training_set: TrainingSet, by_print: bool) -> tuple[float, Arrays]:
    """The limit and the arrays of one detector: of the parts with their print taken away, or as they are."""
    sound = [
        i for i in range(len(training_set.names)) if i not in training_set.left_out
    ]  # as far as the other checks can tell
    sound = sound if len(sound) >= LEAST_PARTS else list(range(len(training_set.names)))
    rng, in_colour = np.random.default_rng(0), all(training_set.part(i).in_colour for i in training_set.some(3))

    rim_px = EDGE_PX if by_print else RIM_PX  # on a levelled face, the least blur from the ground is a line

    def preprocess(part: Part) -> LogImage:
        return log_image_of(part.levelled if by_print else part, rim_px, in_colour)

    seen = [
        _see(rng, preprocess, part, _GOOD_CELLS // len(training_set.names))
        for part in training_set.parts("Learning the surface")
    ]
    if by_print:
        sound = [i for i in sound if seen[i].unknown < _MOST_UNKNOWN] or sound
    usual_detail = np.median([seen[i].detail for i in sound], axis=0)

    def any_fault(pixels: np.ndarray, x: int, y: int, place: int) -> tuple[int, np.ndarray]:
        return planting.plant(rng, pixels, x, y, np.sqrt(seen[place].detail * usual_detail))

    kept = _unsuspected(seen, sound)
    faults = list(_planted(rng, training_set, preprocess, kept, [any_fault] * _FAULTS, "Planting faults"))
    context = features_of(preprocess(training_set.part(0))).context
    for last_round in False, True:
        folds = [
            _fit_fold(rng, seen, kept, faults, k, context) for k in training_set.track(range(FOLDS), "Weighing them")
        ]
        peaks = np.array([folds[i % FOLDS](each.cells).max(1) for i, each in enumerate(seen)])
        classifiers = [Classifier(network, np.median(peaks[kept], axis=0), by_print) for network in folds]
        held_out = np.array([classifiers[i % FOLDS].evidence(each.cells).max() for i, each in enumerate(seen)])
        tails = np.log(np.maximum(held_out + _TAIL_OFFSET, 1))
        least = max(_LEAST_ODDS - float(classifiers[0].usual[planting.DARK_LINE]), _LEAST_ODDS)
        if last_round:
            break
        odd = [sound[i] for i in outliers(tails[sound], floor=np.log(least + _TAIL_OFFSET))]
        training_set.leave_out(odd, "surface")
        usual = [i for i in sound if i not in odd]
        if usual == kept:
            break
        kept = usual

    training_set.without_fold["surface"] = [classifier.arrays() for classifier in classifiers]
    limit = tidy(max(np.exp(prediction_limit(tails[kept], training_set.false_reject)) - _TAIL_OFFSET, least))
    spot_px, line_px = [
        _smallest_caught(rng, training_set, preprocess, kept, classifiers, limit, sizes, shape)
        for sizes, shape in ((_SPOTS_PX, _spot), (_LINES_PX, _line))
    ]
    scores = dict(enumerate(np.maximum(held_out / limit, 0).tolist()))
    training_set.findings["surface"] = SurfaceFindings(scores, training_set.header.mm_per_px, spot_px, line_px)
    spreads = np.array([seen[i].spreads for i in kept])
    grain = {"grain": (spreads.max(0) + spreads.min(0)) / 2, "grain_room": np.ptp(spreads, axis=0) / 2 + _GRAIN_MARGIN}
    classifier = Classifier(Network.mean(folds), classifiers[0].usual, by_print)
    reading = {"in_colour": np.array(in_colour), "by_print": np.array(by_print), "rim_px": np.array(rim_px)}
    return limit, classifier.arrays() | grain | reading


def _unsuspected(seen: list[_Seen], parts: list[int]) -> list[int]:
    """Those that no feature sets apart. Networks that learned from a marked part would take its like for good."""
    peaks = np.array([seen[i].cells.max(1) for i in parts])
    above = peaks - np.median(peaks, axis=0)
    spread = robust_spread(peaks) + 0.05 * np.median(peaks, axis=0).clip(1)
    standing = (above / spread).max(1)
    suspects = [parts[i] for i in np.argsort(-standing)[: len(parts) // ONE_ODD_IN] if standing[i] > _SUSPECT]
    return [i for i in parts if i not in suspects]


def _see(rng: np.random.Generator, preprocess: Preprocessor, part: Part, most: int) -> _Seen:
    image = preprocess(part)
    features = features_of(image)
    cells, most = features.table[:, features.on_part], max(most, 1000)
    if cells.shape[1] > most:
        striking = ((cells - cells.mean(1, keepdims=True)) / (cells.std(1, keepdims=True) + 0.05)).clip(0) ** 3
        order = np.argsort(-striking.sum(0))
        cells = cells[:, np.concatenate([order[: most // 2], rng.choice(order[most // 2 :], most // 2, replace=False)])]
    middle = tuple(
        slice(max(side // 2 - 256, side // 10), min(side // 2 + 256, side - side // 10)) for side in part.grey.shape
    )
    planes = [image.light, *(cv2.resize(plane, None, fx=2, fy=2) for plane in image.colours)]
    light, *colours = (planting.detail_by_width(plane[middle].astype(np.float32) / LOG_UNIT) for plane in planes)
    detail = np.array([light, np.max(colours, axis=0)] if colours else [light]) + 1e-6
    return _Seen(cells, features.spreads, detail, part.printed.unknown if part.printed else 0)


def _planted(
    rng: np.random.Generator,
    training_set: TrainingSet,
    preprocess: Preprocessor,
    parts: list[int],
    plants: list[Plant],
    title: str,
) -> Iterator[Planted]:
    """Several to a part, far enough apart, going round the parts until all are planted."""
    waiting = training_set.track(plants, title)
    for place in cycle(parts):
        part = training_set.part(place)
        pixels, mask = part.pixels.copy(), part.mask(0)
        grid = np.maximum(np.array(mask.shape) // _SPACING_PX, 1)
        rooms = rng.permutation(grid.prod())[: np.clip(grid.prod() // 2, 2, _FAULTS_PER_PART)]
        points = (np.column_stack(np.unravel_index(rooms, grid)) + rng.random((len(rooms), 2))) * mask.shape / grid
        points = points.astype(int)[mask[tuple(points.astype(int).T)] > 0]
        done = [plant(pixels, x, y, place) for (y, x), plant in zip(points.tolist(), waiting, strict=False)]
        if done:
            table = features_of(preprocess(replace(part, pixels=pixels))).table
            for label, where in done:
                if len(where := where[mask[tuple(where.T)] > 0] // CELL):
                    cells = np.unique(np.ravel_multi_index(where.T, table.shape[1:]))
                    yield place, label, table.reshape(len(table), -1)[:, cells]
        if len(done) < len(points):
            return


def _fit_fold(
    rng: np.random.Generator, seen: list[_Seen], kept: list[int], faults: list[Planted], fold: int, context: int
) -> Network:
    """Without every fourth part, on which it is then tried."""
    parts = {i for i in kept if i % FOLDS != fold}
    good = np.hstack([seen[i].cells for i in sorted(parts)])
    count = planting.TINT + len(seen[0].detail) - 1
    families = [[cells for i, label, cells in faults if i in parts and label == f] for f in range(count)]
    return Network.side_by_side([fit(rng, good, len(parts), family, context) for family in families])


def _spot(rng: np.random.Generator, width_px: float) -> np.ndarray:
    return planting.spot(rng, width_px, soft=0).cover


def _line(rng: np.random.Generator, width_px: float) -> np.ndarray:
    """One that is narrower than a pixel darkens the pixel by its share."""
    return planting.line(rng, max(width_px, 1), LINE_LENGTH_PX, crooked=0.5).cover * min(width_px, 1)


def _smallest_caught(
    rng: np.random.Generator,
    training_set: TrainingSet,
    preprocess: Preprocessor,
    parts: list[int],
    classifiers: list[Classifier],
    limit: float,
    sizes: tuple[float, ...],
    shape: Callable[[np.random.Generator, float], np.ndarray],
) -> float | None:
    """The least size from which nine in ten are caught, each by networks that never saw its part."""

    def plant(step: int, pixels: np.ndarray, x: int, y: int, _: int) -> tuple[int, np.ndarray]:
        cover = shape(rng, sizes[step])
        return step, planting.paint(pixels, x, y, cover / cover.max(), np.log1p(-CONTRAST * cover.max()))

    plants: list[Plant] = [partial(plant, i % len(sizes)) for i in range(len(sizes) * _TRIALS)]
    caught: list[list[bool]] = [[] for _ in sizes]
    for place, step, cells in _planted(rng, training_set, preprocess, parts, plants, "Trying small faults"):
        caught[step].append(classifiers[place % FOLDS].evidence(cells).max() > limit)
    enough = (
        size
        for step, size in enumerate(sizes)
        if all(np.mean(own or [False]) >= 0.9 for own in caught[step : step + 2])
    )
    return next(enough, None)
