"""A small network that weighs a cell's features, taught to tell planted faults from the hardest good cells."""

from typing import NamedTuple

import numpy as np

HIDDEN = 10
_ROUNDS, _STEPS = 16, 60  # the hardest cells are chosen afresh in each round
_HARDEST = 1000
_RATE = 0.03
_DECAY = 2e-3
_JITTER = 0.6  # standard deviations added to every feature, so that no single good cell is learned by heart


class Network(NamedTuple):
    """One hidden layer of rectified units, with an output for each family of fault."""

    weights: np.ndarray  # (hidden, features)
    biases: np.ndarray  # (hidden,)
    votes: np.ndarray  # (outputs, hidden)
    offsets: np.ndarray  # (outputs,)

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """(outputs, cells) of log odds, from (features, cells)."""
        hidden = self.weights @ table
        hidden += self.biases[:, None]
        return self.votes @ np.maximum(hidden, 0, out=hidden) + self.offsets[:, None]

    @classmethod
    def side_by_side(cls, networks: list[Network]) -> Network:
        from scipy.linalg import block_diag

        weights, biases, votes, offsets = zip(*networks, strict=True)
        return cls(np.vstack(weights), np.hstack(biases), block_diag(*votes), np.hstack(offsets))

    @classmethod
    def mean(cls, networks: list[Network]) -> Network:
        weights, biases, votes, offsets = zip(*networks, strict=True)
        return cls(np.vstack(weights), np.hstack(biases), np.hstack(votes) / len(networks), np.mean(offsets, axis=0))


def fit(rng: np.random.Generator, good: np.ndarray, parts: int, faults: list[np.ndarray], context: int) -> Network:
    """good: (features, cells) from so many parts. faults: (features, cells) of each, of which the best one counts.

    The loss weighs all the cells of a good part as much as one fault, as a verdict does. All but the last `context`
    features can only raise the odds, so a fault that is stronger than any planted one never scores lower.
    """
    centre, scale = good.mean(1, keepdims=True), good.std(1, keepdims=True) + 0.05
    good, bad = (good - centre) / scale, (np.hstack(faults) - centre) / scale
    owner = np.repeat(np.arange(len(faults)), [fault.shape[1] for fault in faults])
    last = np.cumsum([fault.shape[1] for fault in faults]) - 1
    count, evidence = len(good), len(good) - context
    values = np.zeros(HIDDEN * (count + 2) + 1, np.float32)
    slope, mean, square = np.zeros((3, len(values)), np.float32)
    (weights, biases, votes), (d_weights, d_biases, d_votes) = (_parts(flat, count) for flat in (values, slope))
    weights[:], votes[:], values[-1] = rng.random(weights.shape) ** 12 / 2, 0.1, -6
    biases[:] = -2
    noise = rng.standard_normal((count, 4 * (_HARDEST + len(faults))), np.float32) * np.float32(_JITTER)

    for turn in range(_ROUNDS):
        network = Network(weights, biases, votes[None], values[-1:])
        good_odds, bad_odds = (network(cells)[0] if turn else (cells**2).sum(0) for cells in (good, bad))
        hardest = np.argpartition(-good_odds, min(_HARDEST, len(good_odds) - 1))[:_HARDEST]
        others = rng.integers(len(good_odds), size=_HARDEST // 3)
        batch = np.hstack([good[:, hardest], good[:, others], bad[:, np.lexsort((bad_odds, owner))[last]]])
        batch = np.ascontiguousarray(batch)  # as the noise is, or adding them takes most of the time
        is_fault = np.arange(batch.shape[1]) >= batch.shape[1] - len(faults)
        weight = np.where(is_fault, 1 / len(faults), 1 / parts).astype(np.float32)
        for step in range(turn * _STEPS + 1, (turn + 1) * _STEPS + 1):
            start = rng.integers(noise.shape[1] - batch.shape[1])
            cells = batch + noise[:, start : start + batch.shape[1]]
            hidden = np.maximum(weights @ cells + biases[:, None], 0)
            error = ((np.tanh((votes @ hidden + values[-1]) / 2) + 1) / 2 - is_fault) * weight
            back = np.outer(votes, error) * (hidden > 0)
            d_weights[:], d_biases[:] = back @ cells.T + _DECAY * weights, back.sum(1)
            d_votes[:], slope[-1] = hidden @ error + _DECAY * votes, error.sum()
            mean += 0.1 * (slope - mean)  # Adam, with a rate that falls to nothing
            square += 0.01 * (slope**2 - square)
            rate = _RATE * (1 - step / (_ROUNDS * _STEPS + 1)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            values -= rate * mean / (np.sqrt(square) + 1e-8)
            np.maximum(weights[:, :evidence], 0, out=weights[:, :evidence])
            np.maximum(votes, 0, out=votes)
    plain = weights / scale.T
    return Network(plain, biases - plain @ centre[:, 0], votes[None].copy(), values[-1:].copy())


def _parts(flat: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights, biases, votes = np.split(flat[:-1], [HIDDEN * count, HIDDEN * (count + 1)])
    return weights.reshape(HIDDEN, count), biases, votes
