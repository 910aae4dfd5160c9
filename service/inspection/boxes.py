"""From a map of scores to defects."""

import cv2
import numpy as np

from service.inspection.part.part import Part
from service.verdict import Defect

MOST_DEFECTS = 50  # from one check; the highest scores are kept


def defects_in(scores: np.ndarray, cell_px: int, part: Part) -> tuple[Defect, ...]:
    """One defect for each connected group of cells that are over the limit."""
    over = scores > 1
    if not over.any():
        return ()
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(over.astype(np.uint8))
    peaks = np.zeros(count)
    np.maximum.at(peaks, labels[over].astype(np.intp), scores[over])
    defects = []
    for label in np.argsort(-peaks[1:], kind="stable")[:MOST_DEFECTS] + 1:
        x, y, width, height = (boxes[label, :4] * cell_px).tolist()
        width, height = min(width, part.pixels.shape[1] - x), min(height, part.pixels.shape[0] - y)
        kind = "spot" if max(width, height) <= 3 * cell_px else "patch"
        defects.append(Defect(kind, (part.origin[0] + x, part.origin[1] + y, width, height), float(peaks[label])))
    return tuple(defects)
