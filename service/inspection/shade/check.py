"""The shade check, by either method."""

from typing import Any

import numpy as np

from config.files import Table
from config.recipe import Header
from service.inspection.check import Arrays, Check, Lesson
from service.inspection.part.part import Part
from service.inspection.shade import learned, paper
from service.verdict import CheckResult

_METHODS: dict[str, Any] = {"learned": learned, "paper": paper}


class Shade(Check):
    default_for = ("tile",)
    needs_colour = True

    @staticmethod
    def settings_type(header: Header) -> type[Table]:
        return _METHODS[header.method].Settings

    @staticmethod
    def teach(lesson: Lesson) -> tuple[Table, Arrays]:
        settings, arrays = _METHODS[lesson.header.method].teach(lesson)
        return settings, arrays | {"window": np.array(lesson.window)}

    def __init__(self, header: Header, settings: learned.Settings | paper.Settings, arrays: Arrays) -> None:
        if settings.window != arrays["window"]:
            raise ValueError(f"it was taught with window = {arrays['window']}; teach again with --window to change it")
        self._method, self._settings, self._arrays = _METHODS[header.method], settings, arrays

    def score(self, part: Part) -> CheckResult:
        return self._method.score(part, self._settings, self._arrays)
