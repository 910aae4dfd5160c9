"""Small plain tiles at half a millimetre a pixel, with the faults and the conveyors that tests ask for."""

import cv2
import numpy as np

from acquisition.images import write_image
from acquisition.simulator.scene import Placement, expose

MM_PER_PX = 0.5, 0.5
SIDE_MM, SCAN_PX = 120, 300
GLAZE, BELT = (170, 140, 110), (22, 22, 24)


def ground(conveyor, rng):
    picture = np.full((SCAN_PX, SCAN_PX, 3), BELT, np.float32)
    if conveyor == "two belts":
        picture[:, 80:100] = picture[:, 200:220] = 200, 90, 40
    elif conveyor == "rollers":
        picture += 140 * np.sin(np.arange(SCAN_PX) / 20 + rng.uniform(0, 7))[:, None, None] ** 8
    elif conveyor == "drips":
        for x, y in rng.integers(SCAN_PX, size=(25, 2)).tolist():
            cv2.ellipse(picture, (x, y), (3, 6), 0, 0, 360, (150, 150, 150), cv2.FILLED)
    return picture


def tile(rng, size_mm=(SIDE_MM, SIDE_MM), *, chip_mm=0, crack=False, glaze=GLAZE, conveyor="belt", blur_px=0.5):
    """The chip is 10 mm long and so deep. The crack is 2 by 26 px, at half the light."""
    place = Placement(size_mm, tuple(SCAN_PX / 2 + rng.uniform(-4, 4, 2)), rng.uniform(-2, 2), MM_PER_PX)
    cover, face = place.cover((SCAN_PX, SCAN_PX)), np.full((SCAN_PX, SCAN_PX, 3), glaze, np.float32)
    if chip_mm:
        edge = place.to_scan(np.array([[rng.uniform(-30, 30), size_mm[1] / 2]]))[0]
        cover *= 1 - Placement((10, 2 * chip_mm), tuple(edge), place.skew_degrees, MM_PER_PX).cover(cover.shape)
    if crack:
        line = Placement((1, 13), tuple(rng.uniform(70, 230, 2)), rng.uniform(0, 180), MM_PER_PX)
        face *= 1 - 0.5 * line.cover(cover.shape)[..., None]
    light = cv2.blendLinear(face, ground(conveyor, rng), cover, 1 - cover)
    return expose(rng, cv2.GaussianBlur(light, (0, 0), blur_px), 2)


def saved(folder, scans):
    for number, scan in enumerate(scans):
        write_image(folder / f"{number:02}.png", scan)
    return folder
