"""From a map of scores by cell to defects, each with a box, a size and a kind taken from its own pixels."""

import cv2
import numpy as np

from service.inspection.part.part import Part, box_round
from service.verdict import Defect

MOST_DEFECTS = 30  # from one check; the highest scores are kept
_SAME_DEFECT = 0.8  # cells with at least this score continue a defect
_CONTEXT_PX = 32
_LARGEST_WINDOW_PX = 160  # a larger window is traced at a lower resolution
_BLURS_PX = 0.8, 1.6, 3.2, 6.4
_CLEAR = 5  # standard deviations by which pixels must stand out to be traced
_LINE_ASPECT = 4
_LARGEST_SPOT_MM, _LARGEST_SPOT_PX = 6, 26


def defects_in(
    scores: np.ndarray, cell_px: int, part: Part, scale: np.ndarray, picture: np.ndarray
) -> tuple[list[Defect], float]:
    """A defect for each group of cells that is over the limit, and the highest score outside those listed.

    `picture` is a plane that starts where the part's pixels do, in which a defect stands out.
    """
    if not scores.max() > 1:  # a NaN goes out as the score
        return [], float(scores.max())
    near = scores > _SAME_DEFECT
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(
        cv2.dilate(near.astype(np.uint8), np.ones((2, 2), np.uint8))
    )
    peaks = np.zeros(count)
    np.maximum.at(peaks, labels[near].astype(np.intp), scores[near])
    worst = [label for label in np.argsort(-peaks, kind="stable")[:MOST_DEFECTS] if peaks[label] > 1]
    defects = []
    for label in worst:
        x, y, across, down = boxes[label, :4].tolist()
        own = np.where(labels[y : y + down, x : x + across] == label, scores[y : y + down, x : x + across], 0)
        cells = own > max(_SAME_DEFECT, min(0.25 * peaks[label], 1.5))
        points = _trace(
            cells, np.array([x, y]) * cell_px, cell_px, picture[: part.pixels.shape[0], : part.pixels.shape[1]]
        )
        defects.append(_describe(points + part.origin, scale, float(peaks[label])))
    return defects, float(max(scores[~near].max(initial=0), np.delete(peaks, worst).max(initial=0)))


def _trace(cells: np.ndarray, corner: np.ndarray, cell_px: int, picture: np.ndarray) -> np.ndarray:
    """x and y round the defect's pixels: those within these cells that stand out, or else the cells themselves."""
    size = np.array(picture.shape[::-1])
    start = np.maximum(np.minimum(corner, size - 1) - _CONTEXT_PX, 0)
    stop = np.minimum(corner + np.array(cells.shape[::-1]) * cell_px + _CONTEXT_PX, size)
    step = int(np.sqrt((stop - start).prod()) // _LARGEST_WINDOW_PX) + 1
    window = picture[start[1] : stop[1], start[0] : stop[0]]
    window = cv2.resize(window, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA).astype(np.float32)
    down, across = (((np.arange(window.shape[1 - i]) + 0.5) * step + start[i] - corner[i]) // cell_px for i in (1, 0))
    within = np.zeros((len(cells) + 2, cells.shape[1] + 2), bool)
    within[1:-1, 1:-1] = cells
    within = within.take((down + 1).astype(int), 0, mode="clip").take((across + 1).astype(int), 1, mode="clip")

    best, contrast = float(_CLEAR), None
    around = ~within[::2, ::2] if not within[::2, ::2].all() else within[::2, ::2]
    for blur in _BLURS_PX if within.any() else ():
        smooth = cv2.GaussianBlur(window, (0, 0), blur)
        usual = np.sort(smooth[::2, ::2][around])
        middle = (usual[len(usual) // 2] + usual[(len(usual) - 1) // 2]) / 2
        low, high = (np.float32(extreme) - middle for extreme in cv2.minMaxLoc(smooth, within.view(np.uint8))[:2])
        noise = cv2.norm(usual - cv2.mean(usual)[0], cv2.NORM_L1) / len(usual)
        # A coarser view wins only if it is much clearer, since it swells a small defect.
        clarity = max(-low, high) / (1.25 * noise + 1e-3) / (blur / _BLURS_PX[0]) ** 0.4
        if clarity > best:
            best, contrast = clarity, (smooth - middle) / (low if -low > high else high)
    if contrast is None:
        centres = corner + (np.argwhere(cells)[:, ::-1] + 0.5) * cell_px
        points = (centres[:, None] + cell_px * 0.4 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])).reshape(-1, 2)
        return points.clip(0, size - 1)
    seeds = within & (contrast > max(0.65, 4 / best))
    core, whole = (_grown(contrast > max(level, 3.3 / best), seeds) for level in (0.5, 0.05))
    # Its width at half height is a mark's size, unless something fainter runs on from it, as a crack from a chip.
    found = (whole if np.ptp(whole, axis=0).max() > 2 * np.ptp(core, axis=0).max() + 12 else core) * step + start
    return np.vstack([found, found + step - 1]).clip(0, size - 1) if step > 1 else found


def _grown(over: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """x and y of the pieces that hold a seed."""
    count, pieces = cv2.connectedComponents(over.view(np.uint8))
    seeded = np.zeros(count, np.uint8)
    seeded[pieces[seeds]] = 1
    return cv2.findNonZero(seeded[pieces.view(np.int32)]).reshape(-1, 2)


def _describe(points: np.ndarray, scale: np.ndarray, score: float) -> Defect:
    measured = (points * scale).astype(np.float32)
    narrow, long = np.add([min(cv2.minAreaRect(measured)[1]), 2 * cv2.minEnclosingCircle(measured)[1]], scale.mean())
    area = len(np.unique(points.astype(int) // 4 @ (1, 2**20))) * 16 * scale.prod()  # small for a curved line
    if long > _LINE_ASPECT * narrow or (long**2 > 3 * _LINE_ASPECT * area):
        kind = "line"
    else:
        kind = "spot" if long <= (_LARGEST_SPOT_PX if (scale == 1).all() else _LARGEST_SPOT_MM) else "patch"
    return Defect(kind, box_round(points), score, float(long))
