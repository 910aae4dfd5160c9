"""Changes to the line's file that keep its comments and its order."""

import os
from pathlib import Path
from typing import Any

import tomlkit

from config.errors import InputError
from config.files import read_bytes
from config.writing import write_durably


def add_recipe(path: Path, number: int, folder: Path) -> None:
    content = read_bytes(path)
    document: Any = tomlkit.parse(content.decode("utf-8-sig").replace("\r\n", "\n"))
    within = os.path.relpath(folder, path.absolute().parent)
    document["recipes"][str(number)] = str(folder.absolute()) if within.startswith("..") else within
    text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in content else "\n")
    try:
        write_durably(path.resolve(), text.encode())
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
