"""train --from-line: a recipe from the next parts on a running line, put in force after a yes."""

import contextlib
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from acquisition.store import ImageStore
from config.errors import InputError
from config.line import Line, read_line
from config.line_edits import add_recipe
from config.recipe import Product, RecipeFiles
from config.rig import Rig
from config.writing import write_durably
from service.cli.progress import track
from service.cli.recipe import put_in_force
from service.cli.stored import record_change
from service.cli.teaching import describe, is_refused, refusal, report_of, teach_from_files
from service.cli.words import answer, say
from service.inspection.check import Lesson
from service.inspection.shade.faces import ENOUGH_EXAMPLES
from service.inspection.teach import Choices, Taught, teach
from service.records import queries
from service.records.database import opened
from service.records.shelves import scan_path
from service.records.versions import kept_recipe
from service.runtime.control import ANSWER_S, ask
from service.verdict import Reason
from service.web.teaching_report import DRAFT_REPORT_FILE

_LEASE_S, _RENEW_S, _POLL_S = 5, 1, 0.1
_MORE, _MOST_MORE = 10, 120  # parts in each further round, at least; and in all, for faces that have no design
_KNOWN_ENOUGH = 0.99  # of a new tile's print
_SEARCH = 3  # times the least number of parts, among which some must repeat a print for more to be taken
_BY_CHANCE = 5  # parts that seem to overlap another, in a product that never repeats
_QUESTION = "If every part in it is good, type yes. Or type the numbers of those to leave out, or no:"
_QUESTION_IF_REFUSED = "If some parts in it are bad, type their numbers to leave them out. Or type no:"


def line_to_teach(config: Path, product: Product | None) -> tuple[Line, Product, Rig]:
    """What the camera does not say of its scans is taken from the recipe in force, if that is for the same product."""
    line = read_line(config)
    status = ask(line.state_dir, ANSWER_S)
    usual, rig = (
        RecipeFiles.mapped(kept_recipe(line.state_dir, status["recipe_version"])).header(),
        Rig(**status["rig"]),
    )
    if product in (None, usual.product):
        rig = Rig(mm_per_px=rig.mm_per_px or usual.mm_per_px, encoding=rig.encoding or usual.encoding)
    return line, product or usual.product, rig


def teach_from_line(
    config: Path,
    line: Line,
    choices: Choices,
    parts: tuple[int, int],
    number: int,
    out: Path,
    yes: bool,
    allow_blind: bool,
) -> bool:
    """Whether the recipe was confirmed. `parts` is the least and the most to take."""
    state_dir, report = line.state_dir, line.state_dir / DRAFT_REPORT_FILE
    for folder in config.resolve().parent, next(folder for folder in out.absolute().parents if folder.exists()):
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder}: cannot be written, and the new recipe must go there; run this as root")
    if not line.records.image_budget_mb:
        raise InputError(f"{config}: records.image_budget_mb: is 0, and teaching needs the scans to be stored")
    with tempfile.TemporaryDirectory() as scratch, _teaching(state_dir, report) as last_id:
        print(
            f"The line is teaching, and inspects nothing. Put at least {parts[0]} good parts on the belt.", flush=True
        )
        paths = _gather(_arriving(state_dir, last_id, Path(scratch)), *parts, choices, out)
        while True:
            taught = teach_from_files(paths, [f"id {path.stem}" for path in paths], choices, out)
            describe(taught)
            refused = is_refused(taught, allow_blind)
            headline = "The recipe fails its proof" if refused else taught.headline()
            say(f"{headline}. The report, with a picture of each part, is {_shown(taught, report)}")
            if line.web:
                print("The dashboard links to it.")
            question = _QUESTION_IF_REFUSED if refused else _QUESTION
            while not re.fullmatch(r"y|yes|n|no|[0-9, ]*", reply := "yes" if yes else answer(question)):
                pass
            if not (unwanted := re.findall("[0-9]+", reply)):
                break
            names = [name for place, name in enumerate(taught.lesson.names, 1) if str(place) not in unwanted]
            paths = [path for path in paths if f"id {path.stem}" in names]
        if refused:
            raise refusal(taught, out)
        if not reply.startswith("y"):
            print("Nothing was changed.")
            return False
        taught.files.write(out, like=next((each for each in line.recipes.values() if each.is_dir()), None))
        add_recipe(config, number, out)
        record_change(state_dir, number, taught.files.version, f"taught from parts {paths[0].stem} to {paths[-1].stem}")
        say(f"The recipe is {out}, and has the number {number} in {config}.")
        put_in_force(state_dir, number, "reload")
    return True


def _shown(taught: Taught, report: Path) -> Path:
    try:
        write_durably(report, report_of(taught), like=report.parent)
    except OSError as error:
        raise InputError(f"{report}: cannot be written: {error.strerror}") from None
    return report


@contextlib.contextmanager
def _teaching(state_dir: Path, report: Path) -> Iterator[int]:
    """It lasts until the new recipe is in force, or the old one would scrap the new product. Gives the last id."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(_RENEW_S):
            with contextlib.suppress(InputError):  # a daemon that is restarted takes it up again
                ask(state_dir, ANSWER_S, teach_s=_LEASE_S)

    if ask(state_dir, ANSWER_S)["teaching"]:
        raise InputError("this line is already being taught")
    report.unlink(missing_ok=True)
    last_id = ask(state_dir, ANSWER_S, teach_s=_LEASE_S)["last_id"]
    (renewing := threading.Thread(target=renew, daemon=True)).start()
    try:
        with opened(state_dir) as database:  # the daemon's own is 0 until its first part
            last_id = max(last_id, queries.id_range(database, queries.Choice())[1])
        yield last_id
    finally:
        done.set()
        renewing.join()
        report.unlink(missing_ok=True)
        with contextlib.suppress(InputError):
            print(f"The line inspects again, with recipe {ask(state_dir, ANSWER_S, teach_s=0)['recipe']}.")


def _arriving(state_dir: Path, last_id: int, folder: Path) -> Iterator[Path]:
    """Copies, which the disk budget cannot take away."""
    told = {""}
    while True:
        with opened(state_dir) as database:
            new = list(queries.parts(database, queries.Choice(reason=Reason.TEACHING, first_id=last_id + 1)))
        for part in new:
            with contextlib.suppress(FileNotFoundError):  # not yet stored, or its rows were lost
                yield Path(shutil.copy(scan_path(state_dir, part["id"]), folder))
                last_id = part["id"]
        if (cause := ask(state_dir, ANSWER_S)["alarms"].get("records_at_risk", {}).get("cause", "")) not in told:
            told.add(cause)
            print(f"Parts may be missed: {cause}.", flush=True)
        time.sleep(_POLL_S)


def _gather(arriving: Iterator[Path], parts: int, most: int, choices: Choices, out: Path) -> list[Path]:
    """Until new parts bring little that is new."""
    paths = list(track(islice(arriving, parts), "Waiting for parts", parts))
    has_faces = choices.method == "learned" and (
        "shade" in choices.checks if choices.checks else choices.product == "tile"
    )
    while has_faces and not choices.designs and len(paths) < most:
        scan = ImageStore(paths, 0).image
        lesson = teach([path.stem for path in paths], scan, replace(choices, checks=["shade"]), out, track).lesson
        if not (lack := _lack(lesson, len(paths), parts)):
            break
        print(f"After {len(paths)} parts, {lack}. Taking more, up to {most}.", flush=True)
        more = min(max(_MORE, len(paths) // 2), most - len(paths))
        paths += track(islice(arriving, more), "Waiting for more parts", more)
    return paths


def _lack(lesson: Lesson, taken: int, parts: int) -> str:
    """Why more parts are needed, if they are. Among several faces, a part that fits none may have come only once."""
    printed, examples = lesson.findings.get("print"), [face.examples for face in lesson.findings["shade"].faces]
    if len(lesson.names) < parts and taken < parts + _MOST_MORE:
        return f"only {len(lesson.names)} can be used"
    if printed and printed.known < _KNOWN_ENOUGH and (printed.known * taken > _BY_CHANCE or taken < _SEARCH * parts):
        return f"{printed.known:.0%} of a new tile's print is known"
    strays = (len(examples) > 1 or printed) and lesson.left_out and taken < _SEARCH * parts
    too_few = min(examples) < ENOUGH_EXAMPLES and not (printed and printed.is_used and len(examples) > ENOUGH_EXAMPLES)
    if (strays or too_few) and taken < parts + _MOST_MORE:
        return f"its faces have {', '.join(map(str, examples))}"
    return ""
