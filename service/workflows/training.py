"""From files of good scans to a recipe with all that its folder holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from acquisition.image_cache import ImageCache
from acquisition.images import thumbnail
from config.errors import InputError
from config.products import Product
from config.recipe import GOLDEN_FILE, GOLDEN_PX, HEADER_FILE, REPORT_FILE, Encoding, Layout, Method
from config.rig import Rig
from config.writing import make_folder, write_durably
from service.inspection.check import ThresholdRule
from service.inspection.training.kept_training import training_extras
from service.inspection.training.teach import Taught, TrainingOptions, teach
from service.reports.teaching_report import teaching_report
from service.workflows.good_parts import design_files, gather, rig_of
from service.workflows.progress import Progress


@dataclass(frozen=True, slots=True)
class Request:
    """What someone who teaches asks for. What is None is taken from the rig, or from the line."""

    product: Product | None = None
    mm_per_px: tuple[float, float] | None = None
    encoding: Encoding | None = None
    checks: Sequence[str] | None = None
    layout: Layout | None = None
    method: Method = "learned"
    false_reject: float = 0.01
    window: int = 3
    threshold_rule: ThresholdRule = "range"
    designs: Sequence[Path] = ()  # files and folders
    out: Path | None = None
    force: bool = False  # a recipe that is there is replaced
    allow_blind: bool = False  # a recipe that fails its proof is written

    def options(self, product: Product, rig: Rig) -> TrainingOptions:
        return TrainingOptions(
            product,
            self.checks,
            self.layout,
            self.method,
            self.mm_per_px or rig.mm_per_px,
            self.false_reject,
            self.window,
            self.threshold_rule,
            self.encoding or rig.encoding or "srgb",
            designs=design_files(self.designs),
        )


def train(
    good: list[Path], shade_classes: list[str], request: Request, progress: Progress, eigen_pictures: bool = False
) -> Taught:
    """Teach a recipe from files and write it. Raises InputError if it fails its proof."""
    if not (request.product and (out := request.out)):
        raise InputError("give --product and --out, or --from-line")
    check_free(out, request.force)
    paths, names, classes = gather(good, shade_classes)
    options = replace(request.options(request.product, rig_of(paths)), classes=classes)
    taught = teach_from_files(paths, names, options, out, progress, eigen_pictures)
    describe(taught, progress)
    if is_refused(taught, request.allow_blind):
        raise refusal(taught, out)
    check_free(out, request.force)
    taught.files.write(out)
    return taught


def check_free(out: Path, force: bool) -> None:
    if (out / HEADER_FILE).exists():
        if not force:
            raise InputError(f"{out}: is already a recipe; choose another --out, or replace it with --force")
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: exists and is not a recipe; choose a new or empty folder for --out")


def teach_from_files(
    paths: Sequence[Path],
    names: list[str],
    options: TrainingOptions,
    out: Path,
    progress: Progress,
    eigen_pictures: bool = False,
) -> Taught:
    """Nothing is written."""
    scan = ImageCache(paths).image
    taught = teach(names, scan, options, out, progress.track)
    with progress.working("Writing the report"):
        extras = training_extras(taught.files, options, names, paths)
        extras[REPORT_FILE] = teaching_report(taught, eigen_pictures)
        extras[GOLDEN_FILE] = thumbnail(scan(names.index(taught.training_set.names[taught.golden])), GOLDEN_PX)
    return replace(taught, files=replace(taught.files, extras=extras))


def describe(taught: Taught, progress: Progress) -> None:
    for line in *taught.summary(), *(f"Note: {note}." for note in taught.notes):
        progress.tell(line)


def is_refused(taught: Taught, allow_blind: bool) -> bool:
    """The papers' own methods are there to be compared with, so they are written whatever they miss."""
    return bool(taught.proof.missed) and not allow_blind and taught.training_set.header.method != "paper"


def refusal(taught: Taught, out: Path) -> InputError:
    """For a recipe that fails its proof. Its report is left beside where it would have gone."""
    report, proof = Path(f"{out.resolve()}-refused.html"), taught.proof
    try:
        make_folder(report.parent, None)
        write_durably(report, report_of(taught))
        where = f"The report is {report}"
    except OSError as error:
        where = f"The report cannot be written to {report}: {error.strerror}"
    return InputError(
        f"the recipe is refused, since bad parts would pass: {proof.shortfall(proof.missed)}. {proof.causes()}. "
        f"{where}. --allow-blind writes the recipe all the same"
    )


def report_of(taught: Taught) -> bytes:
    content = taught.files.extras[REPORT_FILE]
    assert isinstance(content, bytes)
    return content
