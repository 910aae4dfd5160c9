"""Teaching the learned shade method."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from config.errors import InputError
from service.inspection.check import FOLDS, Arrays, TrainingSet, prefixed
from service.inspection.limits import outliers, prediction_limit, tidy
from service.inspection.shade import faces, uneven
from service.inspection.shade.against_print import MOST_UNKNOWN
from service.inspection.shade.features import Eigenspace, part_moments
from service.inspection.shade.findings import HUES, LIGHTNESS, Face, ShadeFindings, smallest_caught
from service.inspection.shade.learned import Settings, see
from service.inspection.shade.summary import shifted
from service.inspection.shade.variation import Variation

_FOR_THE_EIGENSPACE = 12  # parts
_UNKNOWN_SHARE = 3.0  # of the check's false rejects, since few tiles are judged so
_LEAST_ODD = 5.0  # the distance from the others below which no tile is left out
_UNEVEN_SHARE = 0.1  # of the check's false rejects


def teach(training_set: TrainingSet) -> tuple[Settings, Arrays]:
    """Where a good tile may lie outside the design, a second model is taught for such tiles, at the same limits."""
    if not (printed := training_set.part(0).printed):
        return _teach(training_set, by_print=False)
    settings, arrays = _teach(training_set, by_print=True)
    if printed.most_unknown > MOST_UNKNOWN:
        own, general = _teach(training_set.aside(_UNKNOWN_SHARE), by_print=False)
        general["whiten"] *= settings.limit / own.limit
        general["even_whiten"] *= settings.uneven_limit / own.uneven_limit
        arrays |= prefixed("unknown", general)
    return settings, arrays


def _teach(training_set: TrainingSet, by_print: bool) -> tuple[Settings, Arrays]:
    space, seen, sheets = _eigenspace(training_set, by_print), {}, {}
    for place, part in enumerate(training_set.parts("Learning shade")):
        if not (by_print and part.printed and part.printed.unknown > MOST_UNKNOWN):
            seen[place] = see(part, by_print, training_set.window, space)
            sheets[place] = part.printed.sheet if part.printed else -1
    usable, everyone = np.array(list(seen)), range(len(training_set.names))
    summaries = np.array([seen.get(place, seen[usable[0]]).summary for place in everyone])
    classes = np.array(training_set.classes.of_part if training_set.classes else [0] * len(everyone))
    found = faces.find_groups(summaries[usable], classes[usable], by_print)
    groups = [replace(group, members=usable[group.members]) for group in found]
    members = np.concatenate([group.members for group in groups] or [usable])
    _, worst = uneven.learn_evenness(np.array([seen[place].cells for place in members]))
    groups = faces.without(groups, members[outliers(np.log1p(worst), floor=np.log1p(uneven.LEAST_LIMIT))])
    groups, variation, kept = _fit(training_set, groups, summaries)
    training_set.leave_out(sorted(seen.keys() - set(kept.tolist())), "shade or print")
    limit = tidy(variation.limit(training_set.false_reject * (1 - _UNEVEN_SHARE)))

    arrays, worst = uneven.learn_evenness(np.array([seen[place].cells for place in kept]))
    # The greatest of many values has a long upper tail, which its logarithm evens out.
    uneven_limit = np.expm1(prediction_limit(np.log1p(worst), training_set.false_reject * _UNEVEN_SHARE))

    for one, other in combinations(groups, 2):
        a, b, apart = (
            one.shade_class,
            other.shade_class,
            summaries[one.members].mean(0) - summaries[other.members].mean(0),
        )
        if a != b and np.linalg.norm(variation.whiten[-1] @ apart) < limit:
            training_set.notes.append(
                f"shade classes {a} and {b} overlap, so tiles of one may be sorted into the other"
            )
    _record_findings(training_set, _by_sheet(groups, sheets) if by_print else groups, variation, kept, limit, by_print)
    training_set.without_fold["shade"] = [_fit_centres(_outside_fold(groups, fold), summaries) for fold in range(FOLDS)]
    settings = Settings.model_validate(
        {
            "window": training_set.window,
            "limit": limit,
            "uneven_limit": tidy(max(uneven_limit, uneven.LEAST_LIMIT)),
            "classes": training_set.classes.names if training_set.classes else None,
        }
    )
    if by_print and (printed := training_set.findings.get("print")) and not printed.files:
        arrays["sureness"] = _sureness(list(sheets.values()), printed.faces)
    return settings, arrays | _fit_centres(groups, summaries) | {
        "mean": space.mean,
        "axes": space.axes,
        "variances": space.variances,
        "by_print": np.array(by_print),
        "sheets": np.full(len(groups), -1),
        "classes": np.array([group.shade_class for group in groups]),
    }


def _sureness(sheets: list[int], count: int) -> np.ndarray:
    """For each sheet, a factor on its scores. One that was built from few tiles has their shade, and not the product's.

    `sheets` has each tile's. The limit suits a sheet with the usual number.
    """
    examples = np.bincount([sheet for sheet in sheets if sheet >= 0], minlength=count).clip(1)
    usual = np.average(examples, weights=examples)
    return np.sqrt((1 + 1 / max(usual - 1, 1)) / (1 + 1 / examples)).clip(max=1)


def _by_sheet(groups: list[faces.Group], sheets: dict[int, int]) -> list[faces.Group]:
    """The same tiles, as the faces that people know."""
    members: dict[tuple[int, int], list[int]] = {}
    for group in groups:
        for place in group.members.tolist():
            members.setdefault((group.shade_class, sheets[place]), []).append(place)
    return [faces.Group(shade_class, np.array(own)) for (shade_class, _), own in sorted(members.items())]


def _fit_centres(groups: list[faces.Group], summaries: np.ndarray) -> Arrays:
    """Each reference's centre, and how distances from it are measured."""
    own = [summaries[group.members] for group in groups]
    return {"centres": np.array([each.mean(0) for each in own]), "whiten": Variation.of(own).whiten[:-1]}


def _outside_fold(groups: list[faces.Group], fold: int) -> list[faces.Group]:
    """A group that would be left with fewer than two tiles stays whole."""
    others = (group.members[group.members % FOLDS != fold] for group in groups)
    return [replace(group, members=own) if len(own) >= 2 else group for group, own in zip(groups, others, strict=True)]


def _eigenspace(training_set: TrainingSet, by_print: bool) -> Eigenspace:
    """Of the middle half of some parts by their variance, so that an odd one does not turn it."""
    some = training_set.track(training_set.some(_FOR_THE_EIGENSPACE), "Finding the eigenspace")
    parts = (training_set.part(i).levelled if by_print else training_set.part(i) for i in some)
    found = sorted((part_moments(part, training_set.window) for part in parts), key=lambda m: m.covariance[0, 0])
    middle = found[len(found) // 4 : len(found) - len(found) // 4]
    return Eigenspace.of(np.median([m.mean for m in found], 0), np.mean([m.covariance for m in middle], 0))


def _fit(
    training_set: TrainingSet, groups: list[faces.Group], summaries: np.ndarray
) -> tuple[list[faces.Group], Variation, np.ndarray]:
    """The groups without their odd tiles, how they vary, and their members in that order."""
    for last_round in False, True:
        for number, name in training_set.classes.names.items() if training_set.classes else ():
            if all(group.shade_class != number for group in groups):
                raise InputError(f"shade class {number} ({name}) has too few parts that are alike; scan more")
        if not groups:
            raise InputError("shade cannot be taught: no two of these parts are alike")
        kept = np.concatenate([group.members for group in groups])
        variation = Variation.of([summaries[group.members] for group in groups])
        if not last_round:
            distances = variation.distances(variation.held_out)
            groups = faces.without(groups, kept[outliers(distances, floor=_LEAST_ODD)])
    return groups, variation, kept


def _record_findings(
    training_set: TrainingSet,
    groups: list[faces.Group],
    variation: Variation,
    kept: np.ndarray,
    limit: float,
    by_print: bool,
) -> None:
    def scores(shift: np.ndarray) -> np.ndarray:
        return variation.distances(shifted(variation.held_out, shift)) / limit

    held_out = dict(zip(kept.tolist(), scores(np.zeros(3)).tolist(), strict=True))
    found = []
    for group in groups:
        golden, examples = min(group.members.tolist(), key=held_out.__getitem__), len(group.members)
        name = f"{group.shade_class} {training_set.classes.names[group.shade_class]}" if training_set.classes else ""
        found.append(Face(golden, examples, name))
        if examples < faces.ENOUGH_EXAMPLES and len(groups) > 1 and not by_print:
            training_set.notes.append(
                f"{training_set.names[golden]}: its face has only {examples} examples; "
                f"give at least {faces.ENOUGH_EXAMPLES}"
            )
    training_set.findings["shade"] = ShadeFindings(
        found, held_out, *(smallest_caught(scores, d) for d in (LIGHTNESS, HUES))
    )
