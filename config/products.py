"""The table of product kinds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True, slots=True)
class ProductKind:
    """What differs between kinds of part, apart from what teaching learns."""

    checks: tuple[str, ...]  # that are on by default
    has_holes: bool = False  # for nails: they are measured, and then filled in
    applies_srgb: bool = False  # to linear scans; see `Finder`


PRODUCT_KINDS = {
    "tile": ProductKind(("geometry", "shade", "surface"), applies_srgb=True),
    "slate": ProductKind(("geometry", "texture", "surface"), has_holes=True),
}

if TYPE_CHECKING:
    Product = str
else:
    Product = Literal[*PRODUCT_KINDS]  # from which pydantic and typer take the names that they allow
