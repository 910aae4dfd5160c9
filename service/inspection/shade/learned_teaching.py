"""Teaching the learned shade method."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from config.errors import InputError
from service.inspection.check import FOLDS, Arrays, Lesson
from service.inspection.limits import odd_ones, prediction_limit, tidy
from service.inspection.part.colour_map import colour_map
from service.inspection.part.prints import learn_prints, mean_upright, signature
from service.inspection.shade import faces, uneven
from service.inspection.shade.features import Eigenspace, part_moments
from service.inspection.shade.findings import HUES, LIGHTNESS, Face, ShadeFindings, smallest_caught
from service.inspection.shade.learned import Settings
from service.inspection.shade.summary import shifted, summarise
from service.inspection.shade.variation import LEAST_LIMIT, Variation

_FOR_THE_EIGENSPACE = 12  # parts
_UNEVEN_SHARE = 0.1  # of the check's false rejects


def teach(lesson: Lesson) -> tuple[Settings, Arrays]:
    space, encoding = _eigenspace(lesson), lesson.header.encoding
    seen = [
        (summarise(p, lesson.window, space, encoding), colour_map(p, encoding)) for p in lesson.parts("Learning shade")
    ]
    summaries, maps = np.array([summary for summary, _ in seen]), [colours for _, colours in seen]
    signatures, cells = np.array(list(map(signature, maps))), np.array([colours.cells for colours in maps])
    prints, turns = learn_prints(signatures)
    classes = np.array(lesson.classes.of_part if lesson.classes else [0] * len(seen))
    groups = faces.find_groups(summaries, np.array([colours.mean for colours in maps]), prints, classes)
    members = np.concatenate([group.members for group in groups] or [np.arange(len(seen))])
    _, worst = uneven.learn_evenness(cells[members], prints[members], turns[members], prints.max() + 1)
    groups = faces.without(groups, members[odd_ones(np.log1p(worst), floor=np.log1p(uneven.LEAST_LIMIT))])
    groups, variation, kept = _fit(lesson, groups, summaries)
    limit = tidy(variation.limit(lesson.false_reject * (1 - _UNEVEN_SHARE)))

    # Prints are numbered again, without any whose tiles were all left out.
    used = sorted({group.print for group in groups} - {-1})
    renumber = {-1: -1} | {old: new for new, old in enumerate(used)}
    templates = np.zeros((len(used), *signatures[0].shape), np.float32)
    for new, old in enumerate(used):
        own = kept[prints[kept] == old]
        templates[new] = mean_upright(signatures[own], turns[own])
        templates[new] /= np.linalg.norm(templates[new])
    numbers = np.array([renumber[old] for old in prints[kept]])
    evenness, worst = uneven.learn_evenness(cells[kept], numbers, turns[kept], len(used))
    # The greatest of many values has a long upper tail, which its logarithm evens out.
    uneven_limit = np.expm1(prediction_limit(np.log1p(worst), lesson.false_reject * _UNEVEN_SHARE))

    references = faces.references(groups, summaries)
    for (one, a, here), (other, b, there) in combinations(references, 2):
        if one == other and a != b and np.linalg.norm(variation.whiten[-1] @ (here - there)) < limit:
            lesson.notes.append(f"shade classes {a} and {b} overlap, so tiles of one may be sorted into the other")
    _record_findings(lesson, groups, variation, kept, limit)
    lesson.without_fold["shade"] = [_fit_centres(_outside_fold(groups, fold), summaries) for fold in range(FOLDS)]
    names = lesson.classes.names if lesson.classes else None
    settings = Settings.model_validate(
        {
            "window": lesson.window,
            "limit": limit,
            "uneven_limit": tidy(max(uneven_limit, uneven.LEAST_LIMIT)),
            "classes": names,
        }
    )
    return settings, evenness | _fit_centres(groups, summaries) | {
        "mean": space.mean,
        "axes": space.axes,
        "variances": space.variances,
        "templates": templates,
        "prints": np.array([renumber[print_] for print_, _, _ in references]),
        "classes": np.array([shade_class for _, shade_class, _ in references]),
    }


def _fit_centres(groups: list[faces.Group], summaries: np.ndarray) -> Arrays:
    """Each reference's centre, and how distances from it are measured."""
    centres = np.array([centre for _, _, centre in faces.references(groups, summaries)])
    whiten = Variation.of([summaries[group.members] for group in groups]).whiten
    return {"centres": centres, "whiten": whiten[np.minimum(np.arange(len(centres)), len(groups))]}


def _outside_fold(groups: list[faces.Group], fold: int) -> list[faces.Group]:
    """A group that would be left with fewer than two tiles stays whole."""
    others = (group.members[group.members % FOLDS != fold] for group in groups)
    return [replace(group, members=own) if len(own) >= 2 else group for group, own in zip(groups, others, strict=True)]


def _eigenspace(lesson: Lesson) -> Eigenspace:
    """Of the middle half of some parts by their variance, so that an odd one does not turn it."""
    some = lesson.track(lesson.some(_FOR_THE_EIGENSPACE), "Finding the eigenspace")
    found = sorted((part_moments(lesson.part(i), lesson.window) for i in some), key=lambda m: m.covariance[0, 0])
    middle = found[len(found) // 4 : len(found) - len(found) // 4]
    return Eigenspace.of(np.median([m.mean for m in found], 0), np.mean([m.covariance for m in middle], 0))


def _fit(
    lesson: Lesson, groups: list[faces.Group], summaries: np.ndarray
) -> tuple[list[faces.Group], Variation, np.ndarray]:
    """The groups without their odd tiles, how they vary, and their members in that order."""
    for last_round in False, True:
        for number, name in lesson.classes.names.items() if lesson.classes else ():
            if all(group.shade_class != number for group in groups):
                raise InputError(f"shade class {number} ({name}) has too few parts that are alike; scan more")
        if not groups:
            raise InputError("shade cannot be taught: no two of these parts are alike")
        kept = np.concatenate([group.members for group in groups])
        variation = Variation.of([summaries[group.members] for group in groups])
        if not last_round:
            distances = variation.distances(variation.held_out)
            groups = faces.without(groups, kept[odd_ones(distances, floor=2 * LEAST_LIMIT)])
    lesson.leave_out(sorted(set(range(len(summaries))) - set(kept.tolist())), "shade or print")
    return groups, variation, kept


def _record_findings(
    lesson: Lesson, groups: list[faces.Group], variation: Variation, kept: np.ndarray, limit: float
) -> None:
    def scores(shift: np.ndarray) -> np.ndarray:
        return variation.distances(shifted(variation.held_out, shift)) / limit

    held_out = dict(zip(kept.tolist(), scores(np.zeros(3)).tolist(), strict=True))
    found = []
    for group in groups:
        golden, examples = min(group.members.tolist(), key=held_out.__getitem__), len(group.members)
        name = f"{group.shade_class} {lesson.classes.names[group.shade_class]}" if lesson.classes else ""
        found.append(Face(golden, examples, name))
        if examples < faces.ENOUGH_EXAMPLES and len(groups) > 1:
            lesson.notes.append(
                f"{lesson.names[golden]}: its face has only {examples} examples; give at least {faces.ENOUGH_EXAMPLES}"
            )
    lesson.findings["shade"] = ShadeFindings(found, held_out, *(smallest_caught(scores, d) for d in (LIGHTNESS, HUES)))
