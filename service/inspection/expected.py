"""What a part should look like, for people to compare with its scan."""

import numpy as np

from config.recipe import Encoding
from kernels.cielab import LINEAR_LEVELS
from service.inspection.part.part import Part

_UNKNOWN_GREYS, _STRIPE_PX = (96, 128), 12


def expected_picture(scan: np.ndarray, part: Part, encoding: Encoding) -> np.ndarray | None:
    """The scan in RGB, with the design in place of the part, and stripes where that is unknown. None with no design.

    `encoding` is that of the scan.
    """
    if not (part.printed and part.printed.is_sharp):
        return None
    picture, (x, y), (height, width) = np.atleast_3d(scan) * np.ones(3, np.uint8), part.origin, part.pixels.shape[:2]
    gain, offset = part.printed.light.over(part.origin, (width, height), (1, 1))
    face = np.clip(part.printed.expected[..., :3] * gain[..., None] + offset[..., None] + 0.5, 0, 255).astype(np.uint8)
    if part.encoding != encoding:
        face = LINEAR_LEVELS[face]
    rows, columns = np.nonzero(part.printed.trust == 0)
    face[rows, columns] = np.take(_UNKNOWN_GREYS, (rows + columns) // _STRIPE_PX % 2)[:, None]
    np.copyto(picture[y : y + height, x : x + width], face, where=part.mask(0)[..., None] > 0)
    return picture
