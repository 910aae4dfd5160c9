"""From good scans to a recipe."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from config.errors import InputError
from config.recipe import Encoding, Header, Layout, Method, Product, RecipeFiles
from service.inspection.check import Classes, Lesson, ThresholdRule, Track
from service.inspection.inspect import inspect
from service.inspection.limits import tidy
from service.inspection.part.belt import NotWhole, survey_contrast
from service.inspection.part.finder import FillsFrame, OnBelt, find_part
from service.inspection.part.holes import usual_holes
from service.inspection.part.part import has_colour
from service.inspection.recipe import CHECKS, Recipe, load_recipe, recipe_files

LEAST_PARTS = 5
_FEW_PARTS = 10
_LAYOUTS = {
    "belt": "The parts lie on a belt.",
    "frame": "The parts fill the frame (no belt all round them), so there is no geometry check.",
}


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
    encoding: Encoding = "srgb"
    classes: Classes | None = None

    def __post_init__(self) -> None:
        if unknown := set(self.checks or ()) - set(CHECKS):
            raise InputError(f"--checks: there is no check {min(unknown)!r}; choose from {', '.join(CHECKS)}")


@dataclass(frozen=True, slots=True)
class Taught:
    files: RecipeFiles
    lesson: Lesson
    scores: dict[str, list[float]]  # by check, of each part of the lesson

    @property
    def notes(self) -> list[str]:
        """For whoever teaches to act on."""
        return list(dict.fromkeys(self.lesson.notes))

    @property
    def golden(self) -> int:
        """The most typical part of the lesson; of several faces, of the one shown most."""
        if shade := self.lesson.findings.get("shade"):
            return max(shade.faces, key=lambda face: face.examples).golden
        return int(np.argmin(np.max(list(self.scores.values()), axis=0)))

    def headline(self) -> str:
        return f"Taught {', '.join(self.scores)} from {len(self.lesson.names)} parts"

    def summary(self) -> list[str]:
        header, lines = self.files.header(), [_LAYOUTS[self.lesson.header.layout]]
        if geometry := header.checks.get("geometry"):
            unit = "mm" if header.mm_per_px else "pixels"
            lines.append(f"They measure {geometry['width']:.1f} across by {geometry['length']:.1f} along, in {unit}.")
        for findings in self.lesson.findings.values():
            lines += findings.summary(self.lesson.names)
        kept = [i for i in range(len(self.lesson.names)) if i not in self.lesson.left_out]
        highest = (f"{name} {max((scores[i] for i in kept), default=0):.2f}" for name, scores in self.scores.items())
        return [*lines, f"The highest scores of the good parts, where 1.00 is the limit: {', '.join(highest)}."]


@dataclass(frozen=True, slots=True)
class _Survey:
    size_px: tuple[int, ...]
    grey: bool
    contrast: float | None
    digest: int


def teach(
    names: Sequence[str],
    scan: Callable[[int], np.ndarray],
    choices: Choices,
    folder: Path,
    track: Track = lambda items, _: iter(items),
) -> Taught:
    """`scan(i)` is the scan called names[i]. Nothing is written: `folder` gives the recipe its name."""
    _need_enough(len(names), [])
    surveys = [_survey(scan(i)) for i in track(range(len(names)), "Reading scans")]
    layout = choices.layout or ("belt" if 2 * sum(s.contrast is not None for s in surveys) > len(names) else "frame")
    header = Header(
        name=folder.resolve().name.encode(errors="replace").decode(),
        product=choices.product,
        method=choices.method,
        layout=layout,
        encoding=choices.encoding,
        mm_per_px=choices.mm_per_px,
        false_reject=choices.false_reject,
    )
    checks = _choose_checks(choices, layout, [name for name, s in zip(names, surveys, strict=True) if s.grey])
    finder, usable, notes = _learn_finder(header, surveys, names, scan, track)
    lesson = Lesson(
        header,
        [names[i] for i in usable],
        lambda place: find_part(scan(usable[place]), header, finder),
        track,
        choices.false_reject / len(checks),
        choices.window,
        choices.threshold_rule,
        choices.classes and Classes(choices.classes.names, [choices.classes.of_part[i] for i in usable]),
        notes,
    )
    try:
        files = recipe_files(folder, header, finder, {name: CHECKS[name].teach(lesson) for name in checks})
    except NotWhole as cause:
        raise InputError(f"these scans cannot be taught from: {cause}") from None

    if copies := len(surveys) - len({survey.digest for survey in surveys}):
        notes.append(f"{copies} scans are copies of others, which makes limits too tight; scan different parts")
    elif len(usable) < _FEW_PARTS:
        notes.append(f"with only {len(usable)} parts the limits are wide, and faults may pass; give 20 or more")
    return Taught(files, lesson, _try_out(load_recipe(files), lesson, lambda place: scan(usable[place])))


def _try_out(recipe: Recipe, lesson: Lesson, scan: Callable[[int], np.ndarray]) -> dict[str, list[float]]:
    scores: dict[str, list[float]] = {name: [] for name in recipe.checks}
    for place in lesson.track(range(len(lesson.names)), "Trying the recipe"):
        judgement = inspect(scan(place), recipe)
        if judgement.not_inspected:
            raise InputError(f"{lesson.names[place]}: {judgement.detail}")
        if not judgement.passed:
            why = " and ".join(reason.label for reason in judgement.reasons)
            lesson.notes.append(f"{lesson.names[place]}: this recipe rejects it for {why}")
        for name, result in judgement.checks.items():
            held_out = lesson.findings[name].held_out if name in lesson.findings else {}
            scores[name].append(held_out.get(place, result.score))
    return scores


def _need_enough(count: int, left_out: list[str]) -> None:
    if count < LEAST_PARTS:
        why = f" that can be used ({left_out[0]})" if left_out else ""
        raise InputError(
            f"teaching needs at least {LEAST_PARTS} different good parts, and there are {count}{why}; scan more"
        )


def _survey(scan: np.ndarray) -> _Survey:
    grey = not has_colour(scan) and (scan.ndim == 2 or bool(np.ptp(scan)))  # a blank one is left out later
    return _Survey(scan.shape[:2], grey, survey_contrast(scan), zlib.crc32(scan[::2].tobytes()))


def _choose_checks(choices: Choices, layout: Layout, grey: list[str]) -> list[str]:
    defaults = [
        n for n, c in CHECKS.items() if choices.product in c.default_for and (layout == "belt" or not c.needs_belt)
    ]
    defaults = [name for name in defaults if choices.method != "paper" or CHECKS[name].in_papers]
    chosen = [name for name in CHECKS if name in (choices.checks or defaults)]
    if choices.classes and ("shade" not in chosen or choices.method != "learned"):
        raise InputError("--shade-class: needs the shade check, with --method learned")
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
            notes.append(f"{names[i]}: {cause}, so it was left out")
            continue
        usable.append(i)
        holes += [part.holes.found] if part.holes else []
    _need_enough(len(usable), notes)
    if holes:
        finder = finder.model_copy(update={"holes": [tuple(map(tidy, hole)) for hole in usual_holes(holes)]})
    return finder, usable, notes
