"""From good scans to a recipe."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from config.checks import CHECK_KINDS, SHADE_CHECK
from config.errors import InputError
from config.files import Table
from config.products import PRODUCT_KINDS, Product
from config.recipe import Encoding, Header, Layout, Method, RecipeFiles
from kernels.cielab import SRGB_LEVELS
from service.inspection.check import FOLDS, LEAST_PARTS, Arrays, Classes, ThresholdRule, Track, TrainingSet
from service.inspection.checks import CHECKS
from service.inspection.finder import Finder, find_part
from service.inspection.focus import FocusSettings, learn_focus, softness_by_blur
from service.inspection.inspect import inspect
from service.inspection.part.locating import NotWhole
from service.inspection.part.part import Part, has_colour
from service.inspection.print.teaching import TaughtPrint, teach_print
from service.inspection.recipe import Recipe, header_text, load_recipe, pack_model
from service.inspection.training.finder import find_layout, learn_finder
from service.inspection.training.proof.proof import Proof
from service.inspection.training.proof.prover import GoodPart, Prover
from service.verdict import Judgement

_FEW_PARTS = 10
_REMEMBERED_BYTES = 2**28  # of parts that have been found
_LOOKED_AT = 12  # scans, for focus
_LAYOUTS = {
    "belt": "The parts lie on a conveyor.",
    "frame": "The parts fill the frame (no belt all round them), so there is no geometry check.",
}


@dataclass(frozen=True, slots=True)
class TrainingOptions:
    """The choices of whoever teaches."""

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
    designs: Sequence[Path] = ()

    def __post_init__(self) -> None:
        if unknown := set(self.checks or ()) - set(CHECKS):
            raise InputError(f"--checks: there is no check {min(unknown)!r}; choose from {', '.join(CHECKS)}")


@dataclass(frozen=True, slots=True)
class Taught:
    """A recipe that has not yet been written, with all that teaching found."""

    files: RecipeFiles
    training_set: TrainingSet
    scores: dict[str, list[float]]  # by check, of each part of the training set
    proof: Proof

    @property
    def notes(self) -> list[str]:
        """For whoever teaches to act on."""
        return list(dict.fromkeys(self.training_set.notes))

    @property
    def golden(self) -> int:
        """The most typical part of the training set; of several faces, of the one shown most."""
        if shade := self.training_set.findings.get(SHADE_CHECK):
            return max(shade.faces, key=lambda face: face.examples).golden
        return int(np.argmin(np.max(list(self.scores.values()), axis=0)))

    def headline(self) -> str:
        blind = f", though it cannot see {', '.join(self.proof.missed)}" if self.proof.missed else ""
        return f"Taught {', '.join(self.scores)} from {len(self.training_set.names)} parts{blind}"

    def summary(self) -> list[str]:
        header, lines = self.files.header(), [_LAYOUTS[self.training_set.header.layout]]
        for name, table in header.checks.items():
            lines += CHECKS[name].describe(table, "mm" if header.mm_per_px else "pixels")
        for findings in self.training_set.findings.values():
            lines += findings.summary(self.training_set.names)
        kept = [i for i in range(len(self.training_set.names)) if i not in self.training_set.left_out]
        highest = (f"{name} {max((scores[i] for i in kept), default=0):.2f}" for name, scores in self.scores.items())
        lines.append(f"The highest scores of the good parts, where 1.00 is the limit: {', '.join(highest)}.")
        if header.focus:
            lines.append(
                "A blur of {alarm_px:g} px raises an alarm, and {limit_px:g} px stops passes.".format(**header.focus)
            )
        return lines + self.proof.summary()


@dataclass(frozen=True, slots=True)
class _Survey:
    size_px: tuple[int, ...]
    grey: bool
    digest: int


def teach(
    names: Sequence[str],
    scan: Callable[[int], np.ndarray],
    options: TrainingOptions,
    folder: Path,
    track: Track = lambda items, _: iter(items),
    earlier: Finder | None = None,
) -> Taught:
    """`scan(i)` is the scan called names[i]. `folder` gives the recipe its name.

    `earlier` is that of a recipe into which the checks are to go. Its design takes the place of the files in `choices`.

    Nothing is written, and a recipe that fails its proof is returned like any other: it says what it is blind to.
    """
    _need_enough(len(names), [])
    surveys = [_survey(scan(i)) for i in track(range(len(names)), "Reading scans")]
    needs_curve = (options.encoding, options.method) == ("linear", "learned")
    applies_srgb = earlier.applies_srgb if earlier else needs_curve and PRODUCT_KINDS[options.product].applies_srgb

    def as_read(place: int) -> np.ndarray:
        return cv2.LUT(scan(place), SRGB_LEVELS) if applies_srgb else scan(place)

    layout = options.layout or find_layout(len(names), as_read)
    header = Header(
        name=folder.resolve().name.encode(errors="replace").decode(),
        product=options.product,
        method=options.method,
        layout=layout,
        encoding=options.encoding,
        mm_per_px=options.mm_per_px,
        false_reject=options.false_reject,
    )
    checks = _choose_checks(options, layout, [name for name, s in zip(names, surveys, strict=True) if s.grey])
    finder, not_whole = learn_finder(header, [survey.size_px for survey in surveys], as_read, track)
    finder = replace(finder, applies_srgb=applies_srgb)
    usable = [i for i in range(len(names)) if i not in not_whole]
    notes = [f"{names[i]}: {cause}, so it was left out" for i, cause in not_whole.items()]
    _need_enough(len(usable), notes)
    training_set = TrainingSet(
        header,
        [names[i] for i in usable],
        _remembering(lambda place: find_part(scan(usable[place]), header, finder)),
        track,
        options.false_reject / len(checks),
        options.window,
        options.threshold_rule,
        options.classes and Classes(options.classes.names, [options.classes.of_part[i] for i in usable]),
        notes,
    )
    try:
        printing = _learn_print(training_set, checks, options, earlier)

        def finder_without(place: int) -> Finder:
            return replace(finder, design=printing.without(place)) if printing else finder

        if printing:
            training_set.part = _remembering(
                lambda place: find_part(scan(usable[place]), header, finder_without(place))
            )
        learned = {name: CHECKS[name].teach(training_set) for name in checks}
    except NotWhole as cause:
        raise InputError(f"these scans cannot be taught from: {cause}") from None

    if copies := len(surveys) - len({survey.digest for survey in surveys}):
        notes.append(f"{copies} scans are copies of others, which makes limits too tight; scan different parts")
    elif len(usable) < _FEW_PARTS:
        notes.append(f"with only {len(usable)} parts the limits are wide, and faults may pass; give 20 or more")
    arrays = {"part": finder.arrays(), "print": printing.design.arrays() if printing else {}}
    model = pack_model(header, {name: own for name, (_, own) in learned.items()} | arrays)
    tables = {name: settings for name, (settings, _) in learned.items()}
    shared: dict[str, Table | None] = {"part": finder.settings, "print": printing.settings if printing else None}
    recipe = load_recipe(RecipeFiles(folder, header_text(header, model, shared, tables), model))
    scans = [partial(scan, i) for i in usable]
    judgements = _try_out(recipe, training_set, scans)

    folds = [_without_fold(recipe, learned, training_set, fold) for fold in range(FOLDS)]
    kept = [place for place in range(len(usable)) if place not in training_set.left_out] or range(len(usable))
    prover = Prover(
        recipe, [GoodPart(scans[i], replace(folds[i % FOLDS], finder=finder_without(i)), judgements[i]) for i in kept]
    )
    proof = prover.prove(track)
    focus = _learn_focus(training_set, scans, prover, proof)
    toml = header_text(header.model_copy(update={"blind": proof.missed}), model, shared | {"focus": focus}, tables)
    return Taught(RecipeFiles(folder, toml, model), training_set, _scores(training_set, judgements), proof)


def _learn_print(
    training_set: TrainingSet, checks: list[str], options: TrainingOptions, earlier: Finder | None
) -> TaughtPrint | None:
    if earlier and earlier.design and options.designs:
        return TaughtPrint(earlier.design)
    users = [name for name in checks if options.method in CHECKS[name].uses_print]
    return teach_print(training_set, options.designs) if users or options.designs else None


def _remembering(find: Callable[[int], Part]) -> Callable[[int], Part]:
    """Teaching walks the parts many times. The first are kept, as far as memory allows."""
    kept: dict[int, Part] = {}

    def part(place: int) -> Part:
        found = kept.get(place) or find(place)
        if len(kept) * found.pixels.nbytes < _REMEMBERED_BYTES:
            kept[place] = found
        return found

    return part


def _try_out(recipe: Recipe, training_set: TrainingSet, scans: Sequence[Callable[[], np.ndarray]]) -> list[Judgement]:
    judgements = [inspect(scan(), recipe) for scan in training_set.track(scans, "Trying the recipe")]
    for name, judgement in zip(training_set.names, judgements, strict=True):
        if judgement.not_inspected:
            raise InputError(f"{name}: {judgement.detail}")
        if not judgement.passed:
            why = " and ".join(reason.label for reason in judgement.reasons)
            training_set.notes.append(f"{name}: this recipe rejects it for {why}")
    return judgements


def _scores(training_set: TrainingSet, judgements: list[Judgement]) -> dict[str, list[float]]:
    """By check, of each part: from a model fitted without it, where the check has one."""
    scores = {}
    for name in judgements[0].checks:
        held_out = training_set.findings[name].held_out if name in training_set.findings else {}
        scores[name] = [held_out.get(place, each.checks[name].score) for place, each in enumerate(judgements)]
    return scores


def _without_fold(
    recipe: Recipe, learned: dict[str, tuple[Table, Arrays]], training_set: TrainingSet, fold: int
) -> Recipe:
    """The recipe, at its own limits, with its models as fitted without the parts of this fold."""
    checks = dict(recipe.checks)
    for name, folds in training_set.without_fold.items():
        settings, arrays = learned[name]
        checks[name] = CHECKS[name](recipe.header, settings, arrays | folds[fold])
    return replace(recipe, checks=checks)


def _learn_focus(
    training_set: TrainingSet, scans: Sequence[Callable[[], np.ndarray]], prover: Prover, proof: Proof
) -> FocusSettings | None:
    if training_set.header.layout == "frame" and "crack" not in proof.trials:  # blur hides nothing from shade
        return None
    curves = [softness_by_blur(scans[i](), training_set.part(i)) for i in training_set.some(_LOOKED_AT)]
    if not (focus := learn_focus(curves, prover.most_blur_px(proof))):
        training_set.notes.append(
            "the focus cannot be watched, since these scans show no steady sharpness; check it by eye"
        )
    return focus


def _need_enough(count: int, left_out: list[str]) -> None:
    if count < LEAST_PARTS:
        why = f" that can be used ({left_out[0]})" if left_out else ""
        raise InputError(
            f"teaching needs at least {LEAST_PARTS} different good parts, and there are {count}{why}; scan more"
        )


def _survey(scan: np.ndarray) -> _Survey:
    grey = not has_colour(scan) and (scan.ndim == 2 or bool(np.ptp(scan)))  # a blank one is left out later
    return _Survey(scan.shape[:2], grey, zlib.crc32(scan[::2].tobytes()))


def _choose_checks(options: TrainingOptions, layout: Layout, grey: list[str]) -> list[str]:
    defaults = [n for n in PRODUCT_KINDS[options.product].checks if layout == "belt" or not CHECKS[n].needs_belt]
    defaults = [name for name in defaults if options.method != "paper" or CHECKS[name].in_papers]
    chosen = [name for name in CHECKS if name in (options.checks or defaults)]
    if options.classes and (SHADE_CHECK not in chosen or options.method != "learned"):
        raise InputError("--shade-class: needs the shade check, with --method learned")
    for name in chosen:
        if CHECKS[name].needs_belt and layout != "belt":
            raise InputError(f"the {name} check needs belt all round the part, and these parts fill the frame")
        if CHECK_KINDS[name].needs_colour and grey:
            raise InputError(f"{grey[0]}: is grey, and the {name} check needs colour; choose others with --checks")
    return chosen
