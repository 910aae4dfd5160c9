"""What the benchmarks share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from service.inspection.recipe import Recipe, load_recipe
from service.inspection.teach import Choices, teach


def taught(scans: Sequence[np.ndarray], choices: Choices, folder: Path | None = None) -> Recipe:
    files = teach(list(map(str, range(len(scans)))), scans.__getitem__, choices, folder or Path("bench")).files
    if folder:
        files.write(folder)
    return load_recipe(files)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
