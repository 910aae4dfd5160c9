"""tilegate inspect"""

import json
from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import JobsOption, RecipeOption
from service.cli.words import say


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
    from acquisition.images import expand
    from service.cli.judging import judge_files, unusable

    paths, passed, code = expand(images), 0, 0
    for judgement, path in zip(judge_files(paths, recipe, jobs, overlay), paths, strict=True):
        fields = judgement.fields()
        if as_json:
            print(json.dumps({"file": str(path), **fields}), flush=True)
        else:
            score = "-" if judgement.score is None else f"{judgement.score:.2f}"
            why = ": ".join(filter(None, [", ".join(fields["reasons"]), judgement.explanation]))
            if judgement.passed:
                sorting = [
                    f"{key.replace('_', ' ')} {fields[key]}" for key in ("shade_class", "calibre_class") if fields[key]
                ]
                why = ", ".join([f"second grade: {why}"] * (judgement.grade == 2) + sorting)
            say(f"{fields['verdict']:6} {score:>6}  {path}  {why}".rstrip())
        passed += judgement.passed
        code = max(code, 2 if unusable(judgement) else 0 if judgement.passed else 1)
    if not as_json and len(paths) > 1:
        print(f"{passed} of {len(paths)} passed")
    raise typer.Exit(code)
