"""The shade paper's Figures 2 and 6 for one part: noise by eigenchannel, the reconstruction, and its error."""

import numpy as np

from kernels.lcv import FEATURES, feature_bands
from service.inspection.part.part import Part
from service.inspection.shade.features import Eigenspace, part_moments
from service.inspection.shade.paper import VARIANCE_KEPT

_SIDE_PX = 384


def eigen_pictures(part: Part, window: int) -> dict[str, np.ndarray]:
    """By caption, of the middle of the part at full resolution."""
    found = part_moments(part, window)
    space = Eigenspace.of(found.mean, found.covariance)
    height, width = (min(side * 3 // 4, _SIDE_PX) for side in part.pixels.shape[:2])
    top, left = (part.pixels.shape[0] - height) // 2, (part.pixels.shape[1] - width) // 2
    rgb = part.pixels[top : top + height, left : left + width]
    features = np.zeros((height, width, FEATURES))
    for band in feature_bands(rgb, np.ones((height, width), np.uint8), window):
        values = band.planes[:, :FEATURES, : band.columns].transpose(0, 2, 1)
        features[band.top : band.top + len(values), band.left : band.left + band.columns] = values
    inner = np.s_[window // 2 : -(window // 2), window // 2 : -(window // 2)]
    rgb, features = rgb[inner], features[inner]

    kept = space.kept(VARIANCE_KEPT)
    back = (features - space.mean) @ space.axes[:kept].T @ np.linalg.inv(space.axes)[:3, :kept].T + space.mean[:3]
    red, green = np.cos(back[..., 1]), np.cos(back[..., 2])
    rebuilt = np.dstack([red, green, np.sqrt(np.maximum(1 - red**2 - green**2, 0))]) * back[..., :1]
    pictures = {
        "Original": rgb,
        f"Reconstruction from {kept} eigenvectors": rebuilt.round().clip(0, 255).astype(np.uint8),
        "Squared error": _stretched(((rebuilt - rgb) ** 2).mean(2)),
    }
    for name, picture in ("Original", rgb), ("Reconstruction", rebuilt):
        colours = picture.reshape(-1, 3).astype(float)
        channels = colours @ np.linalg.eigh(np.cov(colours.T))[1][:, ::-1]
        pictures |= {
            f"{name}, eigenchannel {i + 1}": _stretched(channels[:, i].reshape(rgb.shape[:2])) for i in range(3)
        }
    return pictures


def _stretched(values: np.ndarray) -> np.ndarray:
    return np.interp(values, np.quantile(values, [0.005, 0.995]), [0, 255]).astype(np.uint8)
