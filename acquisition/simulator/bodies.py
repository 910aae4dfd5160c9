"""A tile's body: its outline, the finish of its edges, and what can break off it. Lengths are in millimetres."""

from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.simulator.scene import Placement, Random, field
from config.simulation import EdgeFinish, TileFormat

DAMAGE = "edge-chip", "glaze-chip", "corner", "size"
CHIP_MM, CORNER_MM = (4, 10), 8  # a chip's depth and length; along each side of a broken corner
BISCUIT = np.array([150, 92, 58], np.float32)  # the fired clay under the glaze
ASPECTS: dict[TileFormat, float] = {"square": 1, "oblong": 1 / 2, "plank": 1 / 8, "hexagon": 3**0.5 / 2, "round": 1}

_BEVEL_MM, _CUSHION_MM, _ROUNDING_MM = 8, 4, 6
_RUSTIC_MM, _RUSTIC_GRAIN_MM = 0.55, 11  # the spread of the waves, and their length
_TO_THE_LAMP = np.array([0.45, -0.9])
_ROUND_SIDES = 90


def outline_mm(tile_format: TileFormat, length_mm: float) -> np.ndarray:
    """Its corners, clockwise about its centre."""
    if tile_format in ("hexagon", "round"):
        angles = np.linspace(0, 2 * np.pi, 6 if tile_format == "hexagon" else _ROUND_SIDES, endpoint=False)
        return length_mm / 2 * np.column_stack([-np.sin(angles), np.cos(angles)])
    return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [ASPECTS[tile_format], 1] * length_mm / 2


@dataclass(frozen=True, slots=True)
class Body:
    """A simulated tile's outline and edge, as they lie in a scan.

    Planes of the scan's size, float32.
    """

    cover: np.ndarray  # the share of each pixel that the tile covers
    glazed: np.ndarray  # the share of that which has its glaze
    shading: np.ndarray  # the light that the slope of an edge gives back, against the flat face

    def on(self, ground: np.ndarray, face: np.ndarray, shadow_px: float = 0) -> np.ndarray:
        """The light of this body with this face, on this ground. It casts a soft shadow away from the lamp."""
        if shadow_px:
            away = np.column_stack([np.eye(2), -shadow_px * _TO_THE_LAMP])
            shadow = cv2.blur(cv2.warpAffine(self.cover, away, self.cover.shape[::-1]), (2 * int(shadow_px) + 1,) * 2)
            ground = ground * (1 - 0.3 * shadow)[..., None]
        face = face * self.shading[..., None]
        bare = np.nonzero(self.glazed < 1)
        face[bare] += (BISCUIT - face[bare]) * (1 - self.glazed[bare])[:, None]
        return ground + (face - ground) * self.cover[..., None]


def draw_body(
    rng: Random, corners: np.ndarray, place: Placement, shape: tuple[int, int], edge: EdgeFinish, damage: str | None
) -> Body:
    """`damage` other than a chip or a broken corner is not drawn here."""
    columns, rows = np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32)[:, None]
    pixel = place.mm_per_px[0]

    def beyond(point: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """How far each pixel lies from a point of the tile, in one of its directions."""
        a, b, c = (direction @ place.to_part).tolist()
        return a * columns + (b * rows + (c - float(direction @ point)))

    alongs = np.roll(corners, -1, axis=0) - corners
    lengths = np.linalg.norm(alongs, axis=1)
    alongs /= lengths[:, None]
    normals = alongs[:, ::-1] * [1, -1]
    outside, second, facing = np.full((3, *shape), -1e6, np.float32)
    for corner, normal in zip(corners, normals, strict=True):
        own = beyond(corner, normal)
        if edge in ("bevelled", "cushioned"):
            facing[own > outside] = normal @ place.to_part[:, :2] @ _TO_THE_LAMP / pixel
        second, outside = np.maximum(second, np.minimum(outside, own)), np.maximum(outside, own)

    shading = np.ones(shape, np.float32)
    if edge == "bevelled":
        shading += (0.25 * facing - 0.12) * np.clip((outside + _BEVEL_MM) / pixel + 0.5, 0, 1)
    elif edge == "cushioned":
        shading += (0.2 * facing - 0.25) * np.clip(outside / _CUSHION_MM + 1, 0, 1) ** 2
    elif edge == "rustic":
        outside += _RUSTIC_MM * field(rng, shape, _RUSTIC_GRAIN_MM / pixel).clip(-2.2, 2.2)
    if edge in ("rounded", "cushioned"):
        near = second > -_ROUNDING_MM
        outside[near] = np.hypot(outside[near] + _ROUNDING_MM, second[near] + _ROUNDING_MM) - _ROUNDING_MM

    side, glazed = rng.integers(len(corners)), np.ones(shape, np.float32)
    if damage == "corner" and len(corners) < _ROUND_SIDES:
        bisector = (normals[side] + normals[side - 1]) / np.linalg.norm(normals[side] + normals[side - 1])
        outside = np.maximum(outside, beyond(corners[side] + CORNER_MM * alongs[side], bisector))
    elif damage in ("edge-chip", "glaze-chip", "corner"):
        depth, half = CHIP_MM[0], CHIP_MM[1] / 2
        room = max(lengths[side] / 2 - 2 * half, 0)
        middle = corners[side] + (lengths[side] / 2 + rng.uniform(-room, room)) * alongs[side]
        into = (1 - np.hypot(beyond(middle, alongs[side]) / half, outside / depth)) * depth
        into[beyond(middle, normals[side]) < -2 * depth] = -depth  # the opposite side
        into += 0.2 * field(rng, shape, 1.5 / pixel)
        glazed = np.clip(0.5 - into / pixel, 0, 1)
        if damage != "glaze-chip":  # the fracture may slope, and then some clay shows inside the gap
            outside = np.maximum(outside, into - rng.choice([0, 0, 0.8]))
    return Body(np.clip(0.5 - outside / pixel, 0, 1), glazed, shading)
