"""How far out of focus a scan is, against those that were taught. The hub watches that over many parts."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, field_validator

from config.files import Table
from service.inspection.limits import robust_spread, tidy
from service.inspection.part.outline import Outline
from service.inspection.part.part import Part
from service.verdict import Focus

BLURS_PX = 0, 0.5, 0.75, 1, 1.5, 2, 3  # standard deviations of a Gaussian
_MOST_ALARM_PX = 0.7
_ALARM_SHARE = 0.8  # of the limit
_USUAL_SPREADS = 3  # within which a healthy part's softness lies
_EDGE_POINTS, _EDGE_REACH_PX, _STEP_REACH_PX = 400, 9, 6
_ROUGH_EVERY = 4
_FACE_PX = 512  # from the middle of a part that fills the frame
_FACE_SCALES_PX = 0.7, 1.4, 2.8
_NOISE_PX = 256


class FocusSettings(Table):
    """The [focus] table of a recipe, by which a scan's softness is turned into a blur."""

    alarm_px: PositiveFloat = Field(description="the blur, beyond that of the taught scans, that raises the alarm")
    limit_px: PositiveFloat = Field(description="beyond this blur the proof does not hold, and no part passes")
    softness: list[float] = Field(
        min_length=len(BLURS_PX), max_length=len(BLURS_PX), description="as taught, and at growing blurs; do not edit"
    )

    @field_validator("softness")
    @classmethod
    def _rising(cls, softness: list[float]) -> list[float]:
        if softness != sorted(softness):
            raise ValueError("must rise; teach again")
        return softness

    def of(self, scan: np.ndarray, part: Part) -> Focus:
        blur_px = float(np.interp(softness_of(scan, part), self.softness, BLURS_PX))
        return Focus(round(blur_px, 2), self.alarm_px, self.limit_px)


def softness_of(scan: np.ndarray, part: Part) -> float:
    """It grows with blur. A part's edges show that whatever its face is like; without them, the face must."""
    return _edge_width_px(scan, part.outline) if part.outline else _face_softness(_middle(scan))


def _edge_width_px(scan: np.ndarray, outline: Outline) -> float:
    """The blur of the softest side, from the steepest two pixels of its mean profile."""
    last, widths = np.array(scan.shape[1::-1]) - 1, [0.0]
    steps = np.arange(-_EDGE_REACH_PX, _EDGE_REACH_PX + 1)[:, None]
    for side in outline.fitted:
        places = np.linspace(-0.8, 0.8, _EDGE_POINTS // len(outline.fitted))
        points = side.at(places, side.wave(places) - 0.5)
        if side.is_rustic:  # its edge is followed, or its waves would pass for blur
            near = outline.points_px[::_ROUGH_EVERY]
            points = near[np.linalg.norm(points[:, None] - near, axis=2).argmin(1)]
        x, y = np.rint(points[:, None] + steps * side.normal).astype(int).clip(0, last).T
        colours = scan[y, x].reshape(*x.shape, -1).mean(1)
        contrast = colours[-1] - colours[0]
        profile = np.pad(colours @ contrast, _STEP_REACH_PX, "edge")
        at = int(np.argmax(profile[2:] - profile[:-2])) + 1
        if (whole := profile[at + _STEP_REACH_PX] - profile[at - _STEP_REACH_PX]) > 0:
            share = np.clip((profile[at + 1] - profile[at - 1]) / whole, 0.1, 0.995)
            widths.append(1 / NormalDist().inv_cdf((1 + share) / 2))
    return max(widths)


def _middle(scan: np.ndarray) -> np.ndarray:
    top, left = (max(side - _FACE_PX, 0) // 2 for side in scan.shape[:2])
    middle = scan[top : top + _FACE_PX, left : left + _FACE_PX]
    return middle if middle.ndim == 2 else cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY)


def _face_softness(grey: np.ndarray) -> float:
    """The logarithm of the coarser detail against the finer."""
    values = grey.astype(np.float32)
    blurred = [cv2.GaussianBlur(values, (0, 0), scale) for scale in _FACE_SCALES_PX]
    fine, coarse = (cv2.norm(one, other, cv2.NORM_L1) / values.size + 1e-3 for one, other in pairwise(blurred))
    return float(np.log(coarse / fine))


def defocused(scan: np.ndarray, blur_px: float) -> np.ndarray:
    """As a lens would blur it: the sensor's noise comes after the lens, so it is put back."""
    grey = _middle(scan).astype(np.float32)
    finest = np.abs(np.diff(np.diff(grey, 2, axis=0), 2, axis=1))  # noise comes out of this 4.8 times as large
    noise = float(np.quantile(cv2.blur(finest, (16, 16)), 0.25)) / 4.8
    kernel = cv2.getGaussianKernel(25, blur_px)
    lost = noise * np.sqrt(1 - float((kernel**2).sum()) ** 2)
    tile = np.random.default_rng(0).normal(0, lost, (_NOISE_PX, _NOISE_PX)).round().astype(np.int8)
    height, width = scan.shape[:2]
    plane = np.tile(tile, (height // _NOISE_PX + 1, width // _NOISE_PX + 1))[:height, :width]
    grain = cv2.merge([plane] * (1 if scan.ndim == 2 else 3))
    return cv2.add(cv2.GaussianBlur(scan, (0, 0), blur_px), grain, dtype=cv2.CV_8U)


def softness_by_blur(scan: np.ndarray, part: Part) -> np.ndarray:
    """What `softness_of` would give at each of BLURS_PX."""
    if part.outline:
        return np.hypot(softness_of(scan, part), BLURS_PX)
    grey = _middle(scan)
    return np.array([_face_softness(defocused(grey, blur_px) if blur_px else grey) for blur_px in BLURS_PX])


def learn_focus(curves: Sequence[np.ndarray], most_blur_px: float) -> FocusSettings | None:
    """From each good part's `softness_by_blur`. None if the parts differ more than that blur would change them."""
    sharp, curve = np.array(curves)[:, 0], np.maximum.accumulate(np.median(curves, axis=0))
    softest = max(curve[0] + _USUAL_SPREADS * robust_spread(sharp), np.quantile(sharp, 0.95))
    healthy_px = float(np.interp(softest, curve, BLURS_PX))
    if healthy_px >= most_blur_px:
        return None
    alarm_px = max(min(_ALARM_SHARE * most_blur_px, _MOST_ALARM_PX), healthy_px)
    return FocusSettings(alarm_px=round(alarm_px, 2), limit_px=most_blur_px, softness=list(map(tidy, curve)))
