"""Cuts a large frame into overlapping tiles, and joins what is found in them."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.common.classes import group_numbers
from aerial_track_range.detection.detections import Detections
from aerial_track_range.geometry import boxes as box_math

_OVERLAP = 0.06
_SEAM_PX = 4
_SAME_OBJECT_OVERLAP = 0.4


def tiles(size: tuple[int, int], most_px: Floats) -> Ints:
    """The fewest tiles of at most this size that cover the image, no larger than need be."""
    spans = []
    for length, most in zip(size, most_px, strict=True):
        overlap = _OVERLAP * most
        count = max(int(np.ceil((length - overlap) / (most - overlap))), 1)
        side = int(np.ceil((length + (count - 1) * overlap) / count))
        spans.append([(round(x), round(x) + side) for x in np.linspace(0, length - side, count)])
    return np.array([(x1, y1, x2, y2) for (x1, x2), (y1, y2) in itertools.product(*spans)])


def merged(views: Ints, found: list[Detections]) -> Detections:
    """`views` are boxes, the whole image first; `found` are their objects in image pixels.

    Boxes of two views are one object if they agree where the views overlap. The object is its best
    box that no seam cuts, or else the box around its pieces.
    """
    every = Detections.of_all(found)
    view = np.repeat(np.arange(len(views)), [len(each) for each in found])
    groups = group_numbers(every.classes)
    links = [np.zeros((2, 0), int)]
    for a, b in np.argwhere(np.triu(box_math.shared_area(views[:, None], views), 1)):
        shared = np.r_[np.maximum(views[a], views[b])[:2], np.minimum(views[a], views[b])[2:]]
        parts = every.boxes.clip(np.tile(shared[:2], 2), np.tile(shared[2:], 2))
        ours, theirs = (np.flatnonzero((view == v) & (box_math.areas(parts) > 0)) for v in (a, b))
        if len(ours) and len(theirs):
            fit = box_math.iou(parts[ours, None], parts[theirs])
            fit *= groups[ours, None] == groups[theirs]
            best = fit.argmax(axis=1)
            mutual = fit.argmax(axis=0)[best] == np.arange(len(ours))
            same = mutual & (fit.max(axis=1) > _SAME_OBJECT_OVERLAP)
            links.append(np.stack([ours[same], theirs[best[same]]]))
    if not len(every):
        return every
    pairs = np.hstack(links)
    graph = coo_matrix((np.ones(pairs.shape[1]), tuple(pairs)), (len(every),) * 2)
    _, objects = connected_components(graph, directed=False)

    at_edge = (every.boxes - views[view]) * (1, 1, -1, -1) < _SEAM_PX
    cut = (at_edge & (views[view] != views[0])).any(axis=1)
    order = np.lexsort((-every.scores, cut, objects))
    starts = np.unique(objects[order], return_index=True)[1]
    chosen, ordered = order[starts], every.boxes[order]
    around = np.hstack(
        [np.minimum.reduceat(ordered[:, :2], starts), np.maximum.reduceat(ordered[:, 2:], starts)]
    )
    # A lone cut box that another view holds whole, and saw nothing in, is a sliver of something.
    held = box_math.shared_area(around[:, None], views[1:]) > 0.99 * box_math.areas(around)[:, None]
    sliver = cut[chosen] & (np.bincount(objects) == 1) & (held.sum(axis=1) > 1)
    boxes = np.where(cut[chosen, None], around, every.boxes[chosen])
    return replace(every[chosen], boxes=boxes)[~sliver]
