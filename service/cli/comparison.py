"""Showing how stored scans come out when they are judged again."""

import json
from collections.abc import Iterable

from service.cli.words import classes_of
from service.records.queries import PartRecord
from service.verdict import code_of, was_inspected
from service.workflows.rejudging import Rejudged


def show_comparison(rejudged: Iterable[Rejudged], by_another_recipe: bool, as_json: bool = False) -> int:
    """Prints what differs, and returns the exit code."""
    count = differing = resorted = failed = 0
    for each in rejudged:
        was, now = each.was, each.now.fields()
        count, differing, failed = count + 1, differing + each.changed, failed + each.failed
        resorted += each.changed and now["verdict"] == was["verdict"]
        line = f"{was['id']:>10}  {was['time']}  {_words(was)} -> {_words(now)}"
        if as_json:
            before = {key: was[key] for key in ("verdict", "reasons", "score", "recipe_version")}
            print(json.dumps({"id": was["id"], **now, "was": before, "changed": each.changed}), flush=True)
        elif each.changed:
            print(line, flush=True)
    if not as_json:
        if count == 1 and not was_inspected(code_of(was)):  # it was asked for, to see what it would have been
            print(line)
        if by_another_recipe:
            outcome = f"{differing - resorted} verdicts would change, and the grade or class of {resorted} more"
        else:
            outcome = f"{differing} differ from their record"
        print(f"{count - failed} stored scans were judged again: {outcome}.")
    return 2 if failed else int(differing > 0)


def _words(part: PartRecord) -> str:
    notes = list(part["reasons"])
    if part["grade"] == 2:
        notes.append("second grade")
    notes += classes_of(part)
    if was_inspected(code_of(part)):
        notes.append(format(part["score"], ".2f"))
    return f"{part['verdict']} ({', '.join(notes)})"
