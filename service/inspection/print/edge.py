"""The print at a part's edge: a dark vein that the design has there is no chip."""

from dataclasses import replace

import numpy as np

from kernels.levelling import BLACK
from service.inspection.part.breakage import Rim
from service.inspection.part.part import EDGE_PX, Part
from service.inspection.part.printed import TRUSTED
from service.inspection.part.sides import Side

_DEPTHS = np.linspace(0.1, 1, 6)[:, None]  # shares of a gap's depth, at which it is compared
_AS_PRINTED = 0.12  # of the light, that nine in ten places are within


def without_veins(rim: Rim, sides: list[Side], part: Part) -> Rim:
    """With each gap closed in which the scan shows what the design has."""
    if not (part.printed and part.printed.is_sharp and (deep := rim.bulge_px < -EDGE_PX).any()):
        return rim
    runs, normals = np.cumsum(rim.bulge_px >= 0), np.array([side.normal for side in sides])[rim.side]
    points, bulge = rim.points_px.copy(), rim.bulge_px.copy()
    for run in np.unique(runs[deep]):
        own = (runs == run) & deep
        places = points[own] - part.origin - (_DEPTHS * (bulge[own] + EDGE_PX))[..., None] * normals[own]
        if _is_as_printed(part, np.vstack(places)):
            own = (runs == run) & (bulge < 0)
            points[own] -= bulge[own, None] * normals[own]
            bulge[own] = 0
    return replace(rim, points_px=points, bulge_px=bulge) if (bulge != rim.bulge_px).any() else rim


def _is_as_printed(part: Part, places: np.ndarray) -> bool:
    assert part.printed is not None
    x, y = np.rint(places).astype(int).clip(0, np.array(part.pixels.shape[1::-1]) - 1).T
    expected = part.printed.expected[y, x].astype(float)
    if np.mean(expected[:, 3] >= TRUSTED) < 0.8:
        return False
    gain, offset = part.printed.light.at(places + part.origin)
    wanted = expected[:, :3] * gain[:, None] + offset[:, None]
    misses = np.abs(np.atleast_3d(part.pixels)[y, x] - wanted) / (wanted + BLACK) * expected[:, 3:] / 255
    return bool(np.quantile(misses.max(1), 0.9) < _AS_PRINTED)
