"""From a part to its features, and from those to the evidence of a fault in each cell."""

from dataclasses import dataclass

import numpy as np

from service.inspection.check import Arrays
from service.inspection.part.part import Part
from service.inspection.surface.face import Face, face_of
from service.inspection.surface.fixed_print import FixedPrints
from service.inspection.surface.network import Network

RIM_PX = 2
# By family of fault. A good part almost never has a dark line, and often has a harmless glint or fibre.
_TRUST = np.array([1, 0.8, 0.5, 0.8], np.float32)


@dataclass(frozen=True, slots=True)
class Reader:
    prints: FixedPrints
    in_colour: bool

    def face(self, part: Part, taught_from_it: bool = False) -> Face:
        printed = self.prints.on(part, taught_from_it)
        return face_of(part, RIM_PX, self.in_colour, printed.residue if printed else None)


@dataclass(frozen=True, slots=True)
class Judge:
    """A network for each family of fault, side by side."""

    network: Network
    usual: np.ndarray  # for each, the highest log odds on a usual good part

    def evidence(self, table: np.ndarray) -> np.ndarray:
        """(families, cells) from (features, cells). About 0 at the worst cell of a usual good part."""
        return (self.network(table) - self.usual[:, None]) * _TRUST[: len(self.usual), None]

    def arrays(self) -> Arrays:
        return {"usual": self.usual, **self.network._asdict()}

    @classmethod
    def of(cls, arrays: Arrays) -> Judge:
        return cls(Network(*(arrays[name] for name in Network._fields)), arrays["usual"])
