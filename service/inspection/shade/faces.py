"""Sorting good tiles into groups that share a face and a shade class, and telling which tiles belong to none."""

from dataclasses import dataclass

import numpy as np

from service.inspection.limits import odd_ones

ENOUGH_EXAMPLES = 5
_MOST_FACES = 12
_APART = 4  # times a group's own radius, between two groups
_LEAST_APART = 0.5  # ΔE
_KINDRED = 2.0  # ΔE in mean colour: a small group further than this from every larger one is not of this product
_STRAY_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Group:
    print: int  # -1 if its tiles do not repeat a print
    shade_class: int
    members: np.ndarray


def find_groups(summaries: np.ndarray, colours: np.ndarray, prints: np.ndarray, classes: np.ndarray) -> list[Group]:
    """Tiles that are in no group are odd. `colours` is each tile's mean CIELAB."""
    groups = []
    for shade_class in np.unique(classes).tolist():
        found = []
        for print_ in np.unique(prints[classes == shade_class]).tolist():
            own = np.flatnonzero((classes == shade_class) & (prints == print_))
            found += [Group(print_, shade_class, own[cluster]) for cluster in _clusters(summaries[own])]
        groups += _without_strays(found, colours)
    return _without_far_tiles(groups, summaries)


def _clusters(summaries: np.ndarray) -> list[np.ndarray]:
    """The finest division whose groups lie far apart. A tile by itself joins the nearest, to be found odd there."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import cdist, pdist

    tree = linkage(summaries, "ward") if len(summaries) >= 6 else None
    for count in range(min(_MOST_FACES + 4, len(summaries) // 3), 1, -1):
        labels = fcluster(tree, count, "maxclust")
        groups = [summaries[labels == label] for label in np.flatnonzero(np.bincount(labels) >= 3)]
        if len(groups) < 2 or sum(map(len, groups)) < (1 - _STRAY_SHARE) * len(summaries):
            continue
        centres = np.array([group.mean(0) for group in groups])
        radius = np.sqrt(sum(len(g) * g.var(0).sum() for g in groups) / (sum(map(len, groups)) - len(groups)))
        if pdist(centres).min() > max(_APART * radius, _LEAST_APART):
            nearest = cdist(summaries, centres).argmin(1)
            return [np.flatnonzero(nearest == i) for i in range(len(centres))]
    return [np.arange(len(summaries))]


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
    odd = members[odd_ones(np.concatenate(away), floor=_LEAST_APART)]
    return without(groups, odd)


def without(groups: list[Group], odd: np.ndarray) -> list[Group]:
    trimmed = [Group(group.print, group.shade_class, np.setdiff1d(group.members, odd)) for group in groups]
    return [group for group in trimmed if len(group.members) >= 2]


def references(groups: list[Group], summaries: np.ndarray) -> list[tuple[int, int, np.ndarray]]:
    """Print, class and centre of each group, and of each print in a class in which only other prints were shown."""
    found = [(group.print, group.shade_class, summaries[group.members].mean(0)) for group in groups]
    known = {(print_, shade_class): centre for print_, shade_class, centre in found}
    prints, classes = sorted({key[0] for key in known}), sorted({key[1] for key in known})
    for print_, wanted in ((p, c) for p in prints for c in classes if (p, c) not in known):
        guesses = [
            known[print_, shown] + known[other, wanted] - known[other, shown]
            for shown in classes
            for other in prints
            if {(print_, shown), (other, wanted), (other, shown)} <= known.keys()
        ]
        if guesses:
            found.append((print_, wanted, np.mean(guesses, axis=0)))
    return found
