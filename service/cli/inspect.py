"""tilegate inspect"""

import json
from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import JobsOption, RecipeOption
from service.cli.terminal import TERMINAL, say
from service.cli.words import classes_of
from service.verdict import Judgement


def inspect(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Files or folders.", readable=False)],
    recipe: RecipeOption,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line per image, and nothing else.")] = False,
    overlay: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw what was found on each image.")] = None,
    jobs: JobsOption = 1,
) -> None:
    """Judge images with a recipe.

    Exits 0 if all pass, 1 if any is rejected, and 2 if any could not be read.
    """
    from service.workflows.judging import inspect_images, unusable

    count = passed = code = 0
    for judgement, path in inspect_images(images, recipe, jobs, TERMINAL, overlay):
        if as_json:
            print(json.dumps({"file": str(path), **judgement.fields()}), flush=True)
        else:
            say(_line(judgement, path))
        count, passed = count + 1, passed + judgement.passed
        code = max(code, 2 if unusable(judgement) else int(not judgement.passed))
    if not as_json and count > 1:
        print(f"{passed} of {count} passed")
    raise typer.Exit(code)


def _line(judgement: Judgement, path: Path) -> str:
    fields, score = judgement.fields(), f"{judgement.score:.2f}" if judgement.inspected else "-"
    why = ": ".join(filter(None, [", ".join(fields["reasons"]), judgement.explanation]))
    if judgement.passed:
        grade = [f"second grade: {why}"] if judgement.grade == 2 else []
        why = ", ".join(grade + classes_of(fields))
    return f"{fields['verdict']:6} {score:>6}  {path}  {why}".rstrip()
