"""What the simulator can draw. The command line names these without loading anything slow."""

from typing import Literal

ConveyorKind = Literal["flat", "two-belts", "four-belts", "rails", "rollers", "dirty"]
TileFormat = Literal["square", "oblong", "plank", "hexagon", "round"]
EdgeFinish = Literal["cut", "bevelled", "cushioned", "rustic", "rounded"]
SimulatedProduct = Literal["tile", "slate"]
