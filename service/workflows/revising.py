"""Accepting parts and reverting a recipe: a new version is made, tried on stored scans, and used after a yes."""

import os
import re
import sqlite3
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from acquisition.image_cache import ImageCache
from config.checks import SHADE_CHECK
from config.errors import InputError
from config.line import Line, read_line
from config.recipe import RecipeFiles
from service.inspection.check import LEAST_PARTS, Classes
from service.inspection.recipe import load_finder, load_recipe, read_arrays
from service.inspection.training.edits import editing, with_check_of, with_edits
from service.inspection.training.kept_training import KeptTraining, read_training, training_extras, training_scans
from service.inspection.training.loosening import limit_changes, loosened
from service.inspection.training.proof.prover import Prover
from service.inspection.training.teach import teach
from service.ipc.control import is_running
from service.records import queries
from service.records.image_store import scan_path
from service.records.queries import PartFilter, PartRecord
from service.records.versions import keep_recipe, kept_recipe
from service.runtime.prepared_recipe import first_number
from service.verdict import code_of, was_inspected
from service.workflows.progress import Progress
from service.workflows.records import record_change, records_of
from service.workflows.rejudging import Rejudged, as_judged_by, compare, with_scans
from service.workflows.running_line import put_in_force

_MOST_ACCEPTED, _MOST_TRIED, _MOST_PROVED = 100, 300, 20  # parts
_NICE = 15  # the line goes on inspecting meanwhile


@dataclass(frozen=True, slots=True)
class Proposal:
    """A new version of a recipe, which has not yet been written."""

    number: int
    old_version: str
    new_version: str
    preview: list[Rejudged]  # recent stored scans, by the old version and by the new


Consent = Callable[[Proposal], bool]


def accept(
    config: Path, ids: list[str], shade_class: str | None, progress: Progress, consent: Consent
) -> Proposal | None:
    """Make the recipe pass these rejects, which are ids or ranges of them. None if consent was not given."""
    if shade_class and not re.fullmatch(r"[1-9][0-9]?(:.+)?", shade_class):
        raise InputError(f"--shade-class: must be a number from 1 to 99, as in 2 or 2:dark, not {shade_class!r}")
    line = read_line(config)
    with records_of(config, progress) as (state_dir, database):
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
    scans, kept = {f"part {part}": scan_path(state_dir, part) for part in parts}, read_training(old.folder)
    if not shade_class:
        as_taught = tomllib.loads(kept.header)["checks"] if kept else {}
        new = loosened(old, as_taught, dict(zip(scans, ImageCache(list(scans.values())).readers(), strict=True)))
    elif kept and SHADE_CHECK in old.header().checks:
        new = _with_shade_class(old, kept, scans, shade_class, progress)
    else:
        raise InputError(
            f"{old.folder}: has no shade check, or no scans of its teaching, to add a class to; train again"
        )
    if new.version != old.version:
        for change in limit_changes(old, new):
            progress.tell(change)
        new = _proved(old, new, training_scans(old.folder) or _stored_scans(config, number, progress), scans, progress)
    what = f"accepted {' '.join(ids)}" + (f" as shade class {shade_class}" if shade_class else "")
    return _offer(config, line, number, old, new, what, progress, consent)


def _stored_scans(config: Path, number: int, progress: Progress) -> list[Path]:
    """Of recent passes, for a recipe that has none of its own."""
    with records_of(config, progress) as (state_dir, database):
        passes = with_scans(state_dir, database, PartFilter(reason=0, recipe=number), newest=_MOST_PROVED)
    return [scan_path(state_dir, part["id"]) for part in passes]


def _proved(
    old: RecipeFiles, new: RecipeFiles, good: list[Path], accepted: dict[str, Path], progress: Progress
) -> RecipeFiles:
    """With what the proof found in its header. It may miss only what the old version missed."""
    scans = ImageCache(good if len(good) >= LEAST_PARTS else [*good, *accepted.values()]).readers()
    recipe = load_recipe(new)
    proof = (prover := Prover.of(recipe, scans)).prove(progress.track)
    for each in proof.summary():
        progress.tell(each)
    worse = [fault for fault in proof.missed if fault not in recipe.header.blind]
    if worse:
        before = Prover.of(load_recipe(old), scans).prove(progress.track).trials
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
                progress.tell(f"focus.limit_px goes from {recipe.focus.limit_px:g} to {limit_px:g}")
                edit.document["focus"]["limit_px"] = limit_px
    return edit.files


def _rejects(state_dir: Path, database: sqlite3.Connection, text: str, for_shade: bool) -> list[PartRecord]:
    """A range stands for those of its parts that can be accepted."""
    if not (match := re.fullmatch(r"([0-9]{1,11})(?:-([0-9]{1,11}))?", text)):
        raise InputError(f"{text!r} is no part's id, or range of them such as 120-160")
    if match[2]:
        stored = with_scans(state_dir, database, PartFilter(first_id=int(match[1]), last_id=int(match[2])))
        bad = [part for part in stored if part["reasons"] and was_inspected(code_of(part))]
        if found := [part for part in bad if not for_shade or part["reasons"] == [SHADE_CHECK]]:
            return found
        rejected = "rejected for shade" if for_shade else "rejected"
        raise InputError(f"{text}: holds no part that was inspected, was {rejected}, and has a scan")
    if (part := queries.part(database, int(text))) is None:
        raise InputError(f"part {text} is not in the records")
    if not was_inspected(code_of(part)):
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


def _with_shade_class(
    old: RecipeFiles, kept: KeptTraining, scans: dict[str, Path], shade_class: str, progress: Progress
) -> RecipeFiles:
    """Shade alone is taught again. The other checks keep their models and their limits."""
    scans = {name: path for name, path in scans.items() if name not in kept.names}
    if not scans:
        raise InputError("these parts are already in this recipe")
    text, _, name = shade_class.partition(":")
    number, classes = int(text), kept.options.classes or Classes({1: "standard"}, [1] * len(kept.names))
    if number not in classes.names and len(scans) < LEAST_PARTS:
        raise InputError(f"a new shade class needs at least {LEAST_PARTS} parts, and these are {len(scans)}")
    class_names = classes.names | {number: name or classes.names.get(number, f"class {number}")}
    options = replace(kept.options, classes=Classes(class_names, [*classes.of_part, *[number] * len(scans)]))
    paths, names = [*(old.folder / scan for scan in kept.scans), *scans.values()], [*kept.names, *scans]

    as_taught = replace(old, toml=kept.header.encode())
    header = as_taught.header()
    share = options.false_reject / len(header.checks)
    shade_alone = replace(options, checks=[SHADE_CHECK], layout=header.layout, false_reject=share)
    taught = teach(
        names, ImageCache(paths).image, shade_alone, old.folder, progress.track, load_finder(old, read_arrays(old))
    )
    for each in [
        *taught.training_set.findings[SHADE_CHECK].summary(taught.training_set.names),
        *(f"Note: {n}." for n in taught.notes),
    ]:
        progress.tell(each)
    as_taught = with_check_of(as_taught, taught.files, SHADE_CHECK)
    return with_edits(
        replace(as_taught, extras=training_extras(as_taught, options, names, paths)), kept.header, old.toml
    )


def revert(
    config: Path, number: int | None, version: str | None, progress: Progress, consent: Consent
) -> Proposal | None:
    """Put back this version, or the one before. None if consent was not given."""
    line = read_line(config)
    old = _recipe(line, number := first_number(line) if number is None else number)
    with records_of(config, progress) as (state_dir, database):
        changes = [change for change in queries.changes(database, None, None) if change["recipe"] == number]
    used = [each for change in changes for each in (change["previous_version"], change["recipe_version"]) if each]
    lineage: list[str] = []
    for each in (*used, old.version):  # going back to a version forgets those after it
        lineage = lineage[: lineage.index(each) + 1] if each in lineage else [*lineage, each]
    if version is None and len(lineage) < 2:
        raise InputError(f"recipe {number} has no earlier version on this line")
    if version is not None and version not in used:
        raise InputError(f"--to: recipe {number} has had the versions {', '.join(dict.fromkeys(used)) or 'none'}")
    new = RecipeFiles.read(kept_recipe(state_dir, version or lineage[-2])).with_sidecar_files()
    if version is None and (name := new.header().name) != old.header().name:
        raise InputError(f"the version before, {new.version}, is called {name}; if it is the one, name it with --to")
    os.nice(_NICE)
    return _offer(config, line, number, old, new, "reverted", progress, consent)


def _offer(
    config: Path,
    line: Line,
    number: int,
    old: RecipeFiles,
    new: RecipeFiles,
    what: str,
    progress: Progress,
    consent: Consent,
) -> Proposal | None:
    if new.version == old.version:
        raise InputError(f"recipe {number} would stay as it is, at version {old.version}")
    name = old.header().name
    with records_of(config, progress) as (state_dir, database), tempfile.TemporaryDirectory() as scratch:
        stored = with_scans(state_dir, database, PartFilter(recipe=number), newest=_MOST_TRIED)
        replace(new, extras={}).write(draft := Path(scratch, "recipe"))
        load_recipe(replace(new, folder=old.folder))
        own = [part for part in stored if part["recipe_name"] == name and was_inspected(code_of(part))]
        preview = list(compare(state_dir, as_judged_by(state_dir, own, old, progress), draft, 1, progress))
    if not consent(proposal := Proposal(number, old.version, new.version, preview)):
        return None
    if RecipeFiles.read(old.folder).version != old.version:
        raise InputError(f"{old.folder}: was changed meanwhile, so it has been left; run this again")
    keep_recipe(state_dir, old)
    new.write(old.folder)
    keep_recipe(state_dir, RecipeFiles.read(old.folder))
    record_change(state_dir, number, new.version, what, old.version)
    progress.tell(
        f"Recipe {number} is now at version {new.version}. `tilegate recipe revert` puts the one before back."
    )
    if is_running(state_dir) and first_number(line) == number:
        put_in_force(state_dir, number, progress)
    return proposal
