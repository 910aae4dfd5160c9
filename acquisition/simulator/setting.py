"""The conveyor of a simulated line, and the format and the edges of its tiles."""

from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.simulator.bodies import draw_body, outline_mm
from acquisition.simulator.conveyors import Conveyor
from acquisition.simulator.scene import Placement, Random
from config.simulation import ConveyorKind, EdgeFinish, TileFormat

_INSTALLATION = 11  # the seed of the conveyor's own colours and places
_WRONG_SIZE = 0.98
_LENS_PX, _SHADOW_PX = 0.6, 4


@dataclass(frozen=True, slots=True)
class Setting:
    """The conveyor that a simulated tile lies on, and the tile's outline and edge."""

    conveyor: ConveyorKind = "flat"
    format: TileFormat = "square"
    edge: EdgeFinish = "cut"

    def ground(self, rng: Random, shape: tuple[int, int], mm_per_px: float) -> np.ndarray:
        return Conveyor(np.random.default_rng(_INSTALLATION), self.conveyor, mm_per_px).draw(rng, shape)

    def show(self, rng: Random, face: np.ndarray, place: Placement, fault: str | None) -> np.ndarray:
        """The light of a tile on the conveyor. `face` is its glaze, carried on over the whole scan."""
        shape, corners = (face.shape[0], face.shape[1]), outline_mm(self.format, place.size_mm[1])
        body = draw_body(rng, corners * [1, _WRONG_SIZE if fault == "size" else 1], place, shape, self.edge, fault)
        light = body.on(self.ground(rng, shape, place.mm_per_px[0]), face, _SHADOW_PX)
        return cv2.GaussianBlur(light, (0, 0), _LENS_PX)


PLAIN = Setting()
