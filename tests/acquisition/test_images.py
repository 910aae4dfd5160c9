import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from acquisition.images import expand, read_image, write_image
from config.errors import InputError


@pytest.fixture
def rgb(rng):
    return cv2.resize(rng.integers(30, 220, (6, 8, 3), np.uint8), (160, 120))


@pytest.mark.parametrize("name", ["a.png", "B.PNG", "плитка.tif", "タイル 1.Tiff", "c.bmp"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_lossless_files_give_their_pixels(tmp_path, rgb, name, mode):
    image = Image.fromarray(rgb).convert(mode)
    if mode == "RGBA":
        image.putalpha(128)
    image.save(tmp_path / name)
    (path,) = expand([tmp_path])
    assert np.array_equal(read_image(path), np.asarray(Image.fromarray(rgb).convert("L")) if mode == "L" else rgb)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("channels", [0, [2, 1, 0], [2, 1, 0, 0]])
def test_sixteen_bits_give_the_same_as_eight(tmp_path, rgb, name, channels):
    cv2.imwrite(str(tmp_path / name), np.ascontiguousarray(rgb[..., channels]).astype(np.uint16) * 257)
    assert np.array_equal(read_image(tmp_path / name), rgb[..., 0] if channels == 0 else rgb)


def test_jpeg_is_read(tmp_path, rgb):
    Image.fromarray(rgb).save(tmp_path / "a.JPG", quality=95, subsampling=0)
    assert np.abs(read_image(tmp_path / "a.JPG") - rgb.astype(int)).mean() < 2


def test_unscaled_twelve_bit_values_are_not_taken_for_a_dark_part(tmp_path, rgb):
    cv2.imwrite(str(tmp_path / "a.png"), rgb.astype(np.uint16) * 16)
    with pytest.raises(InputError, match="12-bit"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.bmp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_file_that_is_cut_off_is_refused(tmp_path, rgb, name, kept):
    write_image(path := tmp_path / name, rgb)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match="cut off"):
        read_image(path)


def test_an_oversized_image_is_refused_from_its_header(tmp_path, rgb):
    write_image(path := tmp_path / "a.png", rgb)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 20000, 20000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(InputError, match="20000 × 20000 is over the limit of 250 megapixels"):
        read_image(path)


def test_folders_give_their_images_in_name_order_and_no_litter(tmp_path):
    for name in "b.png", "a.jpg", "Thumbs.db", ".hidden.png", "._a.jpg", "desktop.ini", "notes.txt":
        (tmp_path / name).touch()
    (tmp_path / "sub.png").mkdir()
    assert [path.name for path in expand([tmp_path])] == ["a.jpg", "b.png"]
    with pytest.raises(InputError, match="holds no PNG"):
        read_image(*expand([tmp_path / "sub.png"]))
