"""A product's design, in the camera's colours and at its resolution, and how it is laid over a part."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cache

import cv2
import numpy as np
from pydantic import Field

from config.files import Table
from service.inspection.part.light import Light
from service.inspection.part.part import Part
from service.inspection.part.printed import TRUSTED, Printed
from service.inspection.print.aligning import align_patterns, align_pixels
from service.inspection.print.index import Index, Lead
from service.inspection.print.pattern import BLANK, Pattern
from service.inspection.print.placing import Look, Place, leads_for, place_at
from service.inspection.print.sparse import sparse_lead
from service.inspection.print.warp import Warp

LEAST_OVERLAP = 0.06  # of a part, that a sheet must hold for the part to be placed on it

_LEADS = 4  # that are looked at
_FAR_FEWER = 0.3  # of the best lead's votes: once that has matched, one with fewer is not looked at
_SPARSE_OVERLAP = 0.5  # a few marks are soon alike by chance, so most of the tile must be known too
_WINDOW_MARGIN_CELLS, _RIM_CELLS = 2, 2

Patch = tuple[int, np.ndarray, np.ndarray]  # a sheet, an x and y on it, and pixels that go there


class PrintSettings(Table):
    """The [print] table of a recipe."""

    most_unknown: float = Field(
        1.0, ge=0, le=1, description="the share of a tile's print that may be missing from the design"
    )


@dataclass(frozen=True)
class Design:
    """The pictures that a product is printed from, and the means to find a tile in them.

    Its sheets are masters or faces: uint8 RGBA, in which the fourth value is the trust (see `Printed`).
    """

    sheets: list[np.ndarray]
    patterns: list[Pattern]
    index: Index
    light: Light
    tile_px: np.ndarray  # a tile's width and height on a sheet
    blanks: np.ndarray  # (n, 4): the sheet, the x and y in cells, and the grey, of cuts that have next to no pattern
    least_likeness: float
    least_overlap: float
    is_sharp: bool  # see `Printed`
    most_unknown: float = 1.0
    # In teaching: gives what the design would hold, had one part not been shown.
    held_out: Callable[[], Patch | None] = field(default=lambda: None)

    @classmethod
    def of(
        cls,
        sheets: list[np.ndarray],
        light: Light,
        tile_px: np.ndarray,
        least_likeness: float,
        least_overlap: float = LEAST_OVERLAP,
        is_sharp: bool = True,
    ) -> Design:
        cell = light.cell_px
        greys = (cv2.cvtColor(sheet, cv2.COLOR_RGBA2GRAY) for sheet in sheets)
        knowns = (cv2.inRange(sheet[..., 3], TRUSTED, 255) for sheet in sheets)
        patterns = [Pattern.of_pixels(grey, known, cell) for grey, known in zip(greys, knowns, strict=True)]
        index = Index.of(patterns, int(tile_px.max() / cell) + 8)
        blanks = _blanks(sheets, patterns, tile_px, cell)
        return cls(sheets, patterns, index, light, tile_px, blanks, least_likeness, least_overlap, is_sharp)

    @classmethod
    def load(cls, settings: PrintSettings, arrays: dict[str, np.ndarray]) -> Design:
        index = Index(*(arrays[each.name] for each in fields(Index)))
        numbers = range(len(index.tops))
        return cls(
            [arrays[f"sheet{n}"] for n in numbers],
            [Pattern(arrays[f"pattern{n}"]) for n in numbers],
            index,
            Light(arrays["light"], int(arrays["cell_px"])),
            arrays["tile_px"],
            arrays["blanks"],
            float(arrays["least_likeness"]),
            float(arrays["least_overlap"]),
            bool(arrays["is_sharp"]),
            settings.most_unknown,
        )

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {each.name: getattr(self.index, each.name) for each in fields(Index)}
        for number, (sheet, pattern) in enumerate(zip(self.sheets, self.patterns, strict=True)):
            arrays |= {f"sheet{number}": sheet, f"pattern{number}": pattern.cells}
        return arrays | {
            "light": self.light.cells,
            "cell_px": np.array(self.light.cell_px),
            "tile_px": self.tile_px,
            "blanks": self.blanks,
            "least_likeness": np.array(self.least_likeness),
            "least_overlap": np.array(self.least_overlap),
            "is_sharp": np.array(self.is_sharp),
        }

    def place(self, look: Look) -> Place | None:
        """To within about a cell."""
        places, least_votes = [], 0.0
        for pose, lead in leads_for(look, self.index, _LEADS):
            if lead.votes >= least_votes:
                place = place_at(look, pose, lead, self.patterns, self.light.cell_px)
                if is_a_match(place, self.least_likeness, self.least_overlap):
                    places.append(place)
                    least_votes = max(least_votes, _FAR_FEWER * lead.votes)
        return max(places, key=lambda place: place.merit) if places else self._sparse_place(look)

    def _sparse_place(self, look: Look) -> Place | None:
        if not (found := sparse_lead(look, self.patterns)):
            return None
        pose, lead, likeness = found
        place = replace(place_at(look, pose, lead, self.patterns, self.light.cell_px), likeness=likeness)
        return place if is_a_match(place, self.least_likeness, max(self.least_overlap, _SPARSE_OVERLAP)) else None

    def align(self, part: Part, look: Look, place: Place) -> Warp:
        cell = self.light.cell_px
        warp = align_patterns(look.pattern, self.patterns[place.sheet], look.points, place.warp, cell)
        sheet, there = self._sheet(place.sheet, warp)
        warp = align_pixels(part.grey, sheet, look.points, place.warp.then(there), warp.then(there), cell)[0]
        return warp.then(cv2.invertAffineTransform(there))

    def on(self, part: Part) -> Printed:
        part = part if self.is_sharp else Part(part.upright)
        look = Look.at(part, self.tile_px, self.light)
        if place := self.place(look):
            return self.printed(part, place, self.align(part, look, place) if self.is_sharp else place.warp)
        if place := self._blank_for(part, look):
            return self.printed(part, place, place.warp)
        return Printed.nothing(part.pixels.shape[:2], self.light, self.most_unknown)

    def printed(self, part: Part, place: Place, warp: Warp) -> Printed:
        """The design is warped onto the scan. The scan itself is never resampled."""
        sheet, there = self._sheet(place.sheet, warp)
        expected = warp.then(there).laid(sheet)
        trust = cv2.extractChannel(expected, 3)
        if unknown := _share_without(trust, part.flat_face):  # the general detector runs, and is better than a guess
            expected[..., 3] = cv2.threshold(trust, TRUSTED - 1, 0, cv2.THRESH_TOZERO, trust)[1]
            unknown = _share_without(trust, part.flat_face)
        return Printed(expected, trust, self.light, place.sheet, place.turns, unknown, self.most_unknown, self.is_sharp)

    def _sheet(self, number: int, warp: Warp) -> tuple[np.ndarray, np.ndarray]:
        """A sheet, or as much of it as this warp reaches; and the map from the whole to that."""
        sheet, patch = self.sheets[number], self.held_out()
        if not patch or patch[0] != number:
            return sheet, np.eye(2, 3)
        (origin, size), (_, corner, pixels) = warp.box(_WINDOW_MARGIN_CELLS * self.light.cell_px), patch
        last = np.array(sheet.shape[1::-1]) - 2
        (left, top), (right, bottom) = origin.clip(0, last), (origin + size).clip(0, last) + 2
        window, shift = sheet[top:bottom, left:right].copy(), np.column_stack([np.eye(2), corner - (left, top)])
        cv2.warpAffine(pixels, shift, window.shape[1::-1], window, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
        return window, np.column_stack([np.eye(2), (-left, -top)])

    def _blank_for(self, part: Part, look: Look) -> Place | None:
        """A tile with next to no pattern cannot be placed, and need not be, if the design has such cuts."""
        if not len(self.blanks) or look.pattern.strength > BLANK:
            return None
        grey = cv2.mean(part.grey, part.flat_face)[0]
        sheet, x, y, _ = self.blanks[np.abs(self.blanks[:, 3] - grey).argmin()].tolist()
        return place_at(look, look.poses[0], Lead(0, int(sheet), np.array([x, y])), self.patterns, self.light.cell_px)


def _share_without(trust: np.ndarray, face: np.ndarray) -> float:
    return 1 - cv2.countNonZero(cv2.min(trust, face)) / max(cv2.countNonZero(face), 1)


def is_a_match(place: Place, least_likeness: float, least_overlap: float = LEAST_OVERLAP) -> bool:
    """A small overlap is sooner alike by chance, so it must be more so."""
    return place.overlap >= least_overlap and place.likeness >= least_likeness + 0.2 * max(1 - 4 * place.overlap, 0)


def _blanks(sheets: list[np.ndarray], patterns: list[Pattern], tile_px: np.ndarray, cell_px: int) -> np.ndarray:
    """A blank cut of each sheet that has one."""
    found, (across, down) = [], np.maximum(tile_px // cell_px - 2 * _RIM_CELLS, 1).astype(int).tolist()
    for number, (sheet, pattern) in enumerate(zip(sheets, patterns, strict=True)):
        is_blank = (pattern.known & (pattern.strengths < BLANK)).astype(np.float32)
        _, share, _, (x, y) = cv2.minMaxLoc(cv2.blur(is_blank, (across, down), None, (0, 0), cv2.BORDER_CONSTANT))
        if share > 0.999:
            cut = sheet[y * cell_px : (y + down) * cell_px, x * cell_px : (x + across) * cell_px, 1]
            found.append((number, x - _RIM_CELLS, y - _RIM_CELLS, cut.mean()))
    return np.reshape(found, (-1, 4)).astype(float)


@cache
def warm_design() -> None:
    """Compile or load every kernel that laying a design over a part can call."""
    sheet = cv2.blur(np.random.default_rng(0).integers(0, 256, (96, 96, 4), np.uint8), (3, 3))
    part = Part(np.ascontiguousarray(sheet[..., :3]))
    part = part.with_print(Design.of([sheet], Light.even(2), np.full(2, 96.0), 0.5).on(part))
    assert part.levelled is not None
