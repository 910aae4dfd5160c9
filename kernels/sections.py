"""The slate paper's segmentation of a whole part, section by section, reported as maps of 16 × 16 blocks."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes
from kernels.kmeans import MAX_CLUSTERS, cluster_greys
from kernels.lanes import SHORT_LANES, broadcast, load, store, total, where
from kernels.lbp import BINS, BLOCK, CONTRAST_BINS, count_block
from kernels.memory import aligned
from kernels.split_merge import NODE_OF_BLOCK, NODES, SIDE, add_up, merge, split

SECTION = SIDE * BLOCK
_TONES = SHORT_LANES  # MAX_CLUSTERS, rounded up to whole Lanes
_PIXELS, _GREY, _EDGES, _REGION = range(4)


class Segmentation(NamedTuple):
    """The regions into which a part's sections were split and merged.

    Each map is int32, with one value a block, and covers whole sections.
    """

    pixels: np.ndarray  # how many of the block's pixels count
    grey: np.ndarray  # their sum
    edges: np.ndarray  # how many of them are Sobel edges
    region: np.ndarray  # section number * NODES + the region's name within the section
    spectrum: np.ndarray  # int64 (BINS,): the LBP/C histogram of the whole part


@inlined
def _count_greys(grey: Any, mask: Any, at: int, cells: Any, histograms: Any) -> tuple[int, int]:
    """Add a block to the section's grey histogram; return its pixels and their sum."""
    pixels, summed = broadcast(0), broadcast(0)
    for row in range(BLOCK):
        counts, value = load(mask, at + row * grey.shape[1]) != 0, load(grey, at + row * grey.shape[1])
        pixels, summed = where(counts, pixels + 1, pixels), where(counts, summed + value, summed)
        store(cells, row * BLOCK, where(counts, value, 256))
    for i in range(0, BLOCK * BLOCK, 4):
        for copy in range(4):  # neighbours share a grey, and increments of one counter would wait for each other
            histograms[copy, cells[i + copy]] += 1
    return total(pixels), total(summed)


@inlined
def _count_tones(grey: Any, mask: Any, at: int, starts: Any, clusters: int, pixels: int, out: Any) -> None:
    """A block's histogram of cluster labels, by counting the pixels at or above each cluster's start."""
    out[:] = 0
    for i in range(1, clusters):
        above = broadcast(0)
        for row in range(at, at + BLOCK * grey.shape[1], grey.shape[1]):
            above += where(where(load(mask, row) != 0, load(grey, row), -1) >= starts[i], 1, 0)
        out[i - 1] = pixels - total(above)
        pixels = total(above)
    out[clusters - 1] = pixels


@kernel(
    reads("uint8", 2), reads("uint8", 2), reads("float32", 1), types.intp, types.float64, types.float64,
    writes("int16", 2), writes("int32", 3), writes("int64", 1),
)  # fmt: skip
def _segment(
    grey: Any,
    mask: Any,
    contrast_edges: Any,
    edge_squared: int,
    ratio: float,
    limit: float,
    lbp: Any,
    maps: Any,
    spectrum: Any,
) -> None:
    """grey and mask have a border of one pixel round whole sections."""
    tones = np.empty((NODES, _TONES), np.int16)
    pixels, region = np.empty(NODES, np.int64), np.empty(NODES, np.int64)
    cells, greys = np.empty(BLOCK * BLOCK, np.uint16), np.empty((4, 257), np.int32)
    starts = np.empty(MAX_CLUSTERS + 1, np.int64)
    across = maps.shape[2] // SIDE
    for section in range(maps.shape[1] // SIDE * across):
        top, left = section // across * SIDE, section % across * SIDE
        greys[:] = 0
        for y in range(top, top + SIDE):
            for x in range(left, left + SIDE):
                node, at = NODE_OF_BLOCK[y - top, x - left], (y * BLOCK + 1) * grey.shape[1] + x * BLOCK + 1
                pixels[node], maps[_GREY, y, x] = _count_greys(grey, mask, at, cells, greys)
                maps[_PIXELS, y, x] = pixels[node]
                maps[_EDGES, y, x] = count_block(grey, mask, at, contrast_edges, edge_squared, cells, lbp[node])
        for level in range(256):
            greys[0, level] += greys[1, level] + greys[2, level] + greys[3, level]
        clusters = cluster_greys(greys[0], starts)
        for y in range(top, top + SIDE):
            for x in range(left, left + SIDE):
                node, at = NODE_OF_BLOCK[y - top, x - left], (y * BLOCK + 1) * grey.shape[1] + x * BLOCK + 1
                _count_tones(grey, mask, at, starts, clusters, pixels[node], tones[node])
        add_up(lbp, tones, pixels)
        for i in range(BINS):
            spectrum[i] += lbp[0, i]
        split(lbp, pixels, ratio, region)
        merge(lbp, tones, pixels, limit, region)
        for y in range(SIDE):
            for x in range(SIDE):
                maps[_REGION, top + y, left + x] = section * NODES + region[NODE_OF_BLOCK[y, x]]


def segment(
    grey: np.ndarray, mask: np.ndarray, contrast_edges: np.ndarray, edge_gradient: float, ratio: float, limit: float
) -> Segmentation:
    """Segment every pixel that counts, the strips left over after whole sections too. The border is mirrored.

    grey, mask: uint8 (height, width). contrast_edges: the 7 upper ends of the first contrast bins.
    edge_gradient: a greater Sobel magnitude is an edge. ratio, limit: the paper's X and Y.
    """
    if grey.ndim != 2 or grey.shape != mask.shape or contrast_edges.shape != (CONTRAST_BINS - 1,):
        raise ValueError(f"cannot segment {grey.shape} pixels with a mask of {mask.shape}")
    below, beside = (1 + -side % SECTION for side in grey.shape)
    grey = cv2.copyMakeBorder(grey, 1, below, 1, beside, cv2.BORDER_REFLECT_101)
    mask = cv2.copyMakeBorder(mask, 1, below, 1, beside, cv2.BORDER_CONSTANT, value=[0])
    maps = np.empty((4, grey.shape[0] // BLOCK, grey.shape[1] // BLOCK), np.int32)
    spectrum, lbp = np.zeros(BINS, np.int64), aligned(NODES * (BINS + SHORT_LANES), np.int16).reshape(NODES, -1)
    _segment(grey, mask, contrast_edges.astype(np.float32), int(edge_gradient**2), ratio, limit, lbp, maps, spectrum)
    return Segmentation(maps[_PIXELS], maps[_GREY], maps[_EDGES], maps[_REGION], spectrum)
