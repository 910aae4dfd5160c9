"""tilegate evaluate"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from config.text import plain
from service.cli.options import JobsOption, RecipeOption
from service.cli.terminal import TERMINAL


def evaluate(
    image_set: Annotated[Path, typer.Argument(metavar="SET", help="A folder with test/good and test/<kind>.")],
    recipe: RecipeOption,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object, with shares from 0 to 1.")] = False,
    jobs: JobsOption = 1,
) -> None:
    """Measure a recipe on images whose truth is known.

    Exits 2 if any could not be read; those count as rejects.
    """
    from service.workflows.judging import evaluate_set

    figures, unusable = evaluate_set(image_set, recipe, jobs, TERMINAL)
    if as_json:
        print(json.dumps(asdict(figures)))
    else:
        print(f"{figures.good} good and {figures.bad} bad parts; {figures.not_inspected} not inspected")
        rows = {"specificity": figures.specificity, "sensitivity": figures.sensitivity, "accuracy": figures.accuracy}
        rows |= {f"recall of {plain(kind)}": share for kind, share in figures.recall.items()}
        width = max(map(len, rows))
        for name, share in rows.items():
            print(f"{name:{width}}  {'-' if share is None else format(share, '.1%'):>6}")
        print(f"{'AUROC':{width}}  {'-' if figures.auroc is None else format(figures.auroc, '.3f'):>6}")
    raise typer.Exit(2 if unusable else 0)
