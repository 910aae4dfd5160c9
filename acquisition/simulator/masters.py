"""A design of the simulator's own: a veined marble, as the file that a printer would be given."""

import cv2
import numpy as np

from acquisition.simulator.scene import field


def veined_master(number: int, shape: tuple[int, int] = (1500, 2400)) -> np.ndarray:
    """uint8 RGB. Each number is another product. Its finest veins look like cracks."""
    rng = np.random.default_rng([4, number])
    stone = rng.uniform(205, 235) + rng.uniform(-6, 6) * np.array([1, 0.3, -1])
    picture = np.zeros((*shape, 3), np.float32) + stone.astype(np.float32)
    for grain, depth in (260, 9), (60, 5), (9, 3), (3, 2):
        tint = (1 + rng.normal(0, 0.15, 3)).astype(np.float32)
        picture += (depth * field(rng, shape, grain, rng.uniform(1, 2)))[..., None] * tint
    for grain, width_px, strength in (330, 5, 0.7), (170, 1.6, 0.6), (110, 0.8, 0.55):
        course = np.sum([field(rng, shape, grain / 3**k, 1.5) / 3.3**k for k in range(4)], axis=0)
        slope = np.hypot(*(cv2.Sobel(course, cv2.CV_32F, 1 - i, i, scale=1 / 8) for i in (0, 1)))
        away_px = np.abs(course) / (cv2.blur(slope, (5, 5)) + 1e-4)
        vein = np.exp(-((away_px / width_px) ** 2)) * np.clip(0.5 + field(rng, shape, grain / 2), 0, 1)
        colour = rng.uniform(60, 120) + rng.uniform(0, 35) * np.array([1, 0, -1])
        picture += (colour.astype(np.float32) - picture) * (strength * vein)[..., None]
    return np.clip(picture + 0.5, 0, 255).astype(np.uint8)
