import numpy as np
import pytest

from kernels.cielab import lab_from_rgb, rgb_from_lab


def test_white_black_and_red_have_their_published_values():
    found = lab_from_rgb(np.array([[255, 255, 255], [0, 0, 0], [255, 0, 0]]))
    assert found == pytest.approx(np.array([[100, 0, 0], [0, 0, 0], [53.24, 80.09, 67.20]]), abs=0.05)


def test_colours_come_back(rng):
    rgb = rng.uniform(0, 255, (200, 3))
    assert rgb_from_lab(lab_from_rgb(rgb)) == pytest.approx(rgb, abs=1e-3)
