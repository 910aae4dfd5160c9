"""The [checks.geometry] table. Lengths are in millimetres, or in pixels if the recipe has no mm_per_px."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import Discriminator, Field, PositiveFloat, Tag, field_validator

from config.files import Table
from service.inspection.check import CheckSettings


class Percentage(Table):
    """A tolerance as the product standards state it: a share of the work size, but no more than a cap."""

    percent: float = Field(gt=0, le=100, strict=True)
    cap: PositiveFloat | None = None


Tolerance = Annotated[
    Annotated[PositiveFloat, Tag("length")] | Annotated[Percentage, Tag("percentage")],
    Discriminator(lambda value: "percentage" if isinstance(value, dict | Percentage) else "length"),
]


def room(tolerance: float | Percentage, size: float) -> float:
    """As a length, for a side of this work size."""
    if isinstance(tolerance, Percentage):
        return min(tolerance.percent / 100 * size, tolerance.cap or size)
    return tolerance


class Settings(CheckSettings):
    """The [checks.geometry] table of a recipe."""

    width: PositiveFloat = Field(description="the work size; millimetres, or pixels if there is no mm_per_px")
    length: PositiveFloat
    either_way_round: bool = Field(False, description="if false, the width is what lies across the belt")
    width_tolerance: Tolerance = Field(description="a length, or as in { percent = 0.6, cap = 2.0 }")
    length_tolerance: Tolerance
    belt_speed_percent: float = Field(
        0, ge=0, lt=50, description="the least tolerance of whichever lies along the belt"
    )
    true_square: bool = Field(False, description="if false, the next three are measured from the good parts' own")
    squareness_tolerance: Tolerance = Field(description="how far the trailing edge may lie to one side")
    straightness_tolerance: Tolerance = Field(description="how far the middle of a side may bow in or out")
    rectangularity_tolerance: Tolerance | None = Field(None, description="at each corner, as in ISO 10545-2")
    edge_tolerance: PositiveFloat = Field(description="the depth of a chip or a bump")
    corner_tolerance: PositiveFloat = Field(description="from where two sides meet to the nearest of the part")
    hole_place_tolerance: PositiveFloat | None = None
    hole_diameter_tolerance: PositiveFloat | None = None
    calibres: dict[Annotated[int, Field(ge=1, le=9)], tuple[PositiveFloat, PositiveFloat]] | None = Field(
        None,
        examples=["{ 1 = [298.5, 299.5], 2 = [299.5, 300.5] }"],
        description="classes, by least and greatest width",
    )

    @field_validator("calibres")
    @classmethod
    def _apart(cls, calibres: dict[int, tuple[float, float]] | None) -> Any:
        ranges = sorted((calibres or {}).values())
        if any(low >= high for low, high in ranges) or any(a[1] > b[0] for a, b in pairwise(ranges)):
            raise ValueError("each runs from a smaller width to a larger, and they may not overlap")
        return calibres
