"""The methods that ours is compared with. Each is taught from good parts, and returns a part's score."""

import cv2
import numpy as np

from kernels.eigenspace import ncc
from service.inspection.limits import prediction_limit
from service.inspection.shade import paper
from service.inspection.shade.features import part_moments

_BINS = 64  # along each axis, of 4 grey levels


def _by_golden_sample(parts, histogram):
    """The paper's vote and its range rule."""
    good = list(map(histogram, parts))
    occupied = np.any(good, axis=0)
    votes = np.array([[ncc(a[occupied], b[occupied]) for b in good] for a in good])
    golden = votes.sum(0).argmax()
    limit = paper.threshold(np.delete(votes[golden], golden), "range", 1.2)
    return lambda part: (1 - ncc(good[golden], histogram(part))) / (1 - limit)


def rgb_histogram(parts):
    def histogram(part):
        counts = cv2.calcHist([part.pixels], [0, 1, 2], part.mask(6), [_BINS] * 3, [0, 256] * 3)
        return counts.ravel().astype(np.int32)

    return _by_golden_sample(parts, histogram)


def smoothing_only(parts):
    """A histogram of the LCV's length and two angles."""
    mean = part_moments(parts[0], 3).mean
    axes = np.eye(9)[3:6] * np.array([[0.25], [mean[0]], [mean[0]]])
    grid = {"to_bins": np.column_stack([axes, _BINS / 2 - axes @ mean]), "shape": np.full(3, _BINS)}
    return _by_golden_sample(parts, lambda part: paper.histograms(part, 3, [grid])[0])


def cielab_mean_and_spread(parts):
    """Six figures, by shrunk Mahalanobis distance, with a leave-one-out limit for 1% false rejects."""

    def figures(part):
        lab = cv2.cvtColor(part.pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        return np.concatenate(cv2.meanStdDev(lab, mask=part.mask(6))).ravel()

    def distance(own, others):
        covariance, away = np.cov(others.T), own - others.mean(0)
        return np.sqrt(away @ np.linalg.solve(0.8 * covariance + 0.2 * np.diag(np.diag(covariance)), away))

    good = np.array(list(map(figures, parts)))
    held_out = [distance(own, np.delete(good, i, axis=0)) for i, own in enumerate(good)]
    limit = np.exp(prediction_limit(np.log(held_out), 0.01))
    return lambda part: distance(figures(part), good) / limit


BASELINES = {
    "RGB histogram": rgb_histogram,
    "smoothing only": smoothing_only,
    "CIELAB mean and spread": cielab_mean_and_spread,
}
