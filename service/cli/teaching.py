"""From files of good scans to a recipe with all that its folder holds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from acquisition.images import thumbnail
from acquisition.store import ImageStore
from config.errors import InputError
from config.recipe import GOLDEN_FILE, GOLDEN_PX, REPORT_FILE
from config.writing import make_folder, write_durably
from service.cli.progress import track, working
from service.cli.words import say
from service.inspection.lesson_files import lesson_extras
from service.inspection.teach import Choices, Taught, teach
from service.web.teaching_report import teaching_report


def teach_from_files(
    paths: Sequence[Path], names: list[str], choices: Choices, out: Path, eigen_pictures: bool = False
) -> Taught:
    """Nothing is written."""
    scan = ImageStore(paths).image
    taught = teach(names, scan, choices, out, track)
    with working("Writing the report"):
        extras = lesson_extras(taught.files, choices, names, paths)
        extras[REPORT_FILE] = teaching_report(taught, eigen_pictures)
        extras[GOLDEN_FILE] = thumbnail(scan(names.index(taught.lesson.names[taught.golden])), GOLDEN_PX)
    return replace(taught, files=replace(taught.files, extras=extras))


def describe(taught: Taught) -> None:
    for line in *taught.summary(), *(f"Note: {note}." for note in taught.notes):
        say(line)


def is_refused(taught: Taught, allow_blind: bool) -> bool:
    """The papers' own methods are there to be compared with, so they are written whatever they miss."""
    return bool(taught.proof.missed) and not allow_blind and taught.lesson.header.method != "paper"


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
