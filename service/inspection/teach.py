"""From good scans to a recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from config.errors import InputError
from config.recipe import Header, Layout, Method, Product, RecipeFiles
from service.inspection.check import Lesson, ThresholdRule, Track
from service.inspection.inspect import inspect
from service.inspection.limits import tidy
from service.inspection.part.belt import NotWhole, survey_contrast
from service.inspection.part.finder import FillsFrame, OnBelt, find_part
from service.inspection.part.holes import usual_holes
from service.inspection.recipe import CHECKS, load_recipe, recipe_files

LEAST_PARTS = 5


@dataclass(frozen=True, slots=True)
class Choices:
    product: Product
    checks: Sequence[str] | None = None
    layout: Layout | None = None
    method: Method = "learned"
    mm_per_px: tuple[float, float] | None = None
    false_reject: float = 0.01
    window: int = 3
    threshold_rule: ThresholdRule = "range"


@dataclass(frozen=True, slots=True)
class Taught:
    files: RecipeFiles
    parts: int  # that it learned from
    notes: list[str]  # for whoever teaches to read


@dataclass(frozen=True, slots=True)
class _Survey:
    size_px: tuple[int, ...]
    grey: bool
    contrast: float | None


def teach(
    names: Sequence[str],
    scan: Callable[[int], np.ndarray],
    choices: Choices,
    folder: Path,
    track: Track = lambda items, _: iter(items),
) -> Taught:
    """`scan(i)` is the scan called names[i]. Nothing is written: `folder` gives the recipe its name."""
    _need_enough(len(names), [])
    if unknown := set(choices.checks or ()) - set(CHECKS):
        raise InputError(f"--checks: there is no check {min(unknown)!r}; choose from {', '.join(CHECKS)}")
    surveys = [_survey(scan(i)) for i in track(range(len(names)), "Reading scans")]
    layout = choices.layout or ("belt" if 2 * sum(s.contrast is not None for s in surveys) > len(names) else "frame")
    header = Header(
        name=folder.resolve().name.encode(errors="replace").decode(),
        product=choices.product,
        method=choices.method,
        layout=layout,
        mm_per_px=choices.mm_per_px,
        false_reject=choices.false_reject,
    )
    checks = _choose_checks(choices, layout, [name for name, s in zip(names, surveys, strict=True) if s.grey])
    finder, usable, notes = _learn_finder(header, surveys, names, scan, track)
    lesson = Lesson(
        header,
        [Path(names[i]).name for i in usable],
        lambda place: find_part(scan(usable[place]), header, finder),
        track,
        choices.false_reject / len(checks),
        choices.window,
        choices.threshold_rule,
        notes,
    )
    try:
        files = recipe_files(folder, header, finder, {name: CHECKS[name].teach(lesson) for name in checks})
    except NotWhole as cause:
        raise InputError(f"these scans cannot be taught from: {cause}") from None

    recipe = load_recipe(files)
    for place in track(range(len(usable)), "Trying the recipe"):
        if reasons := inspect(scan(usable[place]), recipe).reasons:
            notes.append(f"{lesson.names[place]}: this recipe rejects it for {' and '.join(r.label for r in reasons)}")
    return Taught(files, len(usable), list(dict.fromkeys(notes)))


def _need_enough(count: int, left_out: list[str]) -> None:
    if count < LEAST_PARTS:
        why = f" that can be used ({left_out[0]})" if left_out else ""
        raise InputError(f"teaching needs at least {LEAST_PARTS} good parts, and there are {count}{why}; scan more")


def _survey(scan: np.ndarray) -> _Survey:
    sample = scan[::3, ::3]
    grey = scan.ndim == 2 or bool((sample == sample[..., :1]).all() and np.ptp(sample))
    return _Survey(scan.shape[:2], grey, survey_contrast(scan))


def _choose_checks(choices: Choices, layout: Layout, grey: list[str]) -> list[str]:
    defaults = [
        n for n, c in CHECKS.items() if choices.product in c.default_for and (layout == "belt" or not c.needs_belt)
    ]
    chosen = [name for name in CHECKS if name in (choices.checks or defaults)]
    for name in chosen:
        if CHECKS[name].needs_belt and layout != "belt":
            raise InputError(f"the {name} check needs belt all round the part, and these parts fill the frame")
        if CHECKS[name].needs_colour and grey:
            raise InputError(f"{grey[0]}: is grey, and the {name} check needs colour; choose others with --checks")
    return chosen


def _learn_finder(
    header: Header, surveys: list[_Survey], names: Sequence[str], scan: Callable[[int], np.ndarray], track: Track
) -> tuple[OnBelt | FillsFrame, list[int], list[str]]:
    """How to find the part, the scans in which it is whole, and a note on each of the others."""
    finder: OnBelt | FillsFrame
    if header.layout == "frame":
        sides = np.sort([survey.size_px for survey in surveys])
        # The more the good scans vary in size, the less a small one says.
        shorter, longer = (0.75 * sides.min(0) ** 2 / sides.max(0)).astype(int).tolist()
        finder = FillsFrame(least_px=(shorter, longer))
    elif contrasts := [survey.contrast for survey in surveys if survey.contrast]:
        finder = OnBelt(contrast=round(float(np.median(contrasts))))
    else:
        raise InputError("--layout belt: no scan shows a whole part with belt all round it")
    usable, notes, holes = [], [], []
    for i in track(range(len(names)), "Finding parts"):
        try:
            part = find_part(scan(i), header, finder)
        except NotWhole as cause:
            notes.append(f"{Path(names[i]).name}: {cause}, so it was left out")
            continue
        usable.append(i)
        holes += [part.holes.found] if part.holes else []
    _need_enough(len(usable), notes)
    if holes:
        finder = finder.model_copy(update={"holes": [tuple(map(tidy, hole)) for hole in usual_holes(holes)]})
    return finder, usable, notes
