"""tilegate evaluate"""

import json
from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError
from config.text import plain
from service.cli.options import JobsOption, RecipeOption


def evaluate(
    image_set: Annotated[Path, typer.Argument(metavar="SET", help="A folder with test/good and test/<kind>.")],
    recipe: RecipeOption,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object, with shares from 0 to 1.")] = False,
    jobs: JobsOption = 1,
) -> None:
    """Measure a recipe on images whose truth is known.

    Exits 2 if any could not be read; those count as rejects.
    """
    from acquisition.images import images_in
    from service.cli.judging import judge_files, unusable
    from service.inspection import evaluation

    kinds = sorted(kind for kind in image_set.glob("test/*") if kind.is_dir() and not kind.name.startswith("."))
    paths = [path for kind in kinds for path in images_in(kind)]
    if not paths:
        raise InputError(f"{image_set}: is not a set, which has its images in test/good and test/<kind>")
    judgements = list(judge_files(paths, recipe, jobs))
    names = [evaluation.GOOD if p.parent.name.lower() == evaluation.GOOD else p.parent.name for p in paths]
    figures = evaluation.evaluate(list(zip(names, judgements, strict=True)))
    if as_json:
        print(json.dumps(figures))
    else:
        print(f"{figures['good']} good and {figures['bad']} bad parts; {figures['not_inspected']} not inspected")
        rows = {name: figures[name] for name in ("specificity", "sensitivity", "accuracy")}
        rows |= {f"recall of {plain(kind)}": share for kind, share in figures["recall"].items()}
        width = max(map(len, rows))
        for name, share in rows.items():
            print(f"{name:{width}}  {'-' if share is None else format(share, '.1%'):>6}")
        print(f"{'AUROC':{width}}  {'-' if figures['auroc'] is None else format(figures['auroc'], '.3f'):>6}")
    raise typer.Exit(2 if any(map(unusable, judgements)) else 0)
