"""The shade check, by either method."""

from typing import Any

import numpy as np

from config.files import Table
from config.recipe import Header
from service.inspection.check import Arrays, Check, TrainingSet
from service.inspection.part.part import Part
from service.inspection.shade import learned, learned_teaching, paper, paper_teaching
from service.verdict import CheckResult

_METHODS: dict[str, Any] = {"learned": learned, "paper": paper}
_TEACHERS: dict[str, Any] = {"learned": learned_teaching, "paper": paper_teaching}


class Shade(Check):
    """Judges a tile's colour, and sorts it into a shade class."""

    uses_print = ("learned",)
    plain_faults = ("shade",)
    limits = "tolerance_delta_e", "class_width_delta_e", "limit", "uneven_limit", "gamma"

    @classmethod
    def settings_type(cls, header: Header) -> type[Table]:
        return _METHODS[header.method].Settings

    @staticmethod
    def teach(training_set: TrainingSet) -> tuple[Table, Arrays]:
        settings, arrays = _TEACHERS[training_set.header.method].teach(training_set)
        return settings, arrays | {"window": np.array(training_set.window)}

    def __init__(self, header: Header, settings: learned.Settings | paper.Settings, arrays: Arrays) -> None:
        if settings.window != arrays["window"]:
            raise ValueError(f"it was taught with window = {arrays['window']}; teach again with --window to change it")
        if isinstance(settings, learned.Settings) and set(settings.classes or [0]) != set(arrays["classes"].tolist()):
            raise ValueError("classes can be renamed here, but only teaching can add, remove or renumber them")
        self._header, self._settings, self._arrays = header, settings, arrays

    def score(self, part: Part) -> CheckResult:
        return _METHODS[self._header.method].score(part, self._settings, self._arrays, self._header)


CHECK = Shade
