"""What teaching learns in order to find a product: its shape, its size, its colours, its bevel and its nail holes."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np

from config.errors import InputError
from config.recipe import Header, Layout
from service.inspection.check import Track, evenly_spaced
from service.inspection.finder import RECTANGULAR, FillsFrame, Finder, OnBelt, find_part, px_per_mm, sight
from service.inspection.limits import tidy
from service.inspection.part.border import border_px, ground_beyond
from service.inspection.part.holes import usual_holes
from service.inspection.part.layout import differs_at_the_border, shows_ground
from service.inspection.part.locating import IN_PIECES, SIDE_BY_SIDE, NotWhole
from service.inspection.part.outline import along_sides
from service.inspection.part.palette import learn_palette
from service.inspection.part.shape import Shape, centroid, filled_share
from service.inspection.part.sides import Side

Scans = Callable[[int], np.ndarray]

_LOOKED_AT = 12  # scans, for the layout and the shape
_MOST_FOR_COLOURS = 60
_GROUND_SHARE = 0.25  # of those looked at, that must show ground
_NO_MARK = 0.1  # of the scan: a smaller shape may be a mark that some faces share
_CLEAR_SIDE, _SAME_SIZE = 1.3, 0.06  # the evidence of the faintest side, and the share by which sizes may differ
_LEAST_TURN, _MOST_BOW = np.radians(24), 0.012  # of a polygon; the second is a share of a side
_WIDEST_BEVEL_MM, _BEVEL_CONTRAST = 20, 0.05
_GROUND_PX, _GAP_CONTRAST = 8, 12  # outside a part; grey levels
_BORDER_SHARE = 0.25  # of the scans, in which a side must have been found at a border's inner edge
_NARROWEST_BORDER = 0.04  # of the widest: anything narrower is the rounding of the edge
_SAME_BORDER = 0.05  # of its width
_WAYS = (0, -1), (1, 0), (0, 1), (-1, 0)

_ANY_OUTLINE = Finder(OnBelt(), any_outline=True)
_NOT_FOUND = (
    "ground shows round the parts, but most scans have no one whole part whose edges can be seen ({}), so chips and "
    "wrong sizes would pass; scan one part at a time, with ground of another colour all round it, or give --layout "
    "frame to do without the geometry check"
)
_TWO_LANES = (
    f"{SIDE_BY_SIDE} in these scans, and each needs its own verdict; give each lane a line of its own, or crop the "
    "camera to one lane"
)


def find_layout(count: int, scan: Scans) -> Layout:
    """Raises InputError where parts lie on a conveyor and cannot be found."""
    some, clear, areas, causes = evenly_spaced(count, _LOOKED_AT), 0, [], []
    for picture in map(scan, some):
        try:
            seen = sight(picture, np.ones(2), _ANY_OUTLINE)
            if seen.edges.stands_out(seen.vertices):
                clear += min(side.evidence for side in seen.sides) > _CLEAR_SIDE
                areas.append(cv2.contourArea(seen.vertices.astype(np.float32)) / np.prod(picture.shape[:2]))
        except NotWhole as cause:
            causes.append(str(cause))
    # Faint outlines are believed if they are of one size, or a black tile on a dark belt would get no geometry check.
    alike = np.count_nonzero(np.abs(np.divide(areas, np.median(areas or 1)) - 1) < _SAME_SIZE)
    enough = max(_GROUND_SHARE * len(some), 3) if np.median(areas or 0) > _NO_MARK else len(some) // 2 + 1
    if 2 * clear > len(some) or alike >= enough:
        return "belt"
    if np.mean([shows_ground(scan(i)) for i in some]) < _GROUND_SHARE and not differs_at_the_border(map(scan, some)):
        return "frame"
    if 2 * len(causes) > len(some):
        raise _not_found(causes)
    return "belt"


def _not_found(causes: list[str]) -> InputError:
    cause = Counter(causes).most_common(1)[0][0]
    return InputError(_TWO_LANES if cause == SIDE_BY_SIDE else _NOT_FOUND.format(cause.partition(";")[0]))


def learn_finder(
    header: Header, sizes_px: Sequence[tuple[int, ...]], scan: Scans, track: Track
) -> tuple[Finder, dict[int, str]]:
    """How to find the part, and why each scan that has no whole one does not."""
    if header.layout == "frame":
        sides = np.sort(sizes_px)
        # The more the good scans vary in size, the less a small one says.
        shorter, longer = (0.75 * sides.min(0) ** 2 / sides.max(0)).astype(int).tolist()
        finder = Finder(FillsFrame(least_px=(shorter, longer)))
    else:
        finder = _on_a_belt(header, len(sizes_px), scan, track)
    causes, holes = {}, []
    for i in track(range(len(sizes_px)), "Finding parts"):
        try:
            part = find_part(scan(i), header, finder)
            holes += [part.holes.found] if part.holes else []
        except NotWhole as cause:
            causes[i] = str(cause)
    if header.layout == "belt" and 2 * len(causes) >= len(sizes_px):
        raise _not_found(list(causes.values()))
    if holes:
        taught = [tuple(map(tidy, hole)) for hole in usual_holes(holes)]
        finder = replace(finder, settings=finder.settings.model_copy(update={"holes": taught}))
    return finder, causes


def _on_a_belt(header: Header, count: int, scan: Scans, track: Track) -> Finder:
    scale = np.array(header.scale)
    known = OnBelt(dark_border=_has_dark_border(count, scan, scale))
    shape = _learn_shape(count, scan, scale, replace(_ANY_OUTLINE, settings=known))
    finder, outlines, causes = Finder(known, shape=shape), {}, []
    for i in track(evenly_spaced(count, _MOST_FOR_COLOURS), "Learning the outline"):
        try:
            seen = sight(picture := scan(i), scale, finder)
            if not shape:
                _need_no_gap(picture, seen.vertices)
            outlines[i] = seen.sides, seen.vertices
        except NotWhole as cause:
            causes.append(str(cause))
    if len(causes) >= len(outlines):
        raise _not_found(causes)

    sizes = np.sort([cv2.minAreaRect((vertices * scale).astype(np.float32))[1] for _, vertices in outlines.values()])
    off = np.abs(sizes / np.median(sizes, axis=0) - 1).max(1)
    usual = [i for i, each in zip(outlines, off, strict=True) if each <= max(np.median(off), _SAME_SIZE / 4)]
    fineness = px_per_mm(header, outlines[usual[0]][1])
    palette = learn_palette(((scan(i), along_sides(*outlines[i])) for i in usual), fineness)
    reach = int(min(_WIDEST_BEVEL_MM * fineness, sizes.min() / scale.max() / 5))
    bevel_px = _bevel_px([_profiles(scan(i), outlines[i][0], reach) for i in usual[:_LOOKED_AT]])
    width, length = np.median(sizes, axis=0).round(2).tolist()
    learned = {"size": None if shape else (width, length), "rim": tidy(bevel_px * scale.min())}
    return replace(finder, settings=known.model_copy(update=learned), palette=palette)


def _has_dark_border(count: int, scan: Scans, scale: np.ndarray) -> bool:
    """Whether a strip of one width often lies beyond two opposite sides.

    A shadow or the tile's flank lies beyond only one, and dirt or a roller has any width.
    """
    some, widths = evenly_spaced(count, _LOOKED_AT), []
    for picture in map(np.atleast_3d, map(scan, some)):
        with suppress(NotWhole):
            seen = sight(picture, scale, _ANY_OUTLINE)
            ground, reach = ground_beyond(picture, seen.vertices)
            facing = (max(seen.sides, key=lambda side: side.normal @ way) for way in _WAYS)
            own = np.array([border_px(picture, side, ground, reach) for side in facing])
            widths.append(own * (own > _NARROWEST_BORDER * reach))
    if not (found := np.reshape(widths, (-1, 4))).any():
        return False
    usual = np.median(found[found > 0])
    ways = ((found > 0) & (np.abs(found - usual) < 1 + _SAME_BORDER * usual)).sum(0)
    return bool(np.minimum(ways[:2], ways[2:]).max() >= max(_BORDER_SHARE * len(some), 3))


def _need_no_gap(scan: np.ndarray, corners: np.ndarray) -> None:
    """Two parts that lie in line make one rectangle, with a strip of ground through it."""
    for start, cause in (0, SIDE_BY_SIDE), (1, IN_PIECES):
        first, second, third, fourth = np.roll(corners, -start, axis=0)
        across = np.linspace(0.15, 0.85, int(np.linalg.norm(second - first)))[:, None]
        outside = _GROUND_PX / np.linalg.norm(fourth - first)
        along = np.r_[-outside, np.linspace(0.03, 0.97, 16), 1 + outside][:, None, None]
        places = (first + across * (second - first)) * (1 - along) + (fourth + across * (third - fourth)) * along
        x, y = np.rint(places).astype(int).clip(0, np.array(scan.shape[1::-1]) - 1).transpose(2, 0, 1)
        colours = scan[y, x].reshape(*x.shape, -1).astype(int)
        from_face = np.abs(colours - np.median(colours[1:-1], axis=(0, 1))).max(2)
        from_ends = np.abs(colours[1:-1] - colours[[0, -1], None]).max(3).min(0)
        from_beside = np.minimum(
            *(np.abs(colours - np.roll(colours, way * len(across) // 3, axis=1)).max(2) for way in (1, -1))
        )
        like_ground = (from_ends < from_face[1:-1] / 3) & (np.minimum(from_face, from_beside)[1:-1] > _GAP_CONTRAST)
        if like_ground.mean(0).max() > 0.9:
            raise NotWhole(cause)


def _learn_shape(count: int, scan: Scans, scale: np.ndarray, finder: Finder) -> Shape | None:
    """The most typical of the parts' outlines, unless they are rectangles or do not agree."""
    some, shapes = evenly_spaced(count, _LOOKED_AT), []
    for picture in map(scan, some):
        with suppress(NotWhole):
            seen = sight(picture, scale, finder)
            if filled_share(seen.vertices * scale) <= RECTANGULAR:
                shapes.append(_shape_of(seen.sides, seen.vertices, scale))
    if 2 * len(shapes) <= len(some):
        return None
    is_curved = 2 * sum(shape.is_curved for shape, _ in shapes) > len(shapes)
    candidates = [shape for shape, _ in shapes if shape.is_curved == is_curved]
    misfits = np.array([[_misfit(shape, outline) for _, outline in shapes] for shape in candidates])
    typical = np.median(misfits, axis=1)
    return candidates[typical.argmin()] if typical.min() < _SAME_SIZE else None


def _misfit(shape: Shape, outline: np.ndarray) -> float:
    """As a share of its size, with what it had to be stretched by."""
    (box, misfit), size = shape.laid_over(outline), np.ptp(shape.points, axis=0)
    return misfit / size.max() + float(np.abs(np.linalg.norm(box[[1, 3]] - box[0], axis=1) / size - 1).max())


def _shape_of(sides: list[Side], vertices_px: np.ndarray, scale: np.ndarray) -> tuple[Shape, np.ndarray]:
    """Turned so that it lies square to the belt, and its outline as it was found."""
    outline, vertices = along_sides(sides, vertices_px) * scale, vertices_px * scale
    along = np.roll(vertices, -1, axis=0) - vertices
    angles, lengths = np.arctan2(along[:, 1], along[:, 0]), np.linalg.norm(along, axis=1)
    bows = np.abs([side.curve[2] / side.half_px / 2 for side in sides])
    is_curved = bool(
        (np.diff(angles, append=angles[0]) % (2 * np.pi)).min() < _LEAST_TURN
        or bows.max() > 2 * _MOST_BOW
        or np.median(bows) > _MOST_BOW
    )
    if is_curved:
        points = cv2.convexHull(outline.astype(np.float32))[:, 0].astype(float)
        skews = np.radians([cv2.minAreaRect(points.astype(np.float32))[2]])
    else:
        points, skews = vertices, angles[lengths > 0.9 * lengths.max()]
    skew = min((skews + np.pi / 4) % (np.pi / 2) - np.pi / 4, key=abs)
    upright = np.array([[np.cos(skew), -np.sin(skew)], [np.sin(skew), np.cos(skew)]])
    return Shape((points - centroid(points)) @ upright, is_curved), outline


def _profiles(scan: np.ndarray, sides: list[Side], reach: int) -> np.ndarray:
    """(4, reach): the light from the edge inwards, against that at the end, of the sides that face each way."""
    profiles = []
    for way in _WAYS:
        side = max(sides, key=lambda side: side.normal @ way)
        x, y = (
            np.rint(side.at(np.linspace(-0.6, 0.6, 60))[:, None] - np.arange(reach)[:, None] * side.normal)
            .astype(int)
            .T
        )
        light = np.median(scan[y, x].reshape(*x.shape, -1).mean(2), axis=1) + 10
        profiles.append(light / light[-3:].mean())
    return np.array(profiles)


def _bevel_px(profiles: list[np.ndarray]) -> int:
    """How far in any side is lit unlike the face. The lens blurs the first few pixels."""
    unlike = np.abs(np.median(profiles, axis=0) - 1)[:, 4:] > _BEVEL_CONTRAST
    widest = int(np.logical_and.accumulate(unlike, axis=1).sum(1).max())
    return widest + 7 if widest else 0
