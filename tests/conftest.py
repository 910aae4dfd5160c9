import os
import shutil

import numpy as np
import pytest
from hypothesis import settings

from acquisition.images import write_image
from acquisition.simulator import slates, tiles
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions, teach
from tests.camera.camera import Camera, build_producer
from tests.daemon import write_line

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `-n 2`, one process runs the tests that keep time with a camera or a daemon, and the other the rest."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("line" if keeps_time(item) else "desk"))
        if not keeps_time(item):
            item.add_marker(pytest.mark.timeout(600))  # it may wait long for the processor


def pytest_runtest_setup(item):
    """The rest take only the processor time that those leave."""
    if "PYTEST_XDIST_WORKER" in os.environ and not keeps_time(item):
        os.setpriority(os.PRIO_PROCESS, 0, 19)


def keeps_time(item):
    names = vars(item.module)
    return bool({"Daemon", "Player", "write_line"} & names.keys()) or bool({"cti", "need"} & set(item.fixturenames))


@pytest.fixture(scope="session")
def need():
    """An outside program must be there in CI; elsewhere its tests are skipped by name."""

    def check(program):
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")

    return check


@pytest.fixture(scope="session")
def cti(need, tmp_path_factory):
    need("cc")
    return build_producer(tmp_path_factory.mktemp("producer"))


@pytest.fixture
def camera(cti, monkeypatch):
    camera = Camera()
    monkeypatch.setenv("TILEGATE_TEST_CAMERA", str(camera.folder))
    yield camera
    camera.close()


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """Teaches from scans, writes the recipe, and returns its folder, the loaded recipe and the notes.

    Surface is slow to teach, so it is off unless asked for; checks=None gives the defaults.
    """

    def run(scans, product="tile", **choices):
        choices.setdefault("checks", ["shade" if product == "tile" else "texture"])
        folder = tmp_path_factory.mktemp("recipe")
        result = teach(
            [f"{i}.png" for i in range(len(scans))], scans.__getitem__, TrainingOptions(product, **choices), folder
        )
        result.files.write(folder)
        return folder, load_recipe(result.files), result.notes

    return run


@pytest.fixture(scope="session")
def design():
    return tiles.TileDesign(1, scan_px=400)


@pytest.fixture(scope="session")
def good_tiles(design):
    rng = np.random.default_rng(1)
    return [design.draw(rng) for _ in range(20)]


@pytest.fixture(scope="session")
def tile_recipe(taught, good_tiles):
    return taught(good_tiles, checks=["geometry", "shade"], mm_per_px=tiles.MM_PER_PX)


@pytest.fixture(scope="session")
def good_slates():
    rng = np.random.default_rng(2)
    return [slates.draw(rng) for _ in range(16)]


@pytest.fixture(scope="session")
def slate_recipe(taught, good_slates):
    return taught(good_slates, "slate", checks=None, mm_per_px=slates.MM_PER_PX)


@pytest.fixture(scope="session")
def tile_set(tmp_path_factory, design, good_tiles):
    """The MVTec layout, and `mixed`, in which every third tile is faulty."""
    root, rng = tmp_path_factory.mktemp("tiles"), np.random.default_rng(3)
    for i, scan in enumerate(good_tiles):
        write_image(root / f"train/good/{i:02}.png", scan)
    for i in range(12):
        fault = None if i % 3 else tiles.FAULTS[i // 3]
        scan = design.draw(rng, fault, delta_e=3)
        write_image(root / f"test/{fault or 'good'}/{i:02}.png", scan)
        write_image(root / f"mixed/{i:02}.png", scan)
    return root


@pytest.fixture
def replay(tmp_path, tile_recipe, tile_set):
    """Writes the file of a line that plays `mixed`."""

    def config(parts_per_minute=600, parts=None, **keys):
        source = {"kind": "replay", "images": str(tile_set / "mixed"), "parts_per_minute": parts_per_minute}
        return write_line(tmp_path, tile_recipe[0], source | ({"parts": parts} if parts else {}), **keys)

    return config
