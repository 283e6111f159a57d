"""Finds and chooses pairs among thousands of boxes without ever forming all of them."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from aerial_track_range.common.arrays import Floats, Ints

_LARGEST_DENSE = 10_000


def near_pairs(centres: Floats, reach: Floats, points: Floats) -> tuple[Ints, Ints]:
    """Each centre with each point within its reach. Rows are x and y."""
    order = points[0].argsort()
    xs = points[0].take(order)
    first, last = xs.searchsorted(centres[0] - reach[0]), xs.searchsorted(centres[0] + reach[0])
    counts = last - first
    i = np.arange(len(counts)).repeat(counts)
    j = order.take(np.arange(len(i)) + (last - counts.cumsum()).repeat(counts))
    near = abs(points[1].take(j) - centres[1].take(i)) < reach[1].take(i)
    return i[near], j[near]


def shape_iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of shapes given as rows of centre and size."""
    sides = np.minimum((a[2:] + b[2:]) / 2 - abs(a[:2] - b[:2]), np.minimum(a[2:], b[2:]))
    np.maximum(sides, 0.0, out=sides)
    shared = sides[0] * sides[1]
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def best_pairs(i: Ints, j: Ints, gains: Floats, shape: tuple[int, int]) -> tuple[Ints, Ints]:
    """The one-to-one pairs of greatest total gain. A pair that gains nothing is never made."""
    if shape[0] * shape[1] <= _LARGEST_DENSE:
        table = np.zeros(shape)
        table[i, j] = np.maximum(gains, 0.0)
        rows, columns = linear_sum_assignment(table, maximize=True)
        made = table[rows, columns] > 0
        return rows[made], columns[made]
    # Each row may also take a column of its own, which means no pair. Zeros are not edges.
    worthy, own = gains > 0, np.arange(shape[0])
    weights = np.r_[gains[worthy], np.zeros(shape[0])] + 1
    edges = (
        np.r_[i[worthy], own].astype(np.int32),
        np.r_[j[worthy], shape[1] + own].astype(np.int32),
    )
    graph = csr_matrix((weights, edges), (shape[0], sum(shape)))
    rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    made = columns < shape[1]
    return rows[made], columns[made]
