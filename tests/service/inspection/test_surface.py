import cv2
import numpy as np
import pytest

from acquisition.simulator import tiles
from acquisition.simulator.scene import field
from service.inspection.finder import find_part
from service.inspection.inspect import inspect
from service.inspection.part.part import Part
from service.inspection.surface.features import features_of
from service.inspection.surface.log_image import log_image_of
from service.verdict import Reason

MARKS = {
    "pinhole": ("spot", lambda cover, x, y: cv2.circle(cover, (x, y), 2, 120, -1, cv2.LINE_AA)),
    "crack": ("line", lambda cover, x, y: cv2.line(cover, (x, y), (x + 70, y + 25), 70, 1, cv2.LINE_AA)),
    "blotch": ("patch", lambda cover, x, y: cv2.circle(cover, (x, y), 20, 60, -1, cv2.LINE_AA)),
}


def marked(scan, mark, x, y, tint=1):
    """The scan, and the mark's own box."""
    cover = MARKS[mark][1](np.zeros(scan.shape[:2], np.uint8), x, y)
    gain = 1 - (cover if scan.ndim == 2 else cover[..., None] * np.array(tint)) / 255
    return (scan * gain).clip(0, 255).astype(np.uint8), cv2.boundingRect(cover)


def cloth(rng):
    """A grey weave that fills the frame, in uneven light."""
    y, x = np.indices((300, 340))
    weave = 14 * np.sin(x * 1.5 + rng.random() * 6) * np.sin(y * 1.3 + field(rng, x.shape, 60))
    light = 1 + rng.uniform(-0.15, 0.15) * (x / 340 - 0.5) + rng.uniform(-0.1, 0.1)
    return (rng.normal(130 + weave, 3) * light).astype(np.uint8)


@pytest.fixture(scope="module")
def woven(taught):
    rng = np.random.default_rng(0)
    scans = [cloth(rng) for _ in range(20)]
    scans[3] = marked(marked(scans[3], "blotch", 99, 99)[0], "blotch", 99, 99)[0]
    return taught(scans, checks=["surface"])


@pytest.fixture(scope="module")
def veined():
    return tiles.TileDesign(4, 500, faces=2)


@pytest.fixture(scope="module")
def printed(taught, veined):
    rng = np.random.default_rng(0)
    return taught([veined.draw(rng, face=i % 2) for i in range(20)], checks=None, mm_per_px=tiles.MM_PER_PX)[1]


def test_good_parts_pass_and_a_defect_among_the_taught_ones_is_named(woven, printed, veined, rng):
    assert sum(inspect(cloth(rng), woven[1]).passed for _ in range(30)) >= 29
    assert sum(inspect(veined.draw(rng, face=i % 2), printed).passed for i in range(30)) >= 29
    assert any(note.startswith("3.png: its surface") for note in woven[2])


@pytest.mark.parametrize("mark", MARKS)
def test_each_mark_is_reported_once_with_its_kind_box_and_size(woven, printed, veined, rng, mark):
    for recipe, scan in (woven[1], cloth(rng)), (printed, veined.draw(rng)), (printed, veined.draw(rng, face=1)):
        scan, box = marked(scan, mark, 150, 200)
        judgement = inspect(scan, recipe)
        (defect,) = judgement.checks["surface"].defects
        assert defect.kind == MARKS[mark][0]
        assert defect.box == pytest.approx(box, abs=18 if mark == "crack" else 4)
        assert defect.size == pytest.approx(max(box[2:]) * recipe.header.scale[0], rel=0.4)


def test_a_pinhole_is_found_right_up_to_the_edge(woven, printed, veined, rng):
    for x, y in (2, 2), (337, 150), (170, 297):
        assert not inspect(marked(cloth(rng), "pinhole", x, y)[0], woven[1]).passed
    scan = veined.draw(rng)
    outline = find_part(scan, printed.header, printed.finder).outline
    for x, y in outline.from_shares(np.array([[0.012, 0.5], [0.6, 0.988], [0.985, 0.015]])).astype(int).tolist():
        assert inspect(marked(scan, "pinhole", x, y)[0], printed).checks["surface"].score > 1


def test_a_stain_that_differs_only_in_colour_is_found(taught, rng):
    plain = tiles.TileDesign(6, 400)
    _, recipe, _ = taught([plain.draw(rng) for _ in range(12)], checks=["surface"])
    assert inspect(marked(plain.draw(rng), "blotch", 200, 200, (-1, 0.4, 0.5))[0], recipe).reasons == [Reason.SURFACE]


def test_a_stronger_fault_never_scores_lower_and_another_surface_never_passes(woven, rng):
    scan = cloth(rng)
    half_black, scribbled = scan.copy(), scan.copy()
    half_black[:150], scribbled[::9] = 0, 0
    for other in half_black, scribbled, rng.normal(130, 1, scan.shape).astype(np.uint8):
        assert inspect(other, woven[1]).reasons == [Reason.SURFACE]
    scores = [inspect(cv2.circle(scan.copy(), (99, 99), 4, grey, -1), woven[1]).score for grey in (90, 60, 30, 0)]
    assert scores == sorted(scores)


def test_a_face_that_is_taken_in_bands_has_the_same_features(rng, monkeypatch):
    pixels, inside = rng.integers(90, 140, (500, 300, 3), np.uint8), np.zeros((500, 300), np.uint8)
    inside[20:470, 30:280] = 255
    face = log_image_of(Part(pixels, inside=inside), 2, in_colour=True)
    whole = features_of(face).table
    monkeypatch.setattr("service.inspection.surface.pyramid_level.BAND_PIXELS", 5000)
    assert features_of(face).table == pytest.approx(whole, abs=0.02)
