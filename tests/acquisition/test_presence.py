"""Seeing parts in the rows, on each conveyor."""

from typing import get_args

import cv2
import numpy as np
import pytest

from acquisition.assembler import Debouncer
from acquisition.camera.presence import Presence
from acquisition.simulator.conveyors import Conveyor
from acquisition.simulator.scene import Placement, expose, field
from config.simulation import ConveyorKind

SHAPE, MIDDLES = (2400, 400), (400, 1200, 1950)


def belt(rng, kind, middles=MIDDLES, colour=(190, 170, 140), size=(300, 400)):
    """The rows, and the first and last row of each part."""
    light, spans = Conveyor(rng, kind, 1.0).draw(rng, SHAPE), []
    for middle in middles:
        place = Placement(size, (200 + rng.uniform(-8, 8), middle), rng.uniform(-4, 4), (1, 1))
        light += (colour + 8 * field(rng, SHAPE, 20)[..., None] - light) * place.cover(SHAPE)[..., None]
        spans.append((place.corners_px[:, 1].min(), place.corners_px[:, 1].max()))
    return expose(rng, cv2.GaussianBlur(light, (0, 0), 0.7), 2), spans


def spans_seen(rows, height, longest=1500):
    presence = Presence(30, rows.shape[1], longest)
    signal = np.concatenate([presence.in_rows(rows[top : top + height]) for top in range(0, len(rows), height)])
    return np.reshape([row for row, _ in Debouncer(4).edges(signal, 0)], (-1, 2))


@pytest.mark.parametrize("kind", get_args(ConveyorKind))
@pytest.mark.parametrize(("size", "first"), [((300, 400), 400), ((45, 360), 400), ((300, 400), 50)])
def test_each_part_is_seen_once_even_one_that_lay_there_at_the_start(kind, size, first):
    for seed, height in enumerate((8, 100)):
        rows, spans = belt(np.random.default_rng(seed), kind, (first, *MIDDLES[1:]), size=size)
        seen = spans_seen(rows, height)
        assert seen == pytest.approx(np.clip(spans, 0, None), abs=32)


@pytest.mark.parametrize("seed", range(4))
def test_a_part_goes_on_over_a_roller_of_its_own_colour(seed):
    rows, spans = belt(np.random.default_rng(seed), "rollers", colour=(130, 130, 132))
    seen = spans_seen(rows, 16)
    assert all(((seen[:, 0] < first + 45) & (seen[:, 1] > last - 32)).any() for first, last in spans)


def test_belts_that_appear_when_the_lamp_comes_on_are_learned(rng):
    rows, spans = belt(rng, "two-belts", (1800,))
    rows[:40] = 0
    assert spans_seen(rows, 16, longest=600)[-1] == pytest.approx(spans[0], abs=20)
