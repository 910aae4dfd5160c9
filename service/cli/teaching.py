"""From files of good scans to a recipe with all that its folder holds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from acquisition.images import thumbnail
from acquisition.store import ImageStore
from config.recipe import GOLDEN_FILE, GOLDEN_PX, REPORT_FILE
from service.cli.progress import track, working
from service.inspection.lesson_files import lesson_extras
from service.inspection.teach import Choices, Taught, teach
from service.web.teaching_report import teaching_report

_KEPT_BYTES = 2**30  # of decoded scans; the rest are read again on each pass


def teach_from_files(
    paths: Sequence[Path], names: list[str], choices: Choices, out: Path, eigen_pictures: bool = False
) -> Taught:
    """Nothing is written."""
    scan = ImageStore(paths, _KEPT_BYTES).image
    taught = teach(names, scan, choices, out, track)
    with working("Writing the report"):
        extras = lesson_extras(taught.files, choices, names, paths)
        extras[REPORT_FILE] = teaching_report(taught, eigen_pictures)
        extras[GOLDEN_FILE] = thumbnail(scan(names.index(taught.lesson.names[taught.golden])), GOLDEN_PX)
    return replace(taught, files=replace(taught.files, extras=extras))


def describe(taught: Taught) -> None:
    print(*taught.summary(), *(f"Note: {note}." for note in taught.notes), sep="\n")
