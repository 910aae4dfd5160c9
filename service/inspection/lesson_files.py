"""What a recipe's folder keeps of its teaching, so that it can be taught again with more parts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from config.errors import InputError
from config.files import read_bytes
from config.recipe import LESSON_FILE, RecipeFiles, model_digest
from service.inspection.teach import Choices

_SCANS = "lesson"


@dataclass(frozen=True, slots=True)
class KeptLesson:
    choices: Choices
    names: list[str]
    scans: list[str]  # within the recipe's folder. Each is named for its content, so that versions share them
    header: str  # recipe.toml as taught, against which later edits show


def lesson_extras(
    files: RecipeFiles, choices: Choices, names: list[str], paths: Sequence[Path]
) -> dict[str, bytes | Path]:
    scans = [f"{_SCANS}/{hashlib.sha256(read_bytes(path)).hexdigest()[:16]}{path.suffix.lower()}" for path in paths]
    texts = [name.encode(errors="replace").decode() for name in names]
    choices = replace(choices, designs=[Path(path.name.encode(errors="replace").decode()) for path in choices.designs])
    lesson = TypeAdapter(KeptLesson).dump_json(KeptLesson(choices, texts, scans, files.toml.decode()), indent=1)
    return {LESSON_FILE: lesson, **dict(zip(scans, paths, strict=True))}


def read_lesson(folder: Path) -> KeptLesson | None:
    """None unless it is there with all its scans."""
    if not (path := folder / LESSON_FILE).exists():
        return None
    try:
        lesson = TypeAdapter(KeptLesson).validate_json(read_bytes(path))
    except ValidationError:
        raise InputError(f"{path}: is damaged; teach again") from None
    within = all(Path(scan).parent.name == _SCANS and len(Path(scan).parts) == 2 for scan in lesson.scans)
    own = model_digest(RecipeFiles.read(folder).model) in lesson.header  # a kill may have left an earlier version's
    return lesson if own and within and all((folder / scan).is_file() for scan in lesson.scans) else None


def lesson_scans(folder: Path) -> list[Path]:
    return [folder / scan for scan in lesson.scans] if (lesson := read_lesson(folder)) else []
