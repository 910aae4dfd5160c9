"""Writing files so that a power cut leaves them whole, and whoever could read the old can read the new."""

import contextlib
import os
import stat
from collections.abc import Buffer
from pathlib import Path


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.new")


def make_like(path: Path, model: Path) -> None:
    """With the model's owner and mode, as far as this user may set them. A file that is made like a folder does not
    become a program."""
    found = model.stat()
    for user, group in (-1, found.st_gid), (found.st_uid, -1):
        with contextlib.suppress(OSError):
            os.chown(path, user, group)
    with contextlib.suppress(OSError):
        path.chmod(stat.S_IMODE(found.st_mode) & (0o666 if model.is_dir() and not path.is_dir() else 0o7777))


def make_folder(folder: Path, like: Path | None) -> None:
    """With any that are missing above it."""
    for each in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
        each.mkdir(exist_ok=True)
        if like:
            make_like(each, like)


def write_draft(path: Path, content: Buffer, like: Path | None = None) -> None:
    """Beside `path`, for `commit_draft`. It is made like the file that it will replace, or else like `like`."""
    draft_of(path).unlink(missing_ok=True)
    with draft_of(path).open("xb") as file:
        if model := path if path.exists() else like:
            make_like(draft_of(path), model)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def commit_draft(path: Path) -> None:
    draft_of(path).replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_durably(path: Path, content: bytes, like: Path | None = None) -> None:
    """Replace a file so that a power cut leaves either the old content or the new."""
    write_draft(path, content, like)
    commit_draft(path)
