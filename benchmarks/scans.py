"""Simulated tiles at any size, quickly: a printed face, mirrored over a skewed square on a belt."""

import cv2
import numpy as np

from acquisition.simulator import tiles

PLAIN, USUAL, BUSY = 6, 8, 11  # designs with a rolled print
SHARE = 0.86  # of the scan's side


class Tiles:
    def __init__(self, design, side, grey=False):
        self._design, self._side, self._grey = tiles.TileDesign(design, 1320), side, grey

    def draw(self, rng, fault=None):
        side, face = self._side, self._design.draw(rng, fault)[160:1160, 160:1160]
        face = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY) if self._grey else face
        padding = [(0, max(side - 1000, 0))] * 2 + [(0, 0)] * (face.ndim - 2)
        printed = np.ascontiguousarray(np.pad(face, padding, "symmetric")[:side, :side])
        corners = cv2.boxPoints(((side / 2, side / 2), (SHARE * side, SHARE * side), rng.uniform(-3, 3)))
        cover = cv2.fillPoly(np.zeros((side, side), np.uint8), [np.rint(corners * 16).astype(np.int32)], [255], shift=4)
        return cv2.copyTo(printed, cover, rng.integers(20, 25, printed.shape, np.uint8))


def covered_in_defects(rng, scan):
    """A hundred spots and ten scratches for each megapixel."""
    scan, side = scan.copy(), min(scan.shape[:2])
    for i in range(110 * scan.shape[0] * scan.shape[1] // 10**6):
        at = (rng.uniform(0.15, 0.85, 2) * scan.shape[1::-1]).astype(int)
        if i % 11:
            cv2.circle(scan, at.tolist(), int(rng.integers(2, 7)), (55, 50, 45), cv2.FILLED)
        else:
            cv2.line(
                scan,
                at.tolist(),
                (at + rng.uniform(-1, 1, 2) * min(side / 20, 100)).astype(int).tolist(),
                (55, 50, 45),
                2,
            )
    return scan
