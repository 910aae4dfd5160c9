"""Each check's class, loaded from its folder by the table in `config.checks`."""

from importlib import import_module

from config.checks import CHECK_KINDS
from service.inspection.check import Check

CHECKS: dict[str, type[Check]] = {name: import_module(f"service.inspection.{name}.check").CHECK for name in CHECK_KINDS}
