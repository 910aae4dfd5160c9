"""From the arguments of `train` to the scans that it reads."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from acquisition.images import list_images
from config.errors import InputError
from config.rig import Rig, read_rig
from service.inspection.check import LEAST_PARTS, Classes

_CLASS = re.compile(r"0*([1-9][0-9]?)(?::([^=]+))?=(.+)")


def gather(good: list[Path], shade_classes: list[str]) -> tuple[list[Path], list[str], Classes | None]:
    """Each scan once, the shortest names that tell them apart, and their classes. Beside classes, GOOD is class 1."""
    sources = {1: ("standard", good)} if good else {}
    for text in shade_classes:
        if not (match := _CLASS.fullmatch(text)):
            raise InputError(
                f"--shade-class: must be a number from 1 to 99 and a folder, as in 2:dark=scans, not {text!r}"
            )
        number, folder = int(match[1]), Path(os.path.expanduser(match[3]))
        if number in sources:
            hint = " (GOOD is class 1)" if good else ""
            raise InputError(f"--shade-class: class {number} is given twice{hint}")
        sources[number] = match[2] or folder.resolve().name, [folder]
    if not sources:
        raise InputError("give the good scans: GOOD files or folders, or a --shade-class for each class")

    found: dict[Path, tuple[Path, int]] = {}
    for number, (name, places) in sorted(sources.items()):
        before = len(found)
        for path in (p for place in places for p in ([place] if place.is_file() else list_images(place))):
            if found.setdefault(path.resolve(), (path, number))[1] != number:
                raise InputError(f"{path}: is in two shade classes")
        if shade_classes and len(found) - before < LEAST_PARTS:
            raise InputError(f"shade class {number} ({name}) needs at least {LEAST_PARTS} parts; scan more")
    paths = [path for path, _ in found.values()]
    root = os.path.commonpath([os.path.abspath(path.parent) for path in paths])
    classes = Classes({number: name for number, (name, _) in sorted(sources.items())}, [n for _, n in found.values()])
    return paths, [os.path.relpath(path, root) for path in paths], classes if shade_classes else None


def rig_of(paths: list[Path]) -> Rig:
    """As `camera grab` noted it beside the scans."""
    rigs = {rig: folder for folder in {path.parent for path in paths} if (rig := read_rig(folder))}
    if len(rigs) > 1:
        raise InputError("{} and {} were scanned with different calibrations; teach from one".format(*rigs.values()))
    return next(iter(rigs), Rig())


def design_files(places: Sequence[Path]) -> list[Path]:
    """Each once."""
    for place in places:
        if not place.exists():
            raise InputError(f"--design: {place}: there is no such file or folder")
    paths = (path for place in places for path in (list_images(place) if place.is_dir() else [place]))
    return list({path.resolve(): path for path in paths}.values())
