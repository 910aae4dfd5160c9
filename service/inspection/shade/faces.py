"""Sorting good tiles into groups that share a face and a shade class, and telling which tiles belong to none."""

from dataclasses import dataclass

import numpy as np

from service.inspection.limits import ONE_ODD_IN, outliers
from service.inspection.shade.summary import shifted, tones
from service.inspection.shade.variation import whitener

ENOUGH_EXAMPLES = 5
_MOST_FACES = 12
_APART = 4.2  # standard deviations between two faces; the halves of one are under 3 apart
_SHADE_DISCOUNT = 0.7
_SHADE_SPREAD = 0.7  # ΔE: batches that differ by a few of these in overall shade alone are variation, and not faces
_LEAST_ODD = 0.5  # ΔE
_KINDRED = 3.0  # ΔE in mean colour: a small group further than this from every larger one is not of this product
_STRAY_SHARE = 0.25
_SAME_PATTERN = 0.5  # of the shift between two groups: what differs besides must be more, to make them two faces


@dataclass(frozen=True, slots=True)
class Group:
    """Good tiles of one face and one shade class, by their places in the training set."""

    shade_class: int
    members: np.ndarray


def find_groups(summaries: np.ndarray, classes: np.ndarray, by_print: bool) -> list[Group]:
    """Tiles that are in no group are odd. Summaries that are `by_print` have little of the face left in them."""
    groups, colours = [], np.array([tones(each).mean(0) for each in summaries])
    for shade_class in np.unique(classes).tolist():
        own = np.flatnonzero(classes == shade_class)
        found = [Group(shade_class, own[cluster]) for cluster in _clusters(summaries[own])]
        groups += _without_strays(_without_off_shade(found, summaries, by_print), colours)
    return _without_far_tiles(groups, summaries)


def _clusters(summaries: np.ndarray) -> list[np.ndarray]:
    """Too many clusters at first, whose closest two are merged until all lie far apart for how they vary within.

    One or two tiles by themselves join the nearest cluster, to be found odd there.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import cdist

    if len(summaries) < 6:
        return [np.arange(len(summaries))]
    # Faces differ mostly in their pattern, and tiles of one face mostly in their overall shade.
    patterns = np.array([shifted(own, -_SHADE_DISCOUNT * tones(own).mean(0)) for own in summaries])
    labels = fcluster(linkage(patterns, "ward"), min(_MOST_FACES + 4, len(summaries) // 3), "maxclust")
    shades = np.array([shifted(np.zeros(summaries.shape[1]), shift) for shift in _SHADE_SPREAD * np.eye(3)])
    while True:
        groups = [summaries[labels == label] for label in np.flatnonzero(np.bincount(labels) >= 3)]
        if len(groups) < 2:
            return [np.arange(len(summaries))]
        residuals = np.concatenate([group - group.mean(0) for group in groups])
        whiten = whitener(residuals.T @ residuals / (len(residuals) - len(groups)), shades.T @ shades)
        centres = np.array([group.mean(0) for group in groups]) @ whiten.T
        labels = cdist(summaries @ whiten.T, centres).argmin(1)
        apart = cdist(centres, centres) + np.diag([np.inf] * len(centres))
        if apart.min() > _APART:
            return [np.flatnonzero(labels == label) for label in np.unique(labels)]
        one, other = divmod(apart.argmin(), len(centres))
        labels[labels == other] = one


def _without_off_shade(groups: list[Group], summaries: np.ndarray, by_print: bool) -> list[Group]:
    """A smaller group that is a larger one in another shade is no face, unless such tiles are over a third of all."""

    def off_shade(group: Group, larger: Group) -> bool:
        if len(group.members) >= len(larger.members):
            return False
        moved = tones(summaries[group.members].mean(0) - summaries[larger.members].mean(0))
        besides = np.sqrt(np.mean(np.sum((moved - moved.mean(0)) ** 2, axis=1)))
        shift = float(np.linalg.norm(moved.mean(0)))
        return shift > _LEAST_ODD if by_print else bool(besides < _SAME_PATTERN * shift)

    kept = [group for group in groups if not any(off_shade(group, other) for other in groups)]
    total, left = (sum(len(group.members) for group in some) for some in (groups, kept))
    return kept if ONE_ODD_IN * (total - left) <= total else groups


def _without_strays(groups: list[Group], colours: np.ndarray) -> list[Group]:
    """A few tiles of another colour are more likely a mistake than a face, and to learn them would pass their like."""
    total = sum(len(group.members) for group in groups)
    large = [colours[group.members].mean(0) for group in groups if len(group.members) >= ENOUGH_EXAMPLES]
    few = sum(len(group.members) for group in groups if len(group.members) < ENOUGH_EXAMPLES) <= _STRAY_SHARE * total

    def stray(group: Group) -> bool:
        if len(group.members) == 1:
            return len(groups) > 1
        away = [np.linalg.norm(colours[group.members].mean(0) - colour) for colour in large]
        return few and bool(min(away) > _KINDRED)

    return [group for group in groups if not stray(group)]


def _without_far_tiles(groups: list[Group], summaries: np.ndarray) -> list[Group]:
    """By plain distance from the median, which an odd tile cannot bend as it would a covariance."""
    members = np.concatenate([group.members for group in groups])
    away = [np.linalg.norm(summaries[g.members] - np.median(summaries[g.members], axis=0), axis=1) for g in groups]
    odd = members[outliers(np.concatenate(away), floor=_LEAST_ODD)]
    return without(groups, odd)


def without(groups: list[Group], odd: np.ndarray) -> list[Group]:
    trimmed = [Group(group.shade_class, np.setdiff1d(group.members, odd)) for group in groups]
    return [group for group in trimmed if len(group.members) >= 2]
