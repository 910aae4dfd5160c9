"""What teaching shade found, for the teaching report."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

LADDER = np.geomspace(0.05, 25, 66)  # ΔE, in steps of a tenth
CAUGHT_SHARE = 0.95
_MOST_LISTED = 12  # faces
LIGHTNESS = np.array([[1.0, 0, 0], [-1, 0, 0]])
HUES = np.array([[0, np.cos(angle), np.sin(angle)] for angle in np.arange(8) * np.pi / 4])


@dataclass(frozen=True, slots=True)
class Face:
    """One of a product's prints: its golden sample, and how many good tiles had it."""

    golden: int  # the part most like the others
    examples: int
    shade_class: str = ""


@dataclass(frozen=True, slots=True)
class ShadeFindings:
    """The faces that teaching found, and the smallest shifts of shade that are caught."""

    faces: list[Face]
    held_out: dict[int, float]  # by part: its score against a model fitted without it
    lightness: float | None  # the smallest shift that is caught, in ΔE; None if beyond the ladder
    hue: float | None

    def summary(self, names: list[str]) -> list[str]:
        lines = []
        for shade_class in dict.fromkeys(face.shade_class for face in self.faces):
            own = [face for face in self.faces if face.shade_class == shade_class]
            listed = ", ".join(f"{names[face.golden]} (of {face.examples})" for face in own[:_MOST_LISTED])
            listed += " and others" if len(own) > _MOST_LISTED else ""
            what = f"{len(own)} faces, with the golden samples" if len(own) > 1 else "The golden sample is"
            lines.append(f"{f'Class {shade_class}: ' if shade_class else ''}{what} {listed}.")
        lightness, hue = (f"{size:.1f}" if size else f"over {LADDER[-1]:.0f}" for size in (self.lightness, self.hue))
        return [*lines, f"The smallest shifts that it catches: {lightness} in lightness and {hue} in hue (CIELAB)."]


def smallest_caught(scores: Callable[[np.ndarray], np.ndarray], directions: np.ndarray) -> float | None:
    """The first step of the ladder at which nearly all the held-out tiles are rejected, in the worst direction."""
    steps = []
    for direction in directions:
        low, high = 0, len(LADDER)
        while low < high:
            middle = (low + high) // 2
            caught = np.mean(scores(LADDER[middle] * direction) > 1) >= CAUGHT_SHARE
            low, high = (low, middle) if caught else (middle + 1, high)
        steps.append(low)
    return float(LADDER[max(steps)]) if max(steps) < len(LADDER) else None
