import numpy as np
import pytest

from acquisition.calibration.references import from_references
from acquisition.calibration.store import WHITE_LEVEL
from config.errors import InputError
from kernels.flat_field import flat_field
from tests.camera.scanning import scanning
from tests.kernels import naive

VIGNETTE = 1 - 0.4 * np.linspace(-1, 1, 100) ** 2


def seen(rng, reflectance, lamp=1.0, rows=8, colours=(1, 0.9, 0.7)):
    light = 6 + 220 * np.multiply(lamp, colours) * (reflectance * VIGNETTE)[:, None]
    return rng.normal(light + 0.5, 1, (rows, 100, 3)).clip(0, 255).astype(np.uint8)


@pytest.fixture
def calibration(tmp_path, rng):
    from_references("RGB8", False, seen(rng, 0, rows=500), seen(rng, 1, rows=500)).save(path := tmp_path / "c.npz")
    return path


@pytest.mark.parametrize(("dtype", "shape", "period"), [("uint8", (5, 23, 3), 1), ("uint16", (6, 37), 2)])
def test_the_flat_field_matches_the_naive_one(rng, dtype, shape, period):
    full = np.iinfo(dtype).max
    dark, gain = (rng.random((2, period, *shape[1:])).T * [full / 8, 400 / full]).T.astype(np.float32)
    raw = rng.integers(0, full, shape, dtype)
    assert np.mean(flat_field(raw, dark, gain) == naive.flat_field(raw, dark, gain)) > 0.995


def test_a_grey_card_comes_out_even_and_the_strip_takes_out_the_lamps_drift(cti, camera, rng, calibration):
    card = np.where(np.arange(100) < 10, 1, 0.5)
    with scanning(cti, height=256, pixel_format="RGB8", calibration=calibration, white_strip=(0, 10)) as next_scans:
        for lamp, troubles in (1, []), ((0.9, 0.85, 0.8), ["lamp_drift"]), (0.3, ["lamp_failed"]), (0.99, []):
            camera.send(seen(rng, card, lamp, 256))
            (scan,) = next_scans(1)
            assert list(next_scans.health().troubles) == troubles
            if troubles == ["lamp_failed"]:
                assert scan.unlit
            else:
                assert scan.pixels.mean(0) == pytest.approx(np.full((82, 3), WHITE_LEVEL / 2), abs=1)


def test_a_bayer_mosaic_is_corrected_colour_by_colour(cti, camera, rng, tmp_path):
    def mosaic(reflectance, lamp=1, rows=256):
        return (np.tile([[3500, 3000], [3000, 2000]], (rows // 2, 50)) * VIGNETTE * reflectance * lamp + 64).astype(
            "<u2"
        )

    from_references("BayerRG12", True, mosaic(0) << 4, mosaic(1) << 4).save(tmp_path / "c.npz")
    keys = {"calibration": tmp_path / "c.npz", "white_strip": (90, 100)}
    with scanning(cti, height=256, pixel_format="BayerRG12", **keys) as next_scans:
        camera.send(mosaic(np.where(np.arange(100) >= 90, 1, 0.4), lamp=0.8))
        assert (next_scans(1)[0].pixels == 92).all()


@pytest.mark.parametrize(
    ("dark", "white", "words"), [(0.5, 1, "not dark"), (0, 1.5, "clipped"), (0, 0.1, "more light")]
)
def test_a_wrong_reference_is_refused(rng, dark, white, words):
    with pytest.raises(InputError, match=words):
        from_references("RGB8", False, seen(rng, dark), seen(rng, white))


def test_a_calibration_must_be_there_for_a_strip_and_fit_the_camera(cti, camera, calibration):
    with pytest.raises(InputError, match="needs a calibration"), scanning(cti, white_strip=(0, 10)):
        pass
    with pytest.raises(InputError, match="is for RGB8 at a Width of 100"), scanning(cti, calibration=calibration):
        pass
