"""From a part to its features, and from those to the evidence of a fault in each cell."""

from dataclasses import dataclass

import numpy as np

from service.inspection.check import Arrays
from service.inspection.part.part import Part
from service.inspection.surface.features import features_of
from service.inspection.surface.log_image import log_image_of
from service.inspection.surface.network import Network

RIM_PX = 2
_AT_ONCE = 4096  # cells: the networks' sums for so many stay in cache
# By family of fault. A good part almost never has a dark line, and often has a harmless glint or fibre.
_TRUST = np.array([1, 0.8, 0.5, 0.8], np.float32)


@dataclass(frozen=True, slots=True)
class Classifier:
    """A network for each family of fault, side by side."""

    network: Network
    usual: np.ndarray  # for each, the highest log odds on a usual good part
    weighs_alike: bool  # the families, as it does once a print has been taken away in colour

    def evidence(self, table: np.ndarray) -> np.ndarray:
        """(families, cells) from (features, cells). About 0 at the worst cell of a usual good part."""
        above = self.network(table) - self.usual[:, None]
        return above if self.weighs_alike else above * _TRUST[: len(self.usual), None]

    def arrays(self) -> Arrays:
        return {"usual": self.usual, "weighs_alike": np.array(self.weighs_alike), **self.network._asdict()}

    @classmethod
    def of(cls, arrays: Arrays) -> Classifier:
        return cls(
            Network(*(arrays[name] for name in Network._fields)), arrays["usual"], bool(arrays.get("weighs_alike"))
        )


@dataclass(frozen=True, slots=True)
class Reading:
    """What a detector makes of one part."""

    evidence: np.ndarray  # of a fault, in each cell
    on_part: np.ndarray  # bool, by cell
    light: np.ndarray  # a picture in which faults stand out
    grain: float  # how unlike the good parts' the whole surface is; 1 at the limit as taught


@dataclass(frozen=True, slots=True)
class Detector:
    """All that was learned of one kind of picture: parts as they are, or with their print taken away."""

    classifier: Classifier
    in_colour: bool
    grain: np.ndarray  # the good parts' spread of detail at each level, as a logarithm
    grain_room: np.ndarray
    scale: float  # brings its evidence to the recipe's limit, if that is another detector's
    rim_px: int  # of the part, that it does not read

    @classmethod
    def of(cls, arrays: Arrays) -> Detector:
        scale, rim_px = float(arrays.get("scale", 1)), int(arrays.get("rim_px", RIM_PX))
        return cls(
            Classifier.of(arrays), bool(arrays["in_colour"]), arrays["grain"], arrays["grain_room"], scale, rim_px
        )

    def read(self, part: Part) -> Reading:
        features = features_of(image := log_image_of(part, self.rim_px, self.in_colour))
        table = features.table.reshape(len(features.table), -1)
        runs = (table[:, start : start + _AT_ONCE] for start in range(0, table.shape[1], _AT_ONCE))
        evidence = np.concatenate([self.classifier.evidence(run).max(0) for run in runs]).reshape(
            features.on_part.shape
        )
        grain = float((np.abs(features.spreads - self.grain) / self.grain_room).max())
        return Reading(evidence * self.scale, features.on_part, image.light, grain)
