"""Teaching the print: from the printer's files, or from the good tiles alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from kernels.block_means import block_means
from service.inspection.check import TrainingSet
from service.inspection.limits import tidy
from service.inspection.part.light import Light
from service.inspection.part.part import Part
from service.inspection.part.printed import TRUSTED
from service.inspection.print.design import Design, Patch, PrintSettings
from service.inspection.print.findings import PrintFindings
from service.inspection.print.from_files import learn_printing
from service.inspection.print.joining import Join, join
from service.inspection.print.mosaic import Mosaic, balance
from service.inspection.print.pattern import BLANK, cell_px_for
from service.inspection.print.placing import Look, sides_of
from service.inspection.print.trust import Trust

_LOOKED_AT = 12  # parts, for the trust and for the light's first guess
_LEAST_KNOWN = 0.5  # of a new tile, on average, for a design to be of use
_LIKENESS = 0.7, 0.55  # a tile is placed from this share of a usual good one's likeness, and always from the second
_FACE_AREA = 1.2  # tiles: a sheet that is larger was joined from cuts
_FEW_EXAMPLES = 5  # where other faces have more, a face that came once or twice is taken for a mistake
_KINDRED = 12  # grey levels in mean colour, beyond the other faces' range, from which a rare face is a stray
_MOSTLY_BLANK = 0.6  # of the tiles: the rest may then be marked ones, which must not be learned as a print
_FEW_LONE_FACES = 0.15  # of the tiles: if no more had a face that came once, a face that never came is a reject
_PATCH_BYTES = 2**27  # of the design as it would be without each part, which teaching asks for many times
_ALL = 0.9  # of a tile: with more unknown than this it was not found at all


@dataclass(frozen=True, slots=True)
class TaughtPrint:
    """A design, and the same design as it would be without any one of the parts that it was built from."""

    design: Design
    patch: Callable[[int], Patch | None] = lambda _: (
        None
    )  # of the design without a part, by its place in the training set

    def without(self, place: int) -> Design:
        return replace(self.design, held_out=partial(self.patch, place))

    @property
    def settings(self) -> PrintSettings:
        return PrintSettings(most_unknown=self.design.most_unknown)


@dataclass(frozen=True, slots=True)
class _Draft:
    """A design's colours, before it is known how closely good tiles follow them."""

    sheets: list[tuple[np.ndarray, np.ndarray]]  # uint8 RGB, and 255 where that is known
    light: Light
    tile_px: np.ndarray
    mosaic_of: dict[int, tuple[int, Mosaic]]  # by tile that went into it: the sheet, and what that was built from

    def patch(self, trust: Trust, place: int) -> Patch | None:
        """What the design would hold without this tile."""
        if place not in self.mosaic_of:
            return None
        number, mosaic = self.mosaic_of[place]
        corner, *colours = mosaic.without(place)
        return number, corner, trust.sheet(*colours)


def teach_print(training_set: TrainingSet, files: Sequence[Path]) -> TaughtPrint | None:
    """None if there is no file, and the parts do not repeat each other enough."""
    tile_px = _usual_sides([training_set.part(i) for i in training_set.some(_LOOKED_AT)])
    light = _first_light(training_set, cell_px_for(tile_px))
    looks = [Look.at(part, tile_px, light) for part in training_set.parts("Looking at the print")]
    if files:
        draft = _from_files(files, training_set, looks, tile_px, light.cell_px)
    else:
        draft = _from_tiles(training_set, looks, tile_px, light.cell_px)
    if not (draft and (taught := _with_trust(draft, training_set, bool(files)))):
        return None

    tried = training_set.track(range(len(looks)), "Trying the design")
    unknown = np.array([taught.without(i).on(training_set.part(i)).unknown for i in tried])
    strays = [i for i in np.flatnonzero(unknown > _ALL).tolist() if i not in draft.mosaic_of]
    lone = [training_set.names[i] for i in np.flatnonzero(unknown > _ALL).tolist() if i in draft.mosaic_of]
    unknown = np.delete(unknown, strays)
    known = 1 - float(unknown.mean())
    training_set.findings["print"] = findings = _findings(taught.design, len(files), known)
    if known < _LEAST_KNOWN:
        return None
    training_set.leave_out(strays, "print")
    if (most_unknown := _most_unknown(unknown, training_set, findings.are_cuts)) < 1:
        cure = "if it is not of this product, leave it out, and if it is, give more parts"
        training_set.notes += [
            f"{name}: no other part has its print, so it was learned as a face; {cure}" for name in lone
        ]
    return replace(taught, design=replace(taught.design, most_unknown=most_unknown))


def _from_files(
    files: Sequence[Path], training_set: TrainingSet, looks: list[Look], tile_px: np.ndarray, cell_px: int
) -> _Draft | None:
    printing = learn_printing(files, training_set, looks, tile_px, cell_px)
    sheets = [(each, np.broadcast_to(np.uint8(255), each.shape[:2])) for each in printing.colours]
    return _Draft(sheets, printing.light, printing.tile_px, {})


def _from_tiles(training_set: TrainingSet, looks: list[Look], tile_px: np.ndarray, cell_px: int) -> _Draft | None:
    if np.mean([look.pattern.strength < BLANK for look in looks]) > _MOSTLY_BLANK:
        return None
    joins = _without_strays(join(looks, training_set.part, cell_px, training_set.track), training_set)
    if (joined := sum(len(each.warps) for each in joins if len(each.warps) > 1) / len(looks)) < _LEAST_KNOWN:
        training_set.findings["print"] = PrintFindings(0, len(joins), len(joins), False, joined, is_used=False)
        return None
    classes = np.unique(
        training_set.classes.of_part if training_set.classes else [0] * len(looks), return_inverse=True
    )[1]
    shades = balance(joins, training_set.part, classes, cell_px)
    mosaics = [Mosaic(each, training_set.part, shades) for each in training_set.track(joins, "Building the design")]
    mosaic_of = {tile: (number, each) for number, each in enumerate(mosaics) for tile in each.warps}
    return _Draft([each.colours() for each in mosaics], shades.light, tile_px, mosaic_of)


def _with_trust(draft: _Draft, training_set: TrainingSet, from_files: bool) -> TaughtPrint | None:
    """The design, with its trust and the likeness that it asks of a tile. None if it is of no use."""
    full = Trust.full()
    sheets = [full.sheet(*each) for each in draft.sheets]
    design = Design.of(sheets, draft.light, draft.tile_px, _LIKENESS[1] * _LIKENESS[0])
    if not (
        trust := _learn_trust(training_set, TaughtPrint(design, lru_cache(1)(partial(draft.patch, full))), from_files)
    ):
        return None
    for sheet, each in zip(sheets, draft.sheets, strict=True):
        sheet[:] = trust.sheet(*each)
    places = (
        design.place(Look.at(training_set.part(i), draft.tile_px, draft.light)) for i in training_set.some(_LOOKED_AT)
    )
    usual = np.median([place.likeness for place in places if place] or [1])
    design = replace(design, least_likeness=min(_LIKENESS[0] * float(usual), _LIKENESS[1]))
    remembered = max(int(_PATCH_BYTES / (4 * draft.tile_px.prod())), 2)
    return TaughtPrint(design, lru_cache(remembered)(partial(replace(draft, sheets=[]).patch, trust)))


def _usual_sides(parts: list[Part]) -> np.ndarray:
    """The width and height of the first, as the median of all, whichever way round they lie."""
    sides = np.array([sides_of(part) for part in parts])
    usual = np.median(np.sort(sides), axis=0)
    return usual if sides[0, 0] <= sides[0, 1] else usual[::-1]


def _first_light(training_set: TrainingSet, cell_px: int) -> Light:
    """From the columns of the scans alone, so that a highlight is not taken for a pattern that all tiles share."""
    columns: dict[int, list[np.ndarray]] = {}
    for part in map(training_set.part, training_set.some(3 * _LOOKED_AT)):
        skip, face = -part.origin[0] % cell_px, part.flat_face
        grey, on = (block_means(each[:, skip:], cell_px, cell_px) for each in (part.grey, face))
        usual = cv2.mean(part.grey, face)[0] + 1
        for x in np.flatnonzero((on == 255).any(0)).tolist():
            columns.setdefault((part.origin[0] + skip) // cell_px + x, []).append(
                (grey[on[:, x] == 255, x] + 1.0) / usual
            )
    known = sorted(columns)
    gains = np.interp(np.arange(known[-1] + 1), known, [np.median(np.concatenate(columns[x])) for x in known])
    gains = cv2.GaussianBlur(gains[None], (0, 0), 1.5, borderType=cv2.BORDER_REPLICATE)
    return Light(np.dstack([gains / np.median(gains), 0 * gains]).astype(np.float32), cell_px)


def _without_strays(joins: list[Join], training_set: TrainingSet) -> list[Join]:
    """A face that came once may be a rare one. It is a stray if the others came often, or are of another colour."""
    counts = np.array([len(each.warps) for each in joins])
    if not (is_rare := counts <= 2).any() or counts[is_rare].sum() > counts.sum() / 3:
        return joins
    parts = [[training_set.part(tile) for tile in list(each.warps)[:_LOOKED_AT]] for each in joins]
    colours = [np.array([cv2.mean(part.pixels, part.flat_face)[:3] for part in some]) for some in parts]
    common = np.concatenate([each for each, rare in zip(colours, is_rare, strict=True) if not rare])
    # With `usual` examples of each face on average, so many faces would come once.
    usual = counts[~is_rare].mean()
    are_expected = len(joins) * usual * np.exp(-usual) > 0.1 or usual < _FEW_EXAMPLES

    def is_stray(number: int) -> bool:
        away = np.linalg.norm(colours[number].mean(0) - common, axis=1).min()
        return bool(away > _KINDRED + np.linalg.norm(common.std(0))) or (counts[number] == 1 and not are_expected)

    return [each for number, each in enumerate(joins) if not (is_rare[number] and is_stray(number))]


def _learn_trust(training_set: TrainingSet, draft: TaughtPrint, from_files: bool) -> Trust | None:
    """None if taking the design away leaves more detail than there was, as where tiles only looked alike."""
    tiles, gains = [], []
    for place in training_set.some(_LOOKED_AT):
        printed = draft.without(place).on(part := training_set.part(place))
        part = part.with_print(printed)
        counts = cv2.erode(cv2.inRange(printed.trust, TRUSTED, 255) & part.flat_face, np.ones((15, 15), np.uint8))
        if counts.mean() > 0.1 * 255:
            tiles.append((cv2.cvtColor(printed.expected, cv2.COLOR_RGBA2GRAY), part.levelled.grey, counts))
            gains.append(_detail(part.levelled.grey, counts) / _detail(part.grey, counts))
    return Trust.learn(tiles) if tiles and (from_files or np.median(gains) < 1) else None


def _detail(grey: np.ndarray, mask: np.ndarray) -> float:
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.5)
    return (cv2.norm(smooth - cv2.blur(smooth, (25, 25)), cv2.NORM_L2, mask) + 1e-3) / (cv2.mean(smooth, mask)[0] + 1)


def _most_unknown(unknown: np.ndarray, training_set: TrainingSet, are_cuts: bool) -> float:
    """Far more than the good tiles had, each against the design without it. A few rare faces do not widen it."""
    is_lone = unknown > _ALL
    if not are_cuts and is_lone.mean() <= _FEW_LONE_FACES:
        unknown = unknown[~is_lone]
    most = float(np.quantile(unknown, 0.97, method="lower" if len(unknown) > 30 else "higher"))
    if most < _ALL:
        return tidy(min(1.5 * most + 0.25, _ALL))
    training_set.notes.append(
        f"{is_lone.mean():.0%} of the parts have a print that no other has, so a print that is not known "
        "cannot be rejected for that; give more parts, or --design"
    )
    return 1.0


def _findings(design: Design, files: int, known: float) -> PrintFindings:
    areas = np.array([pattern.known.sum() for pattern in design.patterns]) * design.light.cell_px**2
    areas = areas / design.tile_px.prod()
    return PrintFindings(files, len(areas), float(areas.sum()), areas.max() > _FACE_AREA, known, known >= _LEAST_KNOWN)
