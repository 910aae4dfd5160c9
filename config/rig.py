"""What a recipe must know of the rig whose scans it judges. `camera grab` leaves it beside the scans, for `train`."""

from pathlib import Path

from pydantic import PositiveFloat

from config.checks import CHECK_KINDS
from config.files import Table, parse_toml, read_bytes, validate
from config.recipe import Encoding, Header

RIG_FILE = "rig.toml"
_SAME_SCALE = 0.003, 0.01  # across and along: within what geometry's least tolerances allow


class Rig(Table):
    """What is known of the camera that took some scans.

    None is not known.
    """

    mm_per_px: tuple[PositiveFloat, PositiveFloat] | None = None
    encoding: Encoding | None = None
    in_colour: bool | None = None

    def mismatch(self, recipe: Header) -> str | None:
        """Why this recipe would reject every part here, or judge it in the wrong units."""
        in_colour = [name for name, kind in CHECK_KINDS.items() if kind.needs_colour and name in recipe.checks]
        if in_colour and self.in_colour is False:
            return f"its {in_colour[0]} check needs colour, and the camera's PixelFormat is grey"
        if in_colour and self.encoding not in (None, recipe.encoding):
            return f"it was taught on {recipe.encoding} values, and this camera gives {self.encoding}"
        if self.mm_per_px and recipe.mm_per_px:
            sizes = zip(self.mm_per_px, recipe.mm_per_px, _SAME_SCALE, strict=True)
            if any(abs(here / taught - 1) > within for here, taught, within in sizes):
                return "it was taught at {:.4f},{:.4f} mm a pixel, and this rig has {:.4f},{:.4f}".format(
                    *recipe.mm_per_px, *self.mm_per_px
                )
        return None


def read_rig(folder: Path) -> Rig | None:
    path = folder / RIG_FILE
    return validate(Rig, parse_toml(read_bytes(path), path), path) if path.is_file() else None
