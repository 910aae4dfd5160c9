"""Judging stored scans again, for `records rejudge` and before a recipe is changed."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from config.errors import InputError
from config.recipe import RecipeFiles
from service.records import queries
from service.records.image_store import scan_path, stored_scans
from service.records.queries import PartFilter, PartRecord
from service.records.versions import kept_recipe
from service.verdict import Judgement, Reason, code_of, was_inspected
from service.workflows.judging import judge_files, unusable
from service.workflows.progress import Progress
from service.workflows.records import records_of


def with_scans(
    state_dir: Path, database: sqlite3.Connection, wanted: PartFilter, newest: int | None = None
) -> list[PartRecord]:
    """A scan that crashed a worker could crash this too, so it counts only when it alone is asked for."""
    ids, alone = stored_scans(state_dir, *queries.id_range(database, wanted)), wanted.first_id == wanted.last_id
    found = filter(None, (queries.part(database, each, wanted) for each in reversed(ids)))
    safe = (part for part in found if alone or Reason.INSPECTION_FAILED.label not in part["reasons"])
    return list(islice(safe, newest))[::-1]


@dataclass(frozen=True, slots=True)
class Rejudged:
    """A stored part, and what its scan gives now."""

    was: PartRecord
    now: Judgement
    changed: bool

    @property
    def failed(self) -> bool:
        return unusable(self.now)


def rejudge(config: Path, wanted: PartFilter, recipe: Path | None, jobs: int, progress: Progress) -> Iterator[Rejudged]:
    """Each of these parts that has a stored scan, by this recipe or else by its own."""
    with records_of(config, progress) as (state_dir, database):
        stored = with_scans(state_dir, database, wanted)
    if not stored:
        raise InputError("no recorded part with a stored scan matches; only rejects and a sample of passes have one")
    return compare(state_dir, stored, recipe, jobs, progress)


def as_judged_by(state_dir: Path, parts: list[PartRecord], recipe: RecipeFiles, progress: Progress) -> list[PartRecord]:
    """With the results that this version gives, in place of those recorded under another."""
    others = [part for part in parts if part["recipe_version"] != recipe.version]
    judgements = judge_files([scan_path(state_dir, part["id"]) for part in others], recipe.folder, 1, progress)
    results = {part["id"]: judgement.fields() for judgement, part in zip(judgements, others, strict=True)}
    return [part | results.get(part["id"], {}) for part in parts]


def compare(
    state_dir: Path, parts: list[PartRecord], recipe: Path | None, jobs: int, progress: Progress
) -> Iterator[Rejudged]:
    """By another recipe, a part has changed if it is sorted otherwise. By its own, even a score may not differ."""
    by_recipe = defaultdict(list)
    for part in parts:
        by_recipe[recipe or kept_recipe(state_dir, part["recipe_version"])].append(part)
    keys = ("verdict", "grade", "shade_class", "calibre_class") if recipe else ("verdict", "checks")
    for folder, own in by_recipe.items():
        judgements = judge_files([scan_path(state_dir, part["id"]) for part in own], folder, jobs, progress)
        for judgement, part in zip(judgements, own, strict=True):
            now, is_comparable = judgement.fields(), was_inspected(code_of(part)) and not unusable(judgement)
            yield Rejudged(part, judgement, is_comparable and any(now[key] != part[key] for key in keys))
