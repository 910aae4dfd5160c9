"""The picture that a recorded part was judged against. Only this loads the inspection into the dashboard."""

import threading
from functools import lru_cache
from pathlib import Path

from acquisition.images import read_image, thumbnail
from config.errors import InputError
from config.recipe import GOLDEN_PX, Header, RecipeFiles
from service.inspection.expected import expected_picture
from service.inspection.finder import Finder, find_part
from service.inspection.part.locating import NotWhole
from service.inspection.recipe import load_finder, read_arrays

_one_at_a_time = threading.Lock()  # the workers need the processor


@lru_cache(1)
def _finder(recipe: Path) -> tuple[Header, Finder]:
    files = RecipeFiles.mapped(recipe)
    return files.header(), load_finder(files, read_arrays(files))


def expected_jpeg(scan_file: Path, recipe: Path) -> bytes | None:
    """None if the scan or the recipe has gone, or the scan holds no whole part."""
    with _one_at_a_time:
        try:
            scan = read_image(scan_file)
            header, finder = _finder(recipe)
            picture = expected_picture(scan, find_part(scan, header, finder), header.encoding)
        except InputError, NotWhole:
            return None
        return None if picture is None else thumbnail(picture, GOLDEN_PX)
