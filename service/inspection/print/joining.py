"""Where good tiles lie against each other: on one face, or overlapping as cuts from one master."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.patches import normal_equations
from service.inspection.check import Track, evenly_spaced
from service.inspection.part.part import Part
from service.inspection.print.aligning import align_patterns, align_pixels
from service.inspection.print.design import is_a_match
from service.inspection.print.index import Index
from service.inspection.print.pattern import BLANK
from service.inspection.print.placing import Look, Place, leads_for, place_at
from service.inspection.print.warp import TERMS, Matches, Warp, mapped

LEAST_LIKENESS = 0.55  # of two tiles where they overlap

_LEADS, _VOTES = 40, 150_000  # for each tile
_SAME_FACE, _NEAR_FACE, _MOSTLY = 0.96, 0.8, 0.75  # two overlaps, and the share of tiles that have the first
_ASKEW = 0.015
_ALIGNED = 4  # of a tile's neighbours, beside the one that it is joined to
_ASTRAY = 0.06  # of a tile's side: two tiles that disagree by more with the rest only look alike
_LOOSER = 4.0  # than its own patches say, a match is taken to be. Else the fit would gain by shrinking the design

Pair = tuple[int, Place]  # a tile, and its place on another, whose number is the place's sheet


@dataclass(frozen=True, slots=True)
class Join:
    """The tiles of one sheet."""

    warps: dict[int, Warp]  # by tile: from its pixels to the sheet's


def join(looks: Sequence[Look], part: Callable[[int], Part], cell_px: int, track: Track) -> list[Join]:
    """Every tile is in one. A tile that meets no other is alone."""
    pairs = _pairs(looks, cell_px, track)
    if len({tile for tile, place in pairs if place.overlap > _SAME_FACE}) > _MOSTLY * len(looks):
        pairs = [pair for pair in pairs if pair[1].overlap > _NEAR_FACE]  # faces may share a piece, and stay faces
    groups, tree = _grown(looks, pairs, cell_px)
    group_of = {tile: group for group in groups for tile in group}
    agreeing = [
        pair for pair in pairs if pair[1].sheet in group_of[pair[0]] and _agrees(pair, looks, group_of[pair[0]])
    ]
    matched: dict[int, list[tuple[int, Matches]]] = {}
    for tile in track(range(len(looks)), "Joining the prints"):
        own = sorted((place for each, place in agreeing if each == tile), key=lambda place: place.overlap)
        chosen = {place.sheet: place for place in (own[i] for i in evenly_spaced(len(own), _ALIGNED))}
        chosen |= {place.sheet: place for each, place in tree if each == tile}
        found = ((other, _matches(part, looks, tile, place, cell_px)) for other, place in chosen.items())
        matched[tile] = [(other, matches) for other, matches in found if matches]
    joins = [Join(_adjusted(group, looks, matched)) for group in groups]

    blank = [tile for tile, look in enumerate(looks) if len(group_of[tile]) == 1 and look.pattern.strength < BLANK]
    if len(blank) > 1:
        joins = [each for each in joins if next(iter(each.warps)) not in blank]
        joins.append(Join({tile: Warp.affine(looks[tile].size, looks[tile].poses[0].affine) for tile in blank}))
    return joins


def _pairs(looks: Sequence[Look], cell_px: int, track: Track) -> list[Pair]:
    """The best first."""
    upright = [look.poses[0].pattern for look in looks]
    index, pairs = Index.of(upright, max(max(each.cells.shape) for each in upright) + 8), []
    for tile in track(range(len(looks)), "Comparing the prints"):
        best: dict[int, Place] = {}
        for pose, lead in leads_for(looks[tile], index, _LEADS, most_votes=_VOTES):
            if lead.sheet != tile and lead.sheet not in best:
                place = place_at(looks[tile], pose, lead, upright, cell_px)
                if is_a_match(place, LEAST_LIKENESS):
                    best[lead.sheet] = place
        pairs += [(tile, place) for place in best.values()]
    return sorted(pairs, key=lambda pair: -pair[1].merit)


def _square(affine: np.ndarray) -> np.ndarray:
    return np.vstack([affine, (0, 0, 1)])


def _onto_other(pair: Pair, looks: Sequence[Look]) -> np.ndarray:
    """(3, 3): from a tile's pixels to the other's."""
    warp = pair[1].warp
    affine = np.column_stack([warp.slopes, warp(np.zeros((1, 2)))[0]])
    return np.linalg.inv(_square(looks[pair[1].sheet].poses[0].affine)) @ _square(affine)


def _grown(looks: Sequence[Look], pairs: list[Pair], cell_px: int) -> tuple[list[dict[int, np.ndarray]], list[Pair]]:
    """For each sheet, a (3, 3) map onto it from each of its tiles; and the pairs by which those were joined."""
    group_of = [{tile: _square(look.poses[0].affine)} for tile, look in enumerate(looks)]
    tree = []
    for tile, place in pairs:
        moved, kept = group_of[tile], group_of[place.sheet]
        if moved is not kept and _lie_square((tile, place), looks, cell_px):
            change = kept[place.sheet] @ _onto_other((tile, place), looks) @ np.linalg.inv(moved[tile])
            if len(moved) > len(kept):
                moved, kept, change = kept, moved, np.linalg.inv(change)
            for each, affine in moved.items():
                kept[each], group_of[each] = change @ affine, kept
            tree.append((tile, place))
    return list({id(group): group for group in group_of}.values()), tree


def _roughly(pair: Pair, looks: Sequence[Look], cell_px: int) -> tuple[Warp, Warp]:
    """From a tile's pixels to the other's: as their sides say, and as their patterns do."""
    look, other = looks[pair[0]], looks[pair[1].sheet]
    start = Warp.affine(look.size, _onto_other(pair, looks)[:2])
    return start, align_patterns(look.pattern, other.pattern, look.points, start, cell_px)


def _lie_square(pair: Pair, looks: Sequence[Look], cell_px: int) -> bool:
    """Two faces may be cut from one picture at a slight angle, and cannot then be laid on one sheet."""
    start, warp = _roughly(pair, looks, cell_px)
    return bool(np.abs(warp.slopes @ np.linalg.inv(start.slopes) - np.eye(2)).max() < _ASKEW)


def _agrees(pair: Pair, looks: Sequence[Look], group: dict[int, np.ndarray]) -> bool:
    tile, place = pair
    difference = (group[place.sheet] @ _onto_other(pair, looks) - group[tile])[:2]
    return bool(np.abs(mapped(difference, place.warp.grid(2))).max() < _ASTRAY * looks[tile].size.max())


def _matches(
    part: Callable[[int], Part], looks: Sequence[Look], tile: int, place: Place, cell_px: int
) -> Matches | None:
    """From a tile's pixels to the other's."""
    look, other = looks[tile], part(place.sheet)
    start, warp = _roughly((tile, place), looks, cell_px)
    picture = cv2.merge([other.grey, other.flat_face])
    warp, found = align_pixels(part(tile).grey, picture, look.points, start, warp, cell_px)
    near = (found.squares(warp(found.points)) < 16) & (found.sureness[:, 0, 0] > 0)
    return Matches(found.points[near], found.targets[near], found.sureness[near]) if near.any() else None


def _adjusted(
    group: dict[int, np.ndarray], looks: Sequence[Look], matched: dict[int, list[tuple[int, Matches]]]
) -> dict[int, Warp]:
    """All the tiles' warps at once, so that a ring of tiles closes, and each one's shrinkage is taken out."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    starts = {tile: Warp.affine(looks[tile].size, affine[:2]) for tile, affine in sorted(group.items())}
    columns = {tile: 2 * TERMS * number + np.arange(2 * TERMS).reshape(2, -1) for number, tile in enumerate(starts)}
    stiffness = np.concatenate([warp.stiffness for warp in starts.values()])
    right, entries = np.zeros(len(stiffness)), [(stiffness, *[np.arange(len(stiffness))] * 2)]
    for tile, warp in starts.items():
        for other, found in matched[tile]:
            terms = np.hstack([warp.terms(found.points), -starts[other].terms(found.targets)])
            back = np.linalg.inv(starts[other].slopes)
            sureness = back.T @ found.sureness @ back / _LOOSER**2
            block, pull = normal_equations(terms, sureness, starts[other](found.targets) - warp(found.points))
            both = np.hstack([columns[tile], columns[other]]).ravel()
            entries.append((block.ravel(), np.repeat(both, len(both)), np.tile(both, len(both))))
            right[both] += pull
    values, *places = map(np.concatenate, zip(*entries, strict=True))
    change = spsolve(sparse.csc_array((values, tuple(places))), right, "MMD_AT_PLUS_A")
    return {tile: Warp(warp.size, warp.weights + change[columns[tile]].T) for tile, warp in starts.items()}
