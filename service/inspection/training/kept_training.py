"""What a recipe's folder keeps of its teaching, so that it can be taught again with more parts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from config.errors import InputError
from config.files import read_bytes
from config.recipe import TRAINING_FILE, RecipeFiles, model_digest
from service.inspection.training.teach import TrainingOptions

_SCANS = "lesson"


@dataclass(frozen=True, slots=True)
class KeptTraining:
    """The content of lesson.json: the options and the scans that a recipe was taught from."""

    options: Annotated[TrainingOptions, Field(alias="choices")]
    names: list[str]
    scans: list[str]  # within the recipe's folder. Each is named for its content, so that versions share them
    header: str  # recipe.toml as taught, against which later edits show


def training_extras(
    files: RecipeFiles, options: TrainingOptions, names: list[str], paths: Sequence[Path]
) -> dict[str, bytes | Path]:
    scans = [f"{_SCANS}/{hashlib.sha256(read_bytes(path)).hexdigest()[:16]}{path.suffix.lower()}" for path in paths]
    texts = [name.encode(errors="replace").decode() for name in names]
    options = replace(options, designs=[Path(path.name.encode(errors="replace").decode()) for path in options.designs])
    content = TypeAdapter(KeptTraining).dump_json(
        KeptTraining(options, texts, scans, files.toml.decode()), by_alias=True, indent=1
    )
    return {TRAINING_FILE: content, **dict(zip(scans, paths, strict=True))}


def read_training(folder: Path) -> KeptTraining | None:
    """None unless it is there with all its scans."""
    if not (path := folder / TRAINING_FILE).exists():
        return None
    try:
        kept = TypeAdapter(KeptTraining).validate_json(read_bytes(path))
    except ValidationError:
        raise InputError(f"{path}: is damaged; teach again") from None
    within = all(Path(scan).parent.name == _SCANS and len(Path(scan).parts) == 2 for scan in kept.scans)
    own = model_digest(RecipeFiles.read(folder).model) in kept.header  # a kill may have left an earlier version's
    return kept if own and within and all((folder / scan).is_file() for scan in kept.scans) else None


def training_scans(folder: Path) -> list[Path]:
    return [folder / scan for scan in kept.scans] if (kept := read_training(folder)) else []
