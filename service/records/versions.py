"""A copy of each version of a recipe or a calibration that was used."""

import contextlib
import hashlib
from pathlib import Path

from config.errors import InputError
from config.recipe import RecipeFiles
from config.writing import write_durably


def kept_recipe(state_dir: Path, version: str) -> Path:
    return state_dir / "recipes" / version


def keep_recipe(state_dir: Path, files: RecipeFiles) -> Path:
    """Workers load this copy, so that an edit to the original cannot reach one that starts later."""
    copy = kept_recipe(state_dir, files.version)
    with contextlib.suppress(InputError):
        if RecipeFiles.mapped(copy).version == files.version:
            return copy
    files.with_sidecar_files().write(copy, like=state_dir)
    return copy


def keep_calibration(state_dir: Path, path: Path | None) -> str:
    """Its version, or nothing if there is none. A full disk must not keep the camera from opening."""
    version = ""
    with contextlib.suppress(OSError):
        if path:
            content = path.read_bytes()
            version = hashlib.sha256(content).hexdigest()[:12]
            if not (copy := state_dir / "calibrations" / f"{version}.npz").exists():
                copy.parent.mkdir(exist_ok=True)
                write_durably(copy, content)
    return version
