"""Teaching the shade paper's method: the vote for the golden sample."""

import numpy as np

from config.errors import InputError
from kernels.cielab import lab_from_rgb, rgb_from_lab
from kernels.eigenspace import ncc
from kernels.lcv import FEATURES
from service.inspection.check import Arrays, TrainingSet
from service.inspection.part.colour_map import colour_map
from service.inspection.shade.features import part_moments, polar
from service.inspection.shade.findings import HUES, LADDER, LIGHTNESS, Face, ShadeFindings, smallest_caught
from service.inspection.shade.paper import Settings, grid, histograms, threshold

_GAMMA = {"range": 1.2, "sigma": 3.0}
_CANDIDATES = 20  # for the golden sample; every part votes, so the cost grows with their number and not its square
_SHIFTED_PARTS = 5
_SHIFTS = LADDER[5::8]


def teach(training_set: TrainingSet) -> tuple[Settings, Arrays]:
    window, candidates, references = training_set.window, training_set.some(_CANDIDATES), []
    for part in map(training_set.part, training_set.track(candidates, "Finding eigenspaces")):
        reference = grid(part_moments(part, window))
        references.append(reference | {"histogram": histograms(part, window, [reference])[0]})
    try:
        votes = np.array([
            [ncc(r["histogram"], own) for r, own in zip(references, histograms(part, window, references), strict=True)]
            for part in training_set.parts("Voting for the golden sample")
        ])  # fmt: skip
    except ValueError as error:
        raise InputError(f"shade cannot be taught from these parts: {error}") from None
    winner = int(votes.sum(0).argmax())
    golden, rule = candidates[winner], training_set.threshold_rule
    settings = Settings.model_validate(
        {"window": window, "golden_sample": training_set.names[golden], "threshold_rule": rule, "gamma": _GAMMA[rule]}
    )
    colour = colour_map(training_set.part(golden)).mean
    arrays = references[winner] | {"good_ncc": np.delete(votes[:, winner], golden), "colour": colour}
    room = 1 - threshold(arrays["good_ncc"], rule, settings.gamma)
    scores = {i: float(1 - vote) / room for i, vote in enumerate(votes[:, winner]) if i != golden}
    shifts = _smallest_shifts(training_set, list(scores)[:_SHIFTED_PARTS], arrays, room)
    training_set.findings["shade"] = ShadeFindings([Face(golden, len(votes))], scores, *shifts)
    return settings, arrays


def _smallest_shifts(training_set: TrainingSet, parts: list[int], arrays: Arrays, room: float) -> list[float | None]:
    """A shift of every pixel moves the features together, which is the same as moving the grid the other way."""
    encoding, scores = training_set.header.encoding, []
    before = rgb_from_lab(arrays["colour"], encoding)
    directions = np.vstack([LIGHTNESS, HUES[::2]])
    grids = []
    for shift in (size * direction for direction in directions for size in _SHIFTS):
        moved = polar(rgb_from_lab(lab_from_rgb(before, encoding) + shift, encoding)) - polar(before)
        to_bins = arrays["to_bins"].copy()
        to_bins[:, FEATURES] += to_bins[:, :6] @ np.tile(moved, 2)
        grids.append(arrays | {"to_bins": to_bins})
    for part in map(training_set.part, training_set.track(parts, "Shifting good parts")):
        scores.append(
            [(1 - ncc(arrays["histogram"], own)) / room for own in histograms(part, training_set.window, grids)]
        )
    table = np.reshape(scores, (len(parts), len(directions), len(_SHIFTS)))

    def between_steps(shift: np.ndarray) -> np.ndarray:
        rows = table[:, (directions @ shift).argmax()]
        return np.array([np.interp(np.linalg.norm(shift), _SHIFTS, row) for row in rows])

    return [smallest_caught(between_steps, some) for some in (directions[:2], directions[2:])]
