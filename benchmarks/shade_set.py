"""The simulated shade benchmark. Its difficulty was set from the baselines alone: never change it to suit ours."""

import numpy as np

from acquisition.simulator.tiles import FAULTS, TileDesign, TileVariation

DEVELOPMENT, HELD_OUT = range(12), range(120, 132)  # designs: six patterns, each as a fixed and as a rolled print
SCAN_PX = 600
VARIATION = TileVariation(lightness=0.13, hue=0.06, ink=0.17, coverage=0.007)
DELTA_E = 0.5, 1.2
DRAWS, TO_TEACH, TO_TEST = 10, 20, 32  # of each design; to test, as many good tiles and as many faulty


def design(number, faces=1):
    return TileDesign(number, SCAN_PX, faces, VARIATION)


def draw(number, repeat, faces=1, to_teach=TO_TEACH):
    """Scans to teach from, in no order, and (fault, scan) to test on."""
    tiles, rng = design(number, faces), np.random.default_rng([number, repeat, faces])
    good = [tiles.draw(rng, face=face) for face in rng.permutation(faces * to_teach) % faces]
    faults = [None] * TO_TEST + list(FAULTS) * (TO_TEST // len(FAULTS))
    return good, [(fault, tiles.draw(rng, fault, rng.uniform(*DELTA_E), rng.integers(faces))) for fault in faults]
