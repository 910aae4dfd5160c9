"""The table of checks. Each has a folder of its name in `service/inspection`, whose `check.py` defines `CHECK`.

It holds what must be known of a check without loading it, as by the hub, the records and the command line.
"""

from dataclasses import dataclass
from typing import Literal

Sorting = Literal["shade_class", "calibre_class"]


@dataclass(frozen=True, slots=True)
class CheckKind:
    """One line of the table."""

    code: int  # the reason that the PLC gets for its rejects, below 50
    words: str  # that reason, for an operator
    needs_colour: bool = False  # and so also the encoding that it was taught in
    sorts_into: Sorting | None = None
    knows_edges: bool = False  # so that where two checks find one defect, this one's name for it is reported
    finds_bands: bool = False  # broad areas, which its own words describe, and which may hold other checks' defects


CHECK_KINDS = {
    "geometry": CheckKind(1, "size or edge", sorts_into="calibre_class", knows_edges=True),
    "shade": CheckKind(2, "off shade", needs_colour=True, sorts_into="shade_class", finds_bands=True),
    "texture": CheckKind(3, "paint or texture"),
    "surface": CheckKind(4, "surface fault"),
}

SHADE_CHECK, SIZE_CHECK = (
    next(name for name, kind in CHECK_KINDS.items() if kind.sorts_into == sorting)
    for sorting in ("shade_class", "calibre_class")
)
