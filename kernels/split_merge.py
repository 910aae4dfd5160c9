"""Split and merge of one 128 × 128 section (the slate paper's section 4.5, equations 3 to 5 and 1a).

The section is a quadtree, stored as a heap: node 0 is the whole, and node n has the children 4n + 1 to 4n + 4.
Nodes from FIRST_BLOCK on are the 16 × 16 blocks. A region is named for its lowest node.
"""

from typing import Any

import numpy as np

from kernels.jit import inlined
from kernels.lanes import SHORT_LANES, broadcast, load, maximum, store, total, weighted_sum
from kernels.lbp import BINS

SIDE = 8  # blocks along a section
FIRST_BLOCK = 21
NODES = FIRST_BLOCK + SIDE * SIDE
SLIVER_PIXELS = 64  # a region smaller than this, cut off by the part's edge, has no usable histogram


def _node_of_block() -> np.ndarray:
    nodes = np.zeros((1, 1), np.int64)
    while len(nodes) < SIDE:
        nodes = np.kron(nodes, np.full((2, 2), 4)) + np.tile([[1, 2], [3, 4]], nodes.shape)
    return nodes


NODE_OF_BLOCK = _node_of_block()


@inlined
def _mks(histograms: Any, bins: int, pixels: Any, a: int, b: int) -> float:
    """Equation 1a, the L1 distance of two normalised histograms. Cross-multiplied, it is exact in int32."""
    pitch = histograms.shape[1]
    summed = broadcast(0)
    for at in range(0, bins, SHORT_LANES):  # the positive and the negative differences are equal in sum
        one, other = load(histograms, a * pitch + at), load(histograms, b * pitch + at)
        first = weighted_sum(one, other, pixels[b], -pixels[a], 0)
        summed += maximum(first, 0) + maximum(weighted_sum(one, other, pixels[b], -pixels[a], 1), 0)
    return 2 * total(summed) / (pixels[a] * pixels[b])


@inlined
def _absorb(lbp: Any, tones: Any, pixels: Any, into: int, other: int) -> None:
    for at in range(0, BINS, SHORT_LANES):
        store(lbp, into * lbp.shape[1] + at, load(lbp, into * lbp.shape[1] + at) + load(lbp, other * lbp.shape[1] + at))
    for i in range(tones.shape[1]):
        tones[into, i] += tones[other, i]
    pixels[into] += pixels[other]


@inlined
def add_up(lbp: Any, tones: Any, pixels: Any) -> None:
    """Fill in the larger nodes from the blocks."""
    for node in range(FIRST_BLOCK - 1, -1, -1):
        lbp[node][:] = 0
        tones[node][:] = 0
        pixels[node] = 0
        for child in range(4 * node + 1, 4 * node + 5):
            _absorb(lbp, tones, pixels, node, child)


@inlined
def _splits(lbp: Any, pixels: Any, node: int, ratio: float) -> bool:
    """Equation 3. A flat block (0/0) stays whole; one with a single pair of children or none to compare is split."""
    smallest, largest, pairs = 2.0, 0.0, 0
    for a in range(4 * node + 1, 4 * node + 5):
        for b in range(a + 1, 4 * node + 5):
            if pixels[a] and pixels[b]:
                distance = _mks(lbp, BINS, pixels, a, b)
                smallest, largest, pairs = min(smallest, distance), max(largest, distance), pairs + 1
                if largest > ratio * smallest:  # no further pair can undo that
                    return True
    return pairs < 2


@inlined
def split(lbp: Any, pixels: Any, ratio: float, region: Any) -> None:
    """Set region[node] to the leaf that holds each node."""
    region[0] = 0
    for node in range(FIRST_BLOCK):
        opened = region[node] == node and _splits(lbp, pixels, node, ratio)
        for child in range(4 * node + 1, 4 * node + 5):
            region[child] = child if opened else region[node]


@inlined
def _importance(lbp: Any, tones: Any, pixels: Any, a: int, b: int) -> float:
    """Equations 4 and 5."""
    if min(pixels[a], pixels[b]) < SLIVER_PIXELS:
        return 0.0
    peak_a = peak_b = 0
    for i in range(tones.shape[1]):
        peak_a, peak_b = max(peak_a, tones[a, i]), max(peak_b, tones[b, i])
    uniform_a, uniform_b = peak_a / pixels[a], peak_b / pixels[b]
    tonal = (uniform_a + uniform_b) / 2 if abs(uniform_a - uniform_b) < 0.1 else 0.5
    return (1 - tonal) * _mks(lbp, BINS, pixels, a, b) + tonal * _mks(tones, tones.shape[1], pixels, a, b)


@inlined
def merge(lbp: Any, tones: Any, pixels: Any, limit: float, region: Any) -> None:
    """Join the adjacent pair of least importance, the lowest names first, until none is within the limit."""
    pairs, importance = np.empty((2 * SIDE * SIDE, 2), np.int64), np.empty(2 * SIDE * SIDE)
    count = 0
    for y in range(SIDE):
        for x in range(SIDE):
            for down in range(2):
                if max(y + down, x + 1 - down) < SIDE:
                    a, b = region[NODE_OF_BLOCK[y, x]], region[NODE_OF_BLOCK[y + down, x + 1 - down]]
                    if pixels[a] and pixels[b]:
                        pairs[count, 0], pairs[count, 1], importance[count] = a, b, -1.0
                        count += 1

    seen = np.zeros((NODES, NODES), np.int8)  # the round in which a pair was last weighed
    kept = gone = -1
    for turn in range(1, NODES):
        live, best = 0, -1
        for i in range(count):
            a, b = pairs[i, 0], pairs[i, 1]
            a, b = kept if a == gone else a, kept if b == gone else b
            a, b, weight = min(a, b), max(a, b), importance[i]
            if weight < 0 or a == kept or b == kept:
                if a == b or seen[a, b] == turn:
                    continue
                seen[a, b] = turn
                weight = _importance(lbp, tones, pixels, a, b)
            pairs[live, 0], pairs[live, 1], importance[live] = a, b, weight
            if best < 0 or (weight, a, b) < (importance[best], pairs[best, 0], pairs[best, 1]):
                best = live
            live += 1
        count = live
        if best < 0 or importance[best] > limit:
            return
        kept, gone = pairs[best, 0], pairs[best, 1]
        _absorb(lbp, tones, pixels, kept, gone)
        for node in range(FIRST_BLOCK, NODES):
            region[node] = kept if region[node] == gone else region[node]
