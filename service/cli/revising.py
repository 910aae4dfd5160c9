"""recipe accept and recipe revert: a new version is made, tried on stored scans, and put in place after a yes."""

import os
import re
import sqlite3
import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path

from acquisition.store import ImageStore
from config.errors import InputError
from config.line import Line, read_line
from config.recipe import RecipeFiles
from service.cli import rejudging
from service.cli.progress import track
from service.cli.recipe import put_in_force
from service.cli.stored import record_change, records_of
from service.cli.words import answer, say
from service.inspection.check import LEAST_PARTS, Classes
from service.inspection.edits import editing, with_check_of, with_edits
from service.inspection.lesson_files import KeptLesson, lesson_extras, lesson_scans, read_lesson
from service.inspection.loosening import limit_changes, loosened
from service.inspection.proof.prover import Prover
from service.inspection.recipe import load_finder, load_recipe, read_arrays
from service.inspection.teach import teach
from service.records import queries
from service.records.queries import Choice, Part
from service.records.shelves import scan_path
from service.records.versions import keep_recipe, kept_recipe
from service.runtime.control import is_running
from service.runtime.products import first_number
from service.verdict import Reason

_MOST_ACCEPTED, _MOST_TRIED, _MOST_PROVED = 100, 300, 20  # parts
_NICE = 15  # the line goes on inspecting meanwhile


def accept(config: Path, ids: list[str], shade_class: str | None, yes: bool) -> bool:
    if shade_class and not re.fullmatch(r"[1-9][0-9]?(:.+)?", shade_class):
        raise InputError(f"--shade-class: must be a number from 1 to 99, as in 2 or 2:dark, not {shade_class!r}")
    line = read_line(config)
    with records_of(config) as (state_dir, database):
        parts = {p["id"]: p for text in ids for p in _rejects(state_dir, database, text, bool(shade_class))}
    products = {(part["recipe"], part["recipe_name"]) for part in parts.values()}
    if len(products) != 1 or len(parts) > _MOST_ACCEPTED:
        raise InputError(f"give at most {_MOST_ACCEPTED} parts, all judged by one recipe")
    ((number, name),) = products
    old = _recipe(line, number)
    if old.header().name != name:
        raise InputError(f"these parts were judged by {name}, and recipe {number} is now {old.header().name}")

    os.nice(_NICE)
    load_recipe(old)
    scans, lesson = {f"part {part}": scan_path(state_dir, part) for part in parts}, read_lesson(old.folder)
    if not shade_class:
        as_taught = tomllib.loads(lesson.header)["checks"] if lesson else {}
        new = loosened(old, as_taught, dict(zip(scans, ImageStore(list(scans.values())).readers(), strict=True)))
    elif lesson and "shade" in old.header().checks:
        new = _with_shade_class(old, lesson, scans, shade_class)
    else:
        raise InputError(
            f"{old.folder}: has no shade check, or no scans of its teaching, to add a class to; train again"
        )
    if new.version != old.version:
        for change in limit_changes(old, new):
            say(change)
        new = _proved(old, new, lesson_scans(old.folder) or _stored_scans(config, number), scans)
    what = f"accepted {' '.join(ids)}" + f" as shade class {shade_class}" * bool(shade_class)
    return _offer(config, line, number, old, new, what, yes)


def _stored_scans(config: Path, number: int) -> list[Path]:
    """Of recent passes, for a recipe that has none of its own."""
    with records_of(config) as (state_dir, database):
        passes = rejudging.with_scans(state_dir, database, Choice(reason=0, recipe=number), newest=_MOST_PROVED)
    return [scan_path(state_dir, part["id"]) for part in passes]


def _proved(old: RecipeFiles, new: RecipeFiles, good: list[Path], accepted: dict[str, Path]) -> RecipeFiles:
    """With what the proof found in its header. It may miss only what the old version missed."""
    scans = ImageStore(good if len(good) >= LEAST_PARTS else [*good, *accepted.values()]).readers()
    recipe = load_recipe(new)
    proof = (prover := Prover.of(recipe, scans)).prove(track)
    for each in proof.summary():
        say(each)
    worse = [fault for fault in proof.missed if fault not in recipe.header.blind]
    if worse:
        before = Prover.of(load_recipe(old), scans).prove(track).trials
        worse = [fault for fault in worse if not (before[fault].tried and before[fault].failed)]
    if worse:
        cure = "allow such parts under [grades], or sort them by hand"
        raise InputError(
            f"with these parts accepted, the recipe would fail its proof: {proof.shortfall(worse)}; {cure}"
        )
    with editing(new) as edit:
        if blind := list(dict.fromkeys([*recipe.header.blind, *proof.missed])):
            edit.document["blind"] = blind
        marks = [name for name, check in recipe.checks.items() if check.finds_marks]
        if recipe.focus and any(recipe.header.checks[name] != old.header().checks[name] for name in marks):
            limit_px = max(prover.most_blur_px(proof), recipe.focus.alarm_px)
            if limit_px < recipe.focus.limit_px:
                say(f"focus.limit_px goes from {recipe.focus.limit_px:g} to {limit_px:g}")
                edit.document["focus"]["limit_px"] = limit_px
    return edit.files


def _rejects(state_dir: Path, database: sqlite3.Connection, text: str, for_shade: bool) -> list[Part]:
    """A range stands for those of its parts that can be accepted."""
    if not (match := re.fullmatch(r"([0-9]{1,11})(?:-([0-9]{1,11}))?", text)):
        raise InputError(f"{text!r} is no part's id, or range of them such as 120-160")
    if match[2]:
        stored = rejudging.with_scans(state_dir, database, Choice(first_id=int(match[1]), last_id=int(match[2])))
        bad = [part for part in stored if part["reasons"] and part["score"] is not None]
        if found := [part for part in bad if not for_shade or part["reasons"] == [Reason.SHADE.label]]:
            return found
        raise InputError(
            f"{text}: holds no part that was inspected, was rejected{' for shade' * for_shade}, and has a scan"
        )
    if (part := queries.part(database, int(text))) is None:
        raise InputError(f"part {text} is not in the records")
    if part["score"] is None:
        raise InputError(
            f"part {text} was not inspected ({part['detail']}), so it cannot be accepted; send it round again"
        )
    if not part["reasons"]:
        raise InputError(f"part {text} passed, so there is nothing to accept")
    if not scan_path(state_dir, part["id"]).exists():
        raise InputError(f"part {text} has no stored scan; send it round again")
    return [part]


def _recipe(line: Line, number: int) -> RecipeFiles:
    if number not in line.recipes:
        raise InputError(f"the line's file has no recipe {number}")
    return RecipeFiles.read(line.recipes[number])


def _with_shade_class(old: RecipeFiles, lesson: KeptLesson, scans: dict[str, Path], shade_class: str) -> RecipeFiles:
    """Shade alone is taught again. The other checks keep their models and their limits."""
    scans = {name: path for name, path in scans.items() if name not in lesson.names}
    if not scans:
        raise InputError("these parts are already in this recipe")
    text, _, name = shade_class.partition(":")
    number, classes = int(text), lesson.choices.classes or Classes({1: "standard"}, [1] * len(lesson.names))
    if number not in classes.names and len(scans) < LEAST_PARTS:
        raise InputError(f"a new shade class needs at least {LEAST_PARTS} parts, and these are {len(scans)}")
    class_names = classes.names | {number: name or classes.names.get(number, f"class {number}")}
    choices = replace(lesson.choices, classes=Classes(class_names, [*classes.of_part, *[number] * len(scans)]))
    paths, names = [*(old.folder / scan for scan in lesson.scans), *scans.values()], [*lesson.names, *scans]

    as_taught = replace(old, toml=lesson.header.encode())
    header = as_taught.header()
    share = choices.false_reject / len(header.checks)
    shade_alone = replace(choices, checks=["shade"], layout=header.layout, false_reject=share)
    taught = teach(names, ImageStore(paths).image, shade_alone, old.folder, track, load_finder(old, read_arrays(old)))
    for each in [*taught.lesson.findings["shade"].summary(taught.lesson.names), *(f"Note: {n}." for n in taught.notes)]:
        say(each)
    as_taught = with_check_of(as_taught, taught.files, "shade")
    return with_edits(
        replace(as_taught, extras=lesson_extras(as_taught, choices, names, paths)), lesson.header, old.toml
    )


def revert(config: Path, number: int | None, version: str | None, yes: bool) -> bool:
    line = read_line(config)
    old = _recipe(line, number := first_number(line) if number is None else number)
    with records_of(config) as (state_dir, database):
        changes = [change for change in queries.changes(database, None, None) if change["recipe"] == number]
    used = [each for change in changes for each in (change["previous_version"], change["recipe_version"]) if each]
    lineage: list[str] = []
    for each in (*used, old.version):  # going back to a version forgets those after it
        lineage = lineage[: lineage.index(each) + 1] if each in lineage else [*lineage, each]
    if version is None and len(lineage) < 2:
        raise InputError(f"recipe {number} has no earlier version on this line")
    if version is not None and version not in used:
        raise InputError(f"--to: recipe {number} has had the versions {', '.join(dict.fromkeys(used)) or 'none'}")
    new = RecipeFiles.read(kept_recipe(state_dir, version or lineage[-2])).with_papers()
    if version is None and (name := new.header().name) != old.header().name:
        raise InputError(f"the version before, {new.version}, is called {name}; if it is the one, name it with --to")
    os.nice(_NICE)
    return _offer(config, line, number, old, new, "reverted", yes)


def _offer(config: Path, line: Line, number: int, old: RecipeFiles, new: RecipeFiles, what: str, yes: bool) -> bool:
    if new.version == old.version:
        raise InputError(f"recipe {number} would stay as it is, at version {old.version}")
    name = old.header().name
    with records_of(config) as (state_dir, database), tempfile.TemporaryDirectory() as scratch:
        stored = rejudging.with_scans(state_dir, database, Choice(recipe=number), newest=_MOST_TRIED)
        replace(new, extras={}).write(draft := Path(scratch, "recipe"))
        load_recipe(replace(new, folder=old.folder))
        own = [part for part in stored if part["recipe_name"] == name and part["score"] is not None]
        rejudging.compare(state_dir, rejudging.as_judged_by(state_dir, own, old), draft, jobs=1)
    if not yes and answer(f"Replace version {old.version} of recipe {number} with {new.version}? [y/N]") not in (
        "y",
        "yes",
    ):
        print("Nothing was changed.")
        return False
    if RecipeFiles.read(old.folder).version != old.version:
        raise InputError(f"{old.folder}: was changed meanwhile, so it has been left; run this again")
    keep_recipe(state_dir, old)
    new.write(old.folder)
    keep_recipe(state_dir, RecipeFiles.read(old.folder))
    record_change(state_dir, number, new.version, what, old.version)
    print(f"Recipe {number} is now at version {new.version}. `tilegate recipe revert` puts the one before back.")
    if is_running(state_dir) and first_number(line) == number:
        put_in_force(state_dir, number)
    return True
