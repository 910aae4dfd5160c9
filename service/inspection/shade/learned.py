"""Shade learned from all the good parts: how far a part's eigenchannels lie from the way that theirs vary."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from config.files import Table
from kernels.eigenspace import Moments
from service.inspection.check import Arrays, Lesson
from service.inspection.limits import odd_ones, prediction_limit, tidy
from service.inspection.part.part import Part
from service.inspection.shade.features import Eigenspace, part_moments
from service.verdict import CheckResult

_SHRINK = 0.2  # of the correlations towards none, since there are about as many measures as parts
_LEAST_SPREAD = 0.05  # grey levels: no camera is steadier


class Settings(Table):
    window: Literal[3, 5, 7, 9] = Field(description="of the LCV; teach again to change it")
    limit: PositiveFloat = Field(description="the greatest distance from the good parts that passes")


def _summary(found: Moments, axes: np.ndarray) -> np.ndarray:
    """Mean and spread of all nine eigenchannels: a shift along one that the paper drops still shows."""
    variances = np.einsum("ij,jk,ik->i", axes, found.covariance, axes)
    return np.concatenate([axes @ found.mean, np.sqrt(np.maximum(variances, 0))])


def _fit(summaries: np.ndarray) -> Arrays:
    covariance = np.cov(summaries.T)
    covariance = (1 - _SHRINK) * covariance + np.diag(_SHRINK * np.diag(covariance) + _LEAST_SPREAD**2)
    return {"centre": summaries.mean(0), "whiten": np.linalg.inv(np.linalg.cholesky(covariance))}


def _distance(summary: np.ndarray, model: Arrays) -> float:
    return float(np.linalg.norm(model["whiten"] @ (summary - model["centre"])))


def _held_out(summaries: np.ndarray) -> np.ndarray:
    """The log of each part's distance from a model fitted without it."""
    distances = [_distance(own, _fit(np.delete(summaries, i, axis=0))) for i, own in enumerate(summaries)]
    return np.log(np.maximum(distances, 1))


def teach(lesson: Lesson) -> tuple[Settings, Arrays]:
    found = [part_moments(part, lesson.window) for part in lesson.parts("Learning the shade")]
    space = Eigenspace.of(np.median([m.mean for m in found], 0), np.mean([m.covariance for m in found], 0))
    summaries = np.array([_summary(each, space.axes) for each in found])
    odd = odd_ones(_held_out(summaries), floor=np.log(6))
    lesson.leave_out(odd, "shade")
    summaries = np.delete(summaries, odd, axis=0)
    limit = max(np.exp(prediction_limit(_held_out(summaries), lesson.false_reject)), 4)
    return Settings.model_validate({"window": lesson.window, "limit": tidy(limit)}), _fit(summaries) | {
        "axes": space.axes
    }


def score(part: Part, settings: Settings, arrays: Arrays) -> CheckResult:
    distance = _distance(_summary(part_moments(part, settings.window), arrays["axes"]), arrays)
    return CheckResult(distance / settings.limit)
