"""What teaching the surface found, for the teaching report."""

from dataclasses import dataclass

CONTRAST = 0.25  # of the faults with which the smallest is found
LINE_LENGTH_PX = 120


@dataclass(frozen=True, slots=True)
class SurfaceFindings:
    """The good parts' scores, and the smallest marks that are caught."""

    held_out: dict[int, float]  # by part: its score from networks that never saw it
    mm_per_px: tuple[float, float] | None
    spot_px: float | None  # the smallest that is caught
    line_px: float | None
    where_unknown: SurfaceFindings | None = None  # of the detector for print that the design does not hold

    def summary(self, names: list[str]) -> list[str]:
        lines = [f"The smallest marks that it catches, if {CONTRAST:.0%} darker than around them: {self._smallest()}."]
        if self.where_unknown:
            lines.append(f"Where it does not know the print, it catches {self.where_unknown._smallest()}.")
        return lines

    def _smallest(self) -> str:
        spot = f"a spot of {self._size(self.spot_px)}" if self.spot_px else "no spot of any size tried"
        line = (
            f"a line {self._size(self.line_px)} wide and {self._size(LINE_LENGTH_PX)} long"
            if self.line_px
            else "no line of any width tried"
        )
        return f"{spot}, and {line}"

    def _size(self, pixels: float) -> str:
        return f"{float(f'{pixels * max(self.mm_per_px):.2g}'):g} mm" if self.mm_per_px else f"{pixels:g} px"
