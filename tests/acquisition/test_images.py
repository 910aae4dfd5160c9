import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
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


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14])
def test_unscaled_values_in_sixteen_bits_are_not_taken_for_a_dark_part(tmp_path, rgb, name, bits):
    cv2.imwrite(str(tmp_path / name), rgb.astype(np.uint16) << bits - 8)
    with pytest.raises(InputError, match=f"may hold {bits}-bit"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_packed_values_are_scaled_by_their_depth(tmp_path, rgb, bits):
    grey = rgb[..., 0]
    stream = np.packbits((grey[..., None].astype(int) << bits - 8 >> np.arange(bits)[::-1] & 1).reshape(120, -1), 1)
    tifffile.imwrite(tmp_path / "a.tif", stream, photometric="minisblack", metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages.first.tags["ImageWidth"].overwrite(160)
        file.pages.first.tags["BitsPerSample"].overwrite(bits)
    assert np.array_equal(read_image(tmp_path / "a.tif"), grey)


def turned(orientation):
    return {"extratags": [(274, "H", 1, orientation, True)]}


@pytest.mark.parametrize(
    ("colour", "stored", "options"),
    [
        (True, lambda a: a.transpose(2, 0, 1) * np.uint16(257), {"planarconfig": "separate", "photometric": "rgb"}),
        (True, lambda a: a * np.uint16(257), {"bigtiff": True, "byteorder": ">"}),
        (True, lambda a: a, {"compression": "lzw", "tile": (32, 32)}),
        (False, lambda a: ~(a * np.uint16(257)), {"photometric": "miniswhite"}),
        (False, np.rot90, turned(6)),
        (False, lambda a: np.rot90(a, -1), turned(8)),
        (False, np.transpose, turned(5)),
        (True, np.flipud, turned(4)),
    ],
)
def test_a_tiff_is_read_as_its_tags_say(tmp_path, rgb, colour, stored, options):
    meant = rgb if colour else rgb[..., 0]
    tifffile.imwrite(tmp_path / "a.tif", stored(meant), **options)
    assert np.array_equal(read_image(tmp_path / "a.tif"), meant)


def test_channels_that_are_saved_as_pages_are_refused_by_that_cause(tmp_path, rgb):
    tifffile.imwrite(tmp_path / "a.tif", rgb.transpose(2, 0, 1), photometric="minisblack")
    with pytest.raises(InputError, match="several pages"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("name", ["a.pgm", "a.ppm"])
def test_pgm_and_ppm_are_read_at_their_stated_depth(tmp_path, rgb, name, bits):
    meant, kind = (rgb[..., 0], 5) if name == "a.pgm" else (rgb, 6)
    values = (meant.astype(int) << bits - 8).astype("u1" if bits == 8 else ">u2")
    (tmp_path / name).write_bytes(f"P{kind}\n# a camera\n160 120\n{2**bits - 1}\n".encode() + values.tobytes())
    assert np.array_equal(read_image(*expand([tmp_path])), meant)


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


def test_a_png_of_several_frames_is_refused(tmp_path, rgb):
    Image.fromarray(rgb).save(tmp_path / "a.png", save_all=True, append_images=[Image.fromarray(255 - rgb)])
    with pytest.raises(InputError, match="several frames"):
        read_image(tmp_path / "a.png")
