"""The slate paper's self-seeded K-means on grey levels (section 4.4)."""

from typing import Any

import numpy as np

from kernels.jit import inlined

MAX_CLUSTERS = 20
SEED_PIXELS = 4  # the paper's "very few elements": a peak below this seeds nothing
_MAX_ROUNDS = 30


@inlined
def cluster_greys(histogram: Any, starts: Any) -> int:
    """Cluster a histogram of 256 greys, and return the number of clusters.

    In one dimension a cluster is an interval: cluster i is the greys from starts[i] up to starts[i + 1].
    A grey midway between two centres goes to the darker.
    """
    centres = np.empty(MAX_CLUSTERS)
    clusters = 0
    for region in range(MAX_CLUSTERS):
        peak = 256 * region // MAX_CLUSTERS
        for grey in range(peak, 256 * (region + 1) // MAX_CLUSTERS):
            if histogram[grey] > histogram[peak]:
                peak = grey
        if histogram[peak] >= SEED_PIXELS:
            centres[clusters] = peak
            clusters += 1
    clusters = max(clusters, 1)
    for i in range(clusters):
        starts[i] = 0
    starts[clusters] = 256
    for _ in range(_MAX_ROUNDS):
        moved = False
        for i in range(1, clusters):
            start = int((centres[i - 1] + centres[i]) / 2) + 1
            moved |= start != starts[i]
            starts[i] = start
        if not moved:
            break
        for i in range(clusters):
            pixels = summed = 0
            for grey in range(starts[i], starts[i + 1]):
                pixels += histogram[grey]
                summed += histogram[grey] * grey
            if pixels:
                centres[i] = summed / pixels
    return clusters
