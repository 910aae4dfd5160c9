"""Judging image files, for `inspect` and `evaluate`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from acquisition.images import expand, images_in, read_image, write_image
from config.errors import InputError
from config.recipe import RecipeFiles
from service.inspection.evaluation import GOOD, Evaluation, evaluate
from service.inspection.inspect import inspect
from service.inspection.overlay import draw_overlay
from service.inspection.recipe import load_recipe
from service.verdict import Judgement, Reason
from service.workflows.jobs import in_jobs
from service.workflows.progress import Progress


def inspect_images(
    places: list[Path], recipe_folder: Path, jobs: int, progress: Progress, overlays: Path | None = None
) -> Iterator[tuple[Judgement, Path]]:
    """Each image in these files and folders."""
    paths = expand(places)
    return zip(judge_files(paths, recipe_folder, jobs, progress, overlays), paths, strict=True)


def evaluate_set(image_set: Path, recipe_folder: Path, jobs: int, progress: Progress) -> tuple[Evaluation, int]:
    """The figures, and how many of the files could not be used. Those count as rejects."""
    kinds = sorted(kind for kind in image_set.glob("test/*") if kind.is_dir() and not kind.name.startswith("."))
    paths = [path for kind in kinds for path in images_in(kind)]
    if not paths:
        raise InputError(f"{image_set}: is not a set, which has its images in test/good and test/<kind>")
    judgements = list(judge_files(paths, recipe_folder, jobs, progress))
    truths = [GOOD if path.parent.name.lower() == GOOD else path.parent.name for path in paths]
    return evaluate(list(zip(truths, judgements, strict=True))), sum(map(unusable, judgements))


def judge_files(
    paths: Sequence[Path], recipe_folder: Path, jobs: int, progress: Progress, overlays: Path | None = None
) -> Iterator[Judgement]:
    """In the order given. A file that cannot be used is named in a warning and refused, and the rest go on."""
    with progress.working("Loading the recipe (the first time, this compiles)"):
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

    judged = zip(in_jobs(judge, paths, jobs), paths, strict=True)
    for judgement, path in progress.track(judged, "Inspecting", len(paths)):
        if unusable(judgement):
            progress.warn(f"{path}: {judgement.detail}")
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
