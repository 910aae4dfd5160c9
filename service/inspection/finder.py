"""From a scan to one whole part, by the [part] table of a recipe and what teaching learned of the product."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import cv2
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from config.checks import SIZE_CHECK
from config.files import Table
from config.products import PRODUCT_KINDS
from config.recipe import Header
from kernels.chips import PALETTES, TONES
from kernels.cielab import SRGB_LEVELS
from service.inspection.part.border import border_px, ground_beyond
from service.inspection.part.breakage import Rim, trace_rim
from service.inspection.part.edge_points import EdgePoints, edge_points
from service.inspection.part.ground import Ground
from service.inspection.part.holes import fill_holes, find_holes
from service.inspection.part.locating import (
    IN_PIECES,
    NO_PART,
    RIGHT_ANGLES,
    RUNS_OFF,
    SECOND_PART,
    SIDE_BY_SIDE,
    ExpectedPart,
    NotWhole,
    locate,
)
from service.inspection.part.outline import UNIT_SQUARE, Outline, outline_of, oval_through, top_side
from service.inspection.part.palette import Palette
from service.inspection.part.part import Part
from service.inspection.part.shape import Shape, filled_share
from service.inspection.part.sides import Side, fit_sides, moved_out, vertices_of
from service.inspection.print.design import Design
from service.inspection.print.edge import without_veins

SMALLEST_PX = 32
RECTANGULAR = 0.95  # of the smallest rectangle round it, that a rectangle with rounded corners fills
USUAL_SIDE_MM, LEAST_PX_PER_MM = 300, 1.5  # that a part with no scale is taken to have
UNSEEN = "an edge of the part cannot be told from the conveyor"

_SURROUND_PX = 12  # of ground, kept so that filters meet the edge of a straight part as they do that of a skewed one
_GROUND_CELLS = 1.5  # outside the part, where the ground is read
_LEAST_EVIDENCE = 0.4  # for a side
_SPLIT_PX, _SPLIT_CONTRAST = 4, 12  # the depth of chips that may be the ends of a break, and how even its colour is


class OnBelt(Table):
    """The [part] table of a recipe whose parts lie on a conveyor."""

    size: tuple[PositiveFloat, PositiveFloat] | None = Field(None, description="where a faint side is looked for")
    rim: NonNegativeFloat = Field(0, description="the width of a bevel or a cushioned edge, which shade leaves out")
    dark_border: bool = Field(False, description="whether the edge is looked for beyond a printed border")
    contrast: float | None = Field(None, gt=0, lt=255)
    holes: list[tuple[float, float, PositiveFloat]] = Field(
        default_factory=list, description="nail holes: share of the width, share of the length, diameter"
    )


class FillsFrame(Table):
    """The [part] table of a recipe whose parts fill the scan."""

    least_px: tuple[int, int] = Field((0, 0), description="a scan's shorter and longer side, below which it is cut off")


@dataclass(frozen=True)
class Finder:
    """What is known of a product, to find it by."""

    settings: OnBelt | FillsFrame
    palette: Palette | None = None
    shape: Shape | None = None
    any_outline: bool = False  # that is convex will do; if not, a product with no shape is a rectangle
    design: Design | None = None
    # Linear scans are read through the sRGB curve. In linear values a dark tile has too little contrast for the checks.
    applies_srgb: bool = False

    @property
    def turns(self) -> np.ndarray | None:
        """The angles by which its outline turns at a corner, if they are known."""
        if self.any_outline:
            return None
        return self.shape.turns if self.shape else RIGHT_ANGLES

    @cached_property
    def taught(self) -> ExpectedPart | None:
        size = self.settings.size if isinstance(self.settings, OnBelt) else None
        if self.palette and self.shape:
            return ExpectedPart(self.shape.coarse, self.palette.usual_colour)
        if self.palette and size:
            return ExpectedPart((UNIT_SQUARE - 0.5) * size, self.palette.usual_colour)
        return None

    @classmethod
    def load(cls, header: Header, settings: OnBelt | FillsFrame, arrays: dict[str, np.ndarray]) -> Finder:
        """Raises ValueError if the settings do not fit the arrays."""
        applies_srgb = "applies_srgb" in arrays
        if "distances" not in arrays:
            if isinstance(settings, OnBelt) and not settings.contrast:
                raise ValueError("contrast: is needed, since the face's colours were not taught")
            return cls(settings, any_outline=SIZE_CHECK not in header.checks, applies_srgb=applies_srgb)
        shape = Shape(arrays["shape"], bool(arrays["is_curved"])) if "shape" in arrays else None
        return cls(settings, Palette(arrays["distances"], arrays["usual"]), shape, applies_srgb=applies_srgb)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"applies_srgb": np.array(True)} if self.applies_srgb else {}
        if self.palette:
            arrays |= {"distances": self.palette.distances, "usual": self.palette.usual}
        if self.shape:
            arrays |= {"shape": self.shape.points, "is_curved": np.array(self.shape.is_curved)}
        return arrays


@dataclass(frozen=True, slots=True)
class Sighting:
    """A part's sides, before its chips are looked for. Places are in the scan's pixels."""

    edges: EdgePoints
    ground: Ground
    sides: list[Side]
    vertices: np.ndarray


def finder_type(header: Header) -> type[OnBelt | FillsFrame]:
    return OnBelt if header.layout == "belt" else FillsFrame


def px_per_mm(header: Header, vertices_px: np.ndarray) -> float:
    """At which the sizes of chips and veins are reckoned."""
    if header.mm_per_px:
        return max(2 / sum(header.mm_per_px), 1)
    return max(min(cv2.minAreaRect(vertices_px.astype(np.float32))[1]) / USUAL_SIDE_MM, LEAST_PX_PER_MM)


def sight(scan: np.ndarray, scale: np.ndarray, finder: Finder) -> Sighting:
    """Raises NotWhole."""
    _need_room(scan, [SMALLEST_PX] * 2)
    scan = _with_channels(scan)
    edges = edge_points(scan, scale)
    corners = locate(edges, scale, finder.turns, finder.taught)
    if finder.any_outline and filled_share(corners * scale) > RECTANGULAR:
        corners = locate(edges, scale, RIGHT_ANGLES)
    corners, margin = np.roll(corners, -top_side(corners * scale), axis=0), _GROUND_CELLS * edges.cell_px
    is_rectangle = not (finder.shape or finder.any_outline)
    has_border = isinstance(finder.settings, OnBelt) and finder.settings.dark_border
    size = finder.settings.size if isinstance(finder.settings, OnBelt) and is_rectangle and not has_border else None
    ground = Ground.outside(scan, corners.min(0) - margin, corners.max(0) + margin)
    sides = fit_sides(scan, corners, edges, ground, scale, size)
    if len(sides) > 4 and finder.turns is None and (oval := oval_through(sides)) is not None:
        sides = fit_sides(scan, oval, edges, ground, scale, None)
    vertices = vertices_of(sides)
    if has_border and np.isfinite(vertices).all():
        ground, reach = ground_beyond(scan, vertices)
        sides = moved_out(scan, sides, [border_px(scan, side, ground, reach) for side in sides], edges, ground)
        vertices = vertices_of(sides)
    if min(side.evidence for side in sides) < _LEAST_EVIDENCE or not np.isfinite(vertices).all():
        raise NotWhole(UNSEEN)
    if (np.abs(2 * vertices - ground.box.sum(0)) > np.ptp(ground.box, axis=0) - margin / 2).any():  # it was on the part
        ground = Ground.outside(scan, vertices.min(0) - margin, vertices.max(0) + margin)
    if vertices.min() < 0 or (vertices > np.array(scan.shape[1::-1]) - 1).any():
        raise NotWhole(RUNS_OFF)
    if min(cv2.minAreaRect(vertices.astype(np.float32))[1]) < SMALLEST_PX:
        raise NotWhole(NO_PART)
    return Sighting(edges, ground, sides, vertices)


def find_part(scan: np.ndarray, header: Header, finder: Finder) -> Part:
    """Raises NotWhole."""
    settings, scale, encoding = finder.settings, np.array(header.scale), header.encoding
    if finder.applies_srgb:
        scan, encoding = cv2.LUT(scan, SRGB_LEVELS), "srgb"
    if isinstance(settings, FillsFrame):
        _need_room(scan, [max(side, SMALLEST_PX) for side in settings.least_px])
        if not (scan[0] != scan[0, 0]).any() and not (scan != scan[0]).any():
            raise NotWhole("the scan is blank")
        return _with_print(Part(scan, encoding=encoding), finder)

    seen = sight(scan, scale, finder)
    face = seen.edges.colour_within(seen.vertices)
    if settings.contrast:
        palette = Palette.beyond(settings.contrast, seen.ground.usual())
    else:
        assert finder.palette is not None
        palette = finder.palette.lit_as(face)
    is_dirt = partial(seen.edges.shows_dirt, seen.vertices)
    rim = trace_rim(
        _with_channels(scan),
        seen.sides,
        seen.vertices,
        seen.ground,
        palette,
        face,
        px_per_mm(header, seen.vertices),
        is_dirt,
    )
    if np.count_nonzero(np.bincount(rim.side)) < 3:
        raise NotWhole(UNSEEN)
    outline = outline_of(seen.sides, seen.vertices, rim, scale, finder.shape)

    x, y, across, along = cv2.boundingRect(outline.points_px)
    right, bottom = x + across + _SURROUND_PX, y + along + _SURROUND_PX
    x, y = max(x - _SURROUND_PX, 0), max(y - _SURROUND_PX, 0)
    part = Part(scan[y:bottom, x:right], (x, y), bevel_px=round(settings.rim / scale.min()), encoding=encoding)
    part = _within(part, outline, rim)
    if PRODUCT_KINDS[header.product].has_holes:
        _need_one_piece(part, rim, seen.sides, face)
        expected = np.reshape(settings.holes, (-1, 3))
        holes = find_holes(part.pixels, part.mask(1), (x, y), outline, seen.ground, face, expected)
        return _with_print(replace(part, pixels=fill_holes(part.pixels, (x, y), holes), holes=holes), finder)
    part = _with_print(part, finder)
    if (mended := without_veins(rim, seen.sides, part)) is not rim:
        part = _within(part, outline_of(seen.sides, seen.vertices, mended, scale, finder.shape), mended)
    _need_one_piece(part, mended, seen.sides, face)
    return part


def _within(part: Part, outline: Outline, rim: Rim) -> Part:
    blank, (x, y) = np.zeros(part.pixels.shape[:2], np.uint8), part.origin
    inside = cv2.fillPoly(blank, [outline.points_px[rim.bends()]], [255], offset=(-x, -y))
    return replace(part, inside=inside, outline=outline)


def _with_print(part: Part, finder: Finder) -> Part:
    return part.with_print(finder.design.on(part)) if finder.design else part


@cache
def warm_finder() -> None:
    """Compile or load every kernel that finding a part can call."""
    scan = np.full((96, 96), 20, np.uint8)
    scan[16:80, 16:80] = 200
    scan[16:22, 40:56] = 20
    header = Header(name="", product="slate", method="learned", layout="belt", false_reject=0.01)
    find_part(scan, header, Finder(OnBelt(), Palette(np.zeros((PALETTES, TONES, TONES, TONES), np.uint8), np.zeros(3))))


def _with_channels(scan: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(scan).reshape(*scan.shape[:2], -1)


def _need_room(scan: np.ndarray, least: list[int]) -> None:
    height, width = scan.shape[:2]
    if any(side < need for side, need in zip(sorted((height, width)), least, strict=True)):
        raise NotWhole(f"a scan of {width} × {height} pixels is too small to hold the whole part")


def _need_one_piece(part: Part, rim: Rim, sides: list[Side], face: np.ndarray) -> None:
    """Chips in two sides may be the ends of a break, or of the gap between two parts that lie in line."""
    deep = rim.bulge_px < -_SPLIT_PX
    if len(set(rim.side[deep].tolist())) < 2 or min(side.roughness_px for side in sides) > 1:
        return
    deepest = int(rim.bulge_px.argmin())
    place = rim.points_px[deepest] - part.origin - rim.bulge_px[deepest] / 2 * sides[rim.side[deepest]].normal
    x, y = np.clip(np.rint(place).astype(int), 0, np.array(part.pixels.shape[1::-1]) - 1)
    colour = np.atleast_1d(part.pixels[y, x]).astype(float)
    within = min(_SPLIT_CONTRAST, float(np.abs(colour - face[: len(colour)]).max()) / 3)
    solid = cv2.subtract(part.mask(1), cv2.inRange(part.pixels, colour - within, colour + within))
    pieces = sorted(cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)[-2:]
    if len(pieces) == 2 and cv2.contourArea(pieces[0]) > SECOND_PART * cv2.contourArea(pieces[1]):
        across, along = np.abs(pieces[0].mean((0, 1)) - pieces[1].mean((0, 1)))
        alike = cv2.contourArea(pieces[0]) > 0.9 * cv2.contourArea(pieces[1])
        raise NotWhole(SIDE_BY_SIDE if alike and across > along else IN_PIECES)
