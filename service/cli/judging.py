"""Judging image files, for `inspect` and `evaluate`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from acquisition.images import read_image, write_image
from config.errors import InputError
from config.recipe import RecipeFiles
from service.cli.jobs import in_jobs
from service.cli.progress import track, working
from service.cli.words import say
from service.inspection.inspect import inspect
from service.inspection.overlay import draw_overlay
from service.inspection.recipe import load_recipe
from service.verdict import Judgement, Reason


def judge_files(
    paths: Sequence[Path], recipe_folder: Path, jobs: int, overlays: Path | None = None
) -> Iterator[Judgement]:
    """In the order given. A file that cannot be used is named on stderr and refused, and the rest go on."""
    with working("Loading the recipe (the first time, this compiles)"):
        recipe = load_recipe(RecipeFiles.read(recipe_folder))
    pictures = _overlay_paths(paths, overlays) if overlays else {}

    def judge(path: Path) -> Judgement:
        try:
            scan = read_image(path)
        except InputError as error:
            return Judgement.refused(Reason.INSPECTION_FAILED, str(error).removeprefix(f"{path}: "))
        judgement = inspect(scan, recipe)
        if overlays:
            write_image(pictures[path], draw_overlay(scan, recipe, judgement))
        return judgement

    for judgement, path in track(zip(in_jobs(judge, paths, jobs), paths, strict=True), "Inspecting", len(paths)):
        if unusable(judgement):
            say(f"tilegate: {path}: {judgement.detail}", sys.stderr)
        yield judgement


def unusable(judgement: Judgement) -> bool:
    return judgement.not_inspected is Reason.INSPECTION_FAILED


def _overlay_paths(paths: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """NAME.png for each image, numbered where names clash. None is ever one of the images themselves."""
    if any(path.resolve().parent == folder.resolve() for path in paths):
        raise InputError(f"--overlay: {folder} holds the images themselves; choose another folder")
    chosen, taken, clashes = {}, set(), dict.fromkeys((path.stem for path in paths), 1)
    for path in dict.fromkeys(paths):
        name = path.stem
        while name in taken:
            clashes[path.stem] += 1
            name = f"{path.stem}-{clashes[path.stem]}"
        taken.add(name)
        chosen[path] = folder / f"{name}.png"
    return chosen
