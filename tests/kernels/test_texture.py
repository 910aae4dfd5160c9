import numpy as np
import pytest

from kernels.lbp import BINS, contrast_and_gradient
from kernels.sections import segment
from kernels.spots import spot_contrast
from tests.kernels import naive

CONTRAST_EDGES = np.array([2, 3, 3.5, 4, 5, 6, 8], np.float32)


def slate(kind, shape, seed):
    rng = np.random.default_rng(seed)
    grey = rng.normal(167, 3, shape)
    if kind == "patch":
        grey[30:75, 50:110] -= 35
    elif kind == "rough":
        grey[60:, :70] += rng.normal(0, 14, grey[60:, :70].shape)
    elif kind == "ramp":
        grey += np.linspace(-120, 60, shape[1])
    elif kind == "flat":
        grey[:] = 140
    return grey.astype(np.uint8)


@pytest.mark.parametrize("shape", [(2, 2), (5, 16), (33, 47)])
def test_contrast_and_gradient_match_the_naive_ones(shape):
    grey = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    _, contrast, gradient = naive.units(grey)
    found = contrast_and_gradient(grey)
    assert (found[0] == contrast).all()
    assert found[1] == pytest.approx(gradient, rel=1e-6)


@pytest.mark.parametrize("kind", ["clean", "patch", "rough", "ramp", "flat"])
@pytest.mark.parametrize("skewed", [False, True])
def test_segmentation_matches_the_naive_one_in_whole_and_leftover_sections(kind, skewed):
    grey = slate(kind, (128, 170), seed=len(kind))
    y, x = np.indices(grey.shape)
    mask = (x + y / 9 > 21) & (y - x / 11 < 107) if skewed else x >= 0
    found = segment(grey, mask.astype(np.uint8), CONTRAST_EDGES, 25.0, 1.1, 0.75)

    code, contrast, gradient = naive.units(grey)
    cells = code + 256 * np.searchsorted(CONTRAST_EDGES, contrast)
    assert (found.spectrum == np.bincount(cells[mask], minlength=BINS)).all()
    cells, grey, edges, mask = (np.pad(plane, ((0, 0), (0, 86))) for plane in (cells, grey, gradient > 25, mask))
    for blocks, plane in (found.pixels, mask), (found.grey, grey * mask), (found.edges, edges & mask):
        assert (blocks == plane.reshape(8, 16, 16, 16).sum((1, 3))).all()
    for section in range(2):
        here, blocks = np.s_[:, 128 * section : 128 * section + 128], np.s_[:, 8 * section : 8 * section + 8]
        names = np.where(found.pixels[blocks] > 0, found.region[blocks], -1)
        regions = {frozenset(map(tuple, np.argwhere(names == name).tolist())) for name in set(names.flat) - {-1}}
        assert regions == naive.split_and_merge(cells[here], grey[here], mask[here], 1.1, 0.75)


def test_a_clean_section_is_one_region_and_a_patch_is_another():
    mask = np.ones((128, 128), np.uint8)
    clean, marked = (segment(slate(k, mask.shape, 0), mask, CONTRAST_EDGES, 25, 1.0, 0.75) for k in ("clean", "patch"))
    assert len(np.unique(clean.region)) == 1
    assert marked.region[3, 4] != marked.region[7, 0]


def test_spot_contrast_matches_the_naive_one(rng):
    grey, mask = rng.integers(0, 256, (40, 57), np.uint8), (rng.random((40, 57)) < 0.8).astype(np.uint8)
    background = rng.uniform(100, 150, (3, 5))
    assert spot_contrast(grey, mask, background) == pytest.approx(naive.spot_contrast(grey, mask, background), abs=1e-3)
