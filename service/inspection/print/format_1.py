"""The prints of an earlier recipe, in which shade and surface each held their own, as one design."""

import cv2
import numpy as np

from kernels.cielab import rgb_from_lab
from service.inspection.check import Arrays, prefixed, within
from service.inspection.part.light import Light
from service.inspection.part.part import UPRIGHT_PX
from service.inspection.part.printed import TRUSTED
from service.inspection.print.design import Design
from service.inspection.print.pattern import cell_px_for

_BORDER_PX = 16  # round each of surface's prints
_LEAST_LIKENESS, _LEAST_OVERLAP = 0.35, 0.85  # a face was known only near its own place on the tile


def migrated(arrays: Arrays, encoding: str) -> Arrays:
    """A model's arrays as teaching writes them now. Limits and networks stay as they were."""
    arrays = dict(arrays)
    signatures, templates = arrays.pop("surface.signatures", None), arrays.pop("shade.templates", None)
    design = None
    if signatures is not None:
        design = _from_surface([arrays.pop(f"surface.print{number}") for number in range(len(signatures))])
        del arrays["surface.examples"]
        # A tile with none of the prints was judged as it was, by the same networks.
        arrays |= prefixed("surface.unknown", within("surface", arrays)) | {"surface.by_print": np.array(True)}
    if templates is not None:
        printed, prints = arrays.pop("shade.printed")[:-1], arrays.pop("shade.prints")
        sheets, turns = np.arange(len(templates)), np.zeros(len(templates), int)
        if signatures is not None and len(templates):
            likeness = [np.tensordot(np.rot90(templates, k, (1, 2)), signatures, ((1, 2, 3),) * 2) for k in range(4)]
            sheets, turns = np.divmod(np.stack(likeness, axis=2).reshape(len(templates), -1).argmax(1), 4)
        elif len(templates):
            tones = [arrays["shade.centres"][prints == n][0, :36].reshape(12, 3) * 12**0.5 for n in range(len(printed))]
            design = _from_shade(printed + np.mean(tones, axis=1)[:, None, None], encoding)
        arrays["shade.sheets"] = np.append(sheets, -1)[prints]
        for sheet, cells, k in zip(sheets, printed, turns, strict=True):
            arrays[f"shade.cells{sheet}"] = np.rot90(cells, k)
    return arrays | prefixed("print", design.arrays()) if design else arrays


def _from_surface(prints: list[np.ndarray]) -> Design:
    """Each is a grey and a trust. Where the trust was 0 it is now the least, so that the rim is judged as it was."""
    sheets = [np.dstack([grey, grey, grey, np.where(trust, np.maximum(trust, TRUSTED), 1)]) for grey, trust in prints]
    tile_px = np.array(prints[0].shape[:0:-1], float) - 2 * _BORDER_PX
    return Design.of(sheets, Light.even(cell_px_for(tile_px)), tile_px, _LEAST_LIKENESS, _LEAST_OVERLAP)


def _from_shade(cells: np.ndarray, encoding: str) -> Design:
    """From each face's CIELAB, which has only its broad shades."""
    size = (UPRIGHT_PX, UPRIGHT_PX)
    colours = (cv2.resize(rgb_from_lab(each, encoding), size, interpolation=cv2.INTER_CUBIC) for each in cells)
    sheets = [cv2.cvtColor(np.clip(each + 0.5, 0, 255).astype(np.uint8), cv2.COLOR_RGB2RGBA) for each in colours]
    return Design.of(sheets, Light.even(2), np.array(size, float), _LEAST_LIKENESS, _LEAST_OVERLAP, is_sharp=False)
