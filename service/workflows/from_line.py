"""A recipe from the next parts on a running line, put in force after a yes."""

import contextlib
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from acquisition.image_cache import ImageCache
from config.checks import SHADE_CHECK
from config.errors import InputError
from config.line import Line, read_line
from config.line_edits import add_recipe
from config.products import PRODUCT_KINDS
from config.recipe import RecipeFiles
from config.rig import Rig
from config.writing import write_durably
from service.inspection.check import TrainingSet
from service.inspection.shade.faces import ENOUGH_EXAMPLES
from service.inspection.training.teach import Taught, TrainingOptions, teach
from service.ipc.control import ask_status
from service.records import queries
from service.records.database import opened
from service.records.image_store import scan_path
from service.records.versions import kept_recipe
from service.reports.teaching_report import DRAFT_REPORT_FILE
from service.verdict import Reason
from service.workflows.progress import Progress
from service.workflows.records import record_change
from service.workflows.running_line import put_in_force
from service.workflows.training import Request, check_free, describe, is_refused, refusal, report_of, teach_from_files

_LEASE_S, _RENEW_S, _POLL_S = 5, 1, 0.1
_MORE, _MOST_MORE = 10, 120  # parts in each further round, at least; and in all, for faces that have no design
_KNOWN_ENOUGH = 0.99  # of a new tile's print
_SEARCH = 3  # times the least number of parts, among which some must repeat a print for more to be taken
_BY_CHANCE = 5  # parts that seem to overlap another, in a product that never repeats


@dataclass(frozen=True, slots=True)
class Draft:
    """A recipe that waits for a decision."""

    taught: Taught
    is_refused: bool  # it fails its proof, so it cannot be taken as it is
    report: Path  # with a picture of each part, numbered from 1
    on_dashboard: bool  # which links to the report


@dataclass(frozen=True, slots=True)
class Decision:
    """To take a draft, to drop it, or to teach again without some of its parts."""

    take: bool = False
    leave_out: Sequence[int] = ()  # as the report numbers them


def teach_from_line(
    config: Path,
    request: Request,
    parts: tuple[int, int],
    number: int | None,
    progress: Progress,
    decide: Callable[[Draft], Decision],
) -> Taught | None:
    """`parts` is the least and the most to take. `number` is the new recipe's. None if the draft was dropped."""
    line = read_line(config)
    options, (number, out) = _options(line, request), _destination(config, line, request, number)
    state_dir = line.state_dir
    with tempfile.TemporaryDirectory() as scratch, _teaching(state_dir, progress) as last_id:
        progress.tell(f"The line is teaching, and inspects nothing. Put at least {parts[0]} good parts on the belt.")
        paths = _gather(_arriving(state_dir, last_id, Path(scratch), progress), *parts, options, out, progress)
        while True:
            taught = teach_from_files(paths, [f"id {path.stem}" for path in paths], options, out, progress)
            describe(taught, progress)
            refused, report = is_refused(taught, request.allow_blind), _shown(taught, state_dir / DRAFT_REPORT_FILE)
            if not (decision := decide(Draft(taught, refused, report, bool(line.web)))).leave_out:
                break
            names = [name for place, name in enumerate(taught.training_set.names, 1) if place not in decision.leave_out]
            paths = [path for path in paths if f"id {path.stem}" in names]
        if refused:
            raise refusal(taught, out)
        if not decision.take:
            progress.tell("Nothing was changed.")
            return None
        taught.files.write(out, like=next((each for each in line.recipes.values() if each.is_dir()), None))
        add_recipe(config, number, out)
        record_change(state_dir, number, taught.files.version, f"taught from parts {paths[0].stem} to {paths[-1].stem}")
        progress.tell(f"The recipe is {out}, and has the number {number} in {config}.")
        put_in_force(state_dir, number, progress, reload=True)
    return taught


def _options(line: Line, request: Request) -> TrainingOptions:
    """What the camera does not say of its scans is taken from the recipe in force, if that is for the same product."""
    status = ask_status(line.state_dir)
    usual, rig = RecipeFiles.mapped(kept_recipe(line.state_dir, status.recipe_version)).header(), status.rig
    if request.product in (None, usual.product):
        rig = Rig(mm_per_px=rig.mm_per_px or usual.mm_per_px, encoding=rig.encoding or usual.encoding)
    return request.options(request.product or usual.product, rig)


def _destination(config: Path, line: Line, request: Request, number: int | None) -> tuple[int, Path]:
    """The new recipe's number and folder. Whatever would keep it from being taught and written is refused now."""
    number = number or min(max(line.recipes) + 1, 9999)
    if number in line.recipes and not request.force:
        raise InputError(f"--number: {number} is {line.recipes[number]}; choose another, or replace it with --force")
    out = request.out or line.recipes.get(number) or config.parent / f"recipes/product-{number}"
    check_free(out, request.force)
    for folder in config.resolve().parent, next(folder for folder in out.absolute().parents if folder.exists()):
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder}: cannot be written, and the new recipe must go there; run this as root")
    if not line.records.image_budget_mb:
        raise InputError(f"{config}: records.image_budget_mb: is 0, and teaching needs the scans to be stored")
    return number, out


def _shown(taught: Taught, report: Path) -> Path:
    try:
        write_durably(report, report_of(taught), like=report.parent)
    except OSError as error:
        raise InputError(f"{report}: cannot be written: {error.strerror}") from None
    return report


@contextlib.contextmanager
def _teaching(state_dir: Path, progress: Progress) -> Iterator[int]:
    """It lasts until the new recipe is in force, or the old one would scrap the new product. Gives the last id."""
    done, report = threading.Event(), state_dir / DRAFT_REPORT_FILE

    def renew() -> None:
        while not done.wait(_RENEW_S):
            with contextlib.suppress(InputError):  # a daemon that is restarted takes it up again
                ask_status(state_dir, teach_s=_LEASE_S)

    if ask_status(state_dir).teaching:
        raise InputError("this line is already being taught")
    report.unlink(missing_ok=True)
    last_id = ask_status(state_dir, teach_s=_LEASE_S).last_id
    (renewing := threading.Thread(target=renew, daemon=True)).start()
    try:
        with opened(state_dir) as database:  # the daemon's own is 0 until its first part
            last_id = max(last_id, queries.id_range(database, queries.PartFilter())[1])
        yield last_id
    finally:
        done.set()
        renewing.join()
        report.unlink(missing_ok=True)
        with contextlib.suppress(InputError):
            progress.tell(f"The line inspects again, with recipe {ask_status(state_dir, teach_s=0).recipe}.")


def _arriving(state_dir: Path, last_id: int, folder: Path, progress: Progress) -> Iterator[Path]:
    """Copies, which the disk budget cannot take away."""
    told = {""}
    while True:
        with opened(state_dir) as database:
            new = list(queries.parts(database, queries.PartFilter(reason=Reason.TEACHING, first_id=last_id + 1)))
        for part in new:
            with contextlib.suppress(FileNotFoundError):  # not yet stored, or its rows were lost
                yield Path(shutil.copy(scan_path(state_dir, part["id"]), folder))
                last_id = part["id"]
        if (cause := ask_status(state_dir).alarms.get("records_at_risk", {}).get("cause", "")) not in told:
            told.add(cause)
            progress.tell(f"Parts may be missed: {cause}.")
        time.sleep(_POLL_S)


def _gather(
    arriving: Iterator[Path], parts: int, most: int, options: TrainingOptions, out: Path, progress: Progress
) -> list[Path]:
    """Until new parts bring little that is new."""
    paths = list(progress.track(islice(arriving, parts), "Waiting for parts", parts))
    has_faces = options.method == "learned" and SHADE_CHECK in (options.checks or PRODUCT_KINDS[options.product].checks)
    while has_faces and not options.designs and len(paths) < most:
        scan = ImageCache(paths, 0).image
        shade_alone = replace(options, checks=[SHADE_CHECK])
        training_set = teach([path.stem for path in paths], scan, shade_alone, out, progress.track).training_set
        if not (lack := _lack(training_set, len(paths), parts)):
            break
        progress.tell(f"After {len(paths)} parts, {lack}. Taking more, up to {most}.")
        more = min(max(_MORE, len(paths) // 2), most - len(paths))
        paths += progress.track(islice(arriving, more), "Waiting for more parts", more)
    return paths


def _lack(training_set: TrainingSet, taken: int, parts: int) -> str:
    """Why more parts are needed, if they are. Among several faces, a part that fits none may have come only once."""
    printed, examples = (
        training_set.findings.get("print"),
        [face.examples for face in training_set.findings[SHADE_CHECK].faces],
    )
    if len(training_set.names) < parts and taken < parts + _MOST_MORE:
        return f"only {len(training_set.names)} can be used"
    if printed and printed.known < _KNOWN_ENOUGH and (printed.known * taken > _BY_CHANCE or taken < _SEARCH * parts):
        return f"{printed.known:.0%} of a new tile's print is known"
    strays = (len(examples) > 1 or printed) and training_set.left_out and taken < _SEARCH * parts
    too_few = min(examples) < ENOUGH_EXAMPLES and not (printed and printed.is_used and len(examples) > ENOUGH_EXAMPLES)
    if (strays or too_few) and taken < parts + _MOST_MORE:
        return f"its faces have {', '.join(map(str, examples))}"
    return ""
