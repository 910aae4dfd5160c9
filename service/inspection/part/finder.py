"""From a scan to one whole part, by the [part] table of a recipe."""

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from config.files import Table
from config.recipe import Header
from service.inspection.part.belt import NotWhole, border, find_contour, like_belt
from service.inspection.part.holes import fill_holes, find_holes
from service.inspection.part.outline import fit_outline
from service.inspection.part.part import Part

SMALLEST_PX = 32
_SURROUND_PX = 12  # of belt, kept so that filters meet the edge of a straight part as they do that of a skewed one


class OnBelt(Table):
    contrast: float = Field(gt=0, lt=255, description="grey levels from the belt at which the part begins")
    dirt_px: int = Field(0, ge=0, description="what sticks out of a side by up to this is dirt on the belt")
    holes: list[tuple[float, float, PositiveFloat]] = Field(
        default_factory=list, description="nail holes: share of the width, share of the length, diameter"
    )


class FillsFrame(Table):
    least_px: tuple[int, int] = Field((0, 0), description="a scan's shorter and longer side, below which it is cut off")


def finder_type(header: Header) -> type[OnBelt | FillsFrame]:
    return OnBelt if header.layout == "belt" else FillsFrame


def find_part(scan: np.ndarray, header: Header, settings: OnBelt | FillsFrame) -> Part:
    """Raises NotWhole."""
    height, width = scan.shape[:2]
    least = np.maximum(settings.least_px if isinstance(settings, FillsFrame) else 0, SMALLEST_PX)
    if (np.sort([height, width]) < least).any():
        raise NotWhole(f"a scan of {width} × {height} pixels is too small to hold the whole part")
    if isinstance(settings, FillsFrame):
        if not (scan[0] != scan[0, 0]).any() and not (scan != scan[0]).any():
            raise NotWhole("the scan is blank")
        return Part(scan)

    belt = np.median(border(scan), axis=0)
    contour = find_contour(scan, belt, settings.contrast)
    x, y, across, along = cv2.boundingRect(contour)
    if min(across, along) < SMALLEST_PX:
        raise NotWhole("no part was found on the belt")
    right, bottom = x + across + _SURROUND_PX, y + along + _SURROUND_PX
    x, y = max(x - _SURROUND_PX, 0), max(y - _SURROUND_PX, 0)
    pixels = scan[y:bottom, x:right]
    inside = np.zeros(pixels.shape[:2], np.uint8)
    outline = fit_outline(contour, np.array(header.scale), scan, settings.dirt_px)
    cv2.fillPoly(inside, [outline.points_px], [255], offset=(-x, -y))
    part = Part(pixels, (x, y), inside, outline)
    if header.product != "slate":
        return part
    open_px = like_belt(pixels, belt, settings.contrast)
    open_px &= part.mask(1)
    holes = find_holes(open_px, (x, y), outline, np.reshape(settings.holes, (-1, 3)))
    del open_px
    return Part(fill_holes(pixels, (x, y), holes), (x, y), inside, outline, holes)
