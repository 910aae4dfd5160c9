"""What teaching the print found, for the teaching report."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PrintFindings:
    """Where a design came from, how large it is, and how much of a new tile it knows."""

    files: int  # that the design came from; 0 if it was built from the tiles
    faces: int
    tiles: float  # the design's area
    are_cuts: bool  # the tiles lie anywhere on it
    known: float  # the mean share of a tile that the other tiles show too
    is_used: bool = True

    def summary(self, names: list[str]) -> list[str]:
        faces = "one face" if self.faces == 1 else f"{self.faces} faces"
        what = f"cut at random from about {self.tiles:.0f} tiles' area of design" if self.are_cuts else faces
        source = "the good parts" if not self.files else "its file" if self.files == 1 else f"{self.files} files"
        if not self.known:
            return []
        if not self.is_used:
            return [
                f"The parts show only {self.known:.0%} of each other's print, which is too little to take it away. "
                "More parts, or --design, would find smaller faults."
            ]
        return [
            f"The print is {what}, learned from {source}, and is taken away before faults are looked for.",
            f"It knows {self.known:.1%} of a new tile's print, on average.",
        ]
