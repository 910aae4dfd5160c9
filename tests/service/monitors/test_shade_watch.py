import numpy as np

from service.monitors.shade import ShadeWatch
from service.verdict import Trend


def notices(rng, lightness):
    """For a recipe whose limit is one unit, and tiles that vary by a fifth of that."""
    watch, found = ShadeWatch(), []
    for part, level in enumerate(lightness):
        shift = tuple(rng.normal([level, 0, 0], 0.2).tolist())
        found += [(part, notice) for notice in watch.see(part, Trend(0, shift, shift))]
    return found


def test_a_drift_is_warned_of_once_before_the_limit_and_again_after_it_has_cleared(rng):
    ramp = np.arange(90) / 100
    found = notices(rng, [*ramp, *[0] * 50, *-ramp])
    assert [notice.event for _, notice in found] == ["shade_drift", "shade_drift_cleared", "shade_drift"]
    assert found[0][0] < 70
    assert "lighter" in found[0][1].fields["words"]
    assert "darker" in found[2][1].fields["words"]


def test_steady_tiles_with_faulty_ones_among_them_raise_nothing(rng):
    assert notices(rng, np.where(rng.random(5000) < 0.2, rng.uniform(2, 8, 5000), 0)) == []


def test_a_new_steady_shade_is_proposed_once(rng):
    ((part, notice),) = notices(rng, [0] * 20 + [-3] * 300)
    assert notice.event == "shade_class_proposed"
    assert part < 60
    assert abs(notice.fields["shift"][0] + 3) < 0.2


def test_a_shade_that_keeps_moving_is_not_proposed(rng):
    assert notices(rng, 3 + np.arange(200) * 0.05) == []
