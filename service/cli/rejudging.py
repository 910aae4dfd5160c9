"""Judging stored scans again, for `records rejudge` and before a recipe is changed."""

import json
import sqlite3
from collections import defaultdict
from itertools import islice
from pathlib import Path

from config.recipe import RecipeFiles
from service.cli.judging import judge_files, unusable
from service.records import queries
from service.records.queries import Choice, Part
from service.records.shelves import scan_path, stored_scans
from service.records.versions import kept_recipe
from service.verdict import Reason


def with_scans(state_dir: Path, database: sqlite3.Connection, choice: Choice, newest: int | None = None) -> list[Part]:
    """A scan that crashed a worker could crash this too, so it counts only when it alone is asked for."""
    ids, alone = stored_scans(state_dir, *queries.id_range(database, choice)), choice.first_id == choice.last_id
    found = filter(None, (queries.part(database, each, choice) for each in reversed(ids)))
    safe = (part for part in found if alone or Reason.INSPECTION_FAILED.label not in part["reasons"])
    return list(islice(safe, newest))[::-1]


def as_judged_by(state_dir: Path, parts: list[Part], recipe: RecipeFiles) -> list[Part]:
    """With the results that this version gives, in place of those recorded under another."""
    others = [part for part in parts if part["recipe_version"] != recipe.version]
    judgements = judge_files([scan_path(state_dir, part["id"]) for part in others], recipe.folder, 1)
    results = {part["id"]: judgement.fields() for judgement, part in zip(judgements, others, strict=True)}
    return [part | results.get(part["id"], {}) for part in parts]


def compare(state_dir: Path, parts: list[Part], recipe: Path | None, jobs: int, as_json: bool = False) -> int:
    """Prints what differs, and returns the exit code. By the recipe of the day, even a score may not differ."""
    by_recipe = defaultdict(list)
    for part in parts:
        by_recipe[recipe or kept_recipe(state_dir, part["recipe_version"])].append(part)
    differing = resorted = failed = 0
    for folder, own in by_recipe.items():
        judgements = judge_files([scan_path(state_dir, part["id"]) for part in own], folder, jobs)
        for judgement, part in zip(judgements, own, strict=True):
            now, inspected = judgement.fields(), part["score"] is not None
            keys = ("verdict", "grade", "shade_class", "calibre_class") if recipe else ("verdict", "checks")
            changed = inspected and not unusable(judgement) and any(now[key] != part[key] for key in keys)
            differing, failed = differing + changed, failed + unusable(judgement)
            resorted += changed and now["verdict"] == part["verdict"]
            if as_json:
                was = {key: part[key] for key in ("verdict", "reasons", "score", "recipe_version")}
                print(json.dumps({"id": part["id"], **now, "was": was, "changed": changed}), flush=True)
            elif changed or (not inspected and len(parts) == 1):
                print(f"{part['id']:>10}  {part['time']}  {_words(part)} -> {_words(now)}", flush=True)
    if not as_json:
        outcome = f"{differing - resorted} verdicts would change, and the grade or class of {resorted} more"
        outcome = outcome if recipe else f"{differing} differ from their record"
        print(f"{len(parts) - failed} stored scans were judged again: {outcome}.")
    return 2 if failed else int(differing > 0)


def _words(part: Part) -> str:
    sorting = [f"{key.replace('_', ' ')} {part[key]}" for key in ("shade_class", "calibre_class") if part[key]]
    notes = [*part["reasons"], *["second grade"] * (part["grade"] == 2), *sorting]
    return f"{part['verdict']} ({', '.join(notes + ([] if part['score'] is None else [format(part['score'], '.2f')]))})"
