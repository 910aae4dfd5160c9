"""A simulated line: its nth part, and the truth about it, depend on the settings alone."""

from collections.abc import Callable
from functools import partial

import numpy as np

from acquisition.images import read_image
from acquisition.simulator import printed, slates, tiles
from acquisition.simulator.bodies import DAMAGE
from acquisition.simulator.masters import veined_master
from acquisition.simulator.setting import Setting
from config.errors import InputError
from config.line import SimulatorSource

_TILES_IN_A_DESIGN = 8
_LONGEST_DESIGN = 12  # times its breadth


class SimulatedLine:
    """A numbered series of simulated parts. A number always gives the same scan and the same fault."""

    def __init__(self, settings: SimulatorSource) -> None:
        self._settings = settings
        product = tiles if settings.product == "tile" else slates
        self.faults: tuple[str, ...] = printed.FAULTS if settings.printed else product.FAULTS
        self.mm_per_px: tuple[float, float] = product.MM_PER_PX
        self._printing = _printing(settings) if settings.printed else None
        if self._printing:
            draw: Callable[..., np.ndarray] = self._printing.draw
        else:
            draw = tiles.TileDesign(settings.design).draw if product is tiles else slates.draw
        self._draw = partial(draw, setting=Setting(settings.conveyor, settings.format, settings.edge))

    def design_files(self) -> list[np.ndarray]:
        """What its printer is given, if it has one."""
        return self._printing.files() if self._printing else []

    def fault(self, number: int) -> str | None:
        """Faulty parts come at random, and take the kinds of fault at random."""
        rng = np.random.default_rng([2, self._settings.seed, number])
        if rng.random() < self._settings.faulty_share:
            return str(rng.choice(self.faults))
        return str(rng.choice(DAMAGE)) if rng.random() < self._settings.damaged_share else None

    def scan(self, number: int) -> np.ndarray:
        return self._draw(np.random.default_rng([3, self._settings.seed, number]), self.fault(number))


def _printing(settings: SimulatorSource) -> printed.PrintedTiles:
    design = read_image(settings.design_file) if settings.design_file else veined_master(settings.design)
    short, long = sorted(design.shape[:2])
    if long > _LONGEST_DESIGN * short or short < 16:
        raise InputError(f"{settings.design_file}: is too narrow to cut square tiles from")
    job = printed.PrintJob(min(np.sqrt(short * long / _TILES_IN_A_DESIGN), 0.9 * short), settings.faces)
    return printed.PrintedTiles(np.atleast_3d(design) * np.ones(3, np.uint8), job, settings.design)
