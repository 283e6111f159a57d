"""Matches ground features between photos taken seconds apart."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.frame import Frame
from aerial_track_range.motion.config import Matching
from aerial_track_range.motion.features import Features, WorkingScale, fit_homography, on_mask


@dataclass(frozen=True)
class _Photo:
    ids: Ints
    points: Floats
    descriptors: Floats
    position_m: Floats | None
    scale: WorkingScale


class FeatureMatcher:
    """SIFT, checked by epipolar geometry, against the last two photos and the nearest older one."""

    def __init__(self, memory: int) -> None:
        self._sift = cv2.SIFT.create(contrastThreshold=Matching.contrast)
        self._photos: deque[_Photo] = deque(maxlen=memory)
        self._next_id = 0

    def track_features(self, frame: Frame, objects: Floats, _: Floats | None = None) -> Features:
        """`objects` are the boxes in the last photo. Features on them are not matched again."""
        plain, pose = frame.grey(Matching.side_px), frame.sensors.body_pose
        scale, position_m = WorkingScale(frame.size, plain), pose.position_m if pose else None
        if self._photos:
            last = self._photos[-1]
            last.descriptors[~on_mask(last.scale.ground_mask(objects), last.points)] = 0
        keypoints = _spread(self._sift.detect(plain, None))
        keypoints, found = self._sift.compute(plain, keypoints) if keypoints else ((), np.zeros(0))
        # OpenCV doubles the image for SIFT in a way that shifts its points by a quarter pixel.
        points = np.array([each.pt for each in keypoints], np.float32).reshape(-1, 2) - 0.25
        raw = np.asarray(found, np.float32).reshape(-1, 128)
        descriptors = np.sqrt(raw / raw.sum(axis=1, keepdims=True).clip(1))
        fresh = self._next_id
        self._next_id += len(points)
        photo = _Photo(fresh + np.arange(len(points)), points, descriptors, position_m, scale)
        motion = None
        for partner in self._partners(position_m):
            ours, theirs = _match(photo, partner)
            if partner is self._photos[-1]:
                motion = fit_homography(partner.points[theirs], points[ours], Matching.plane_px)
            free = (photo.ids[ours] >= fresh) & ~np.isin(partner.ids[theirs], photo.ids)
            photo.ids[ours[free]] = partner.ids[theirs[free]]
        self._photos.append(photo)
        order = photo.ids.argsort()
        return scale.features(photo.ids[order], points[order], motion)

    def _partners(self, position_m: Floats | None) -> list[_Photo]:
        photos = list(self._photos)[::-1]
        distances = {
            index: float(np.linalg.norm(photo.position_m - position_m))
            for index, photo in enumerate(photos)
            if index >= 2 and photo.position_m is not None and position_m is not None
        }
        return photos[:2] + [
            photos[index] for index in sorted(distances, key=distances.__getitem__)[:1]
        ]


def _spread(keypoints: Sequence[cv2.KeyPoint]) -> Sequence[cv2.KeyPoint]:
    """The strongest of each cell in turn. Foliage has the most, and matches worst."""
    if len(keypoints) <= Matching.keypoints:
        return keypoints
    column, row = (np.array([each.pt for each in keypoints]) // Matching.cell_px).T
    cell = row * Matching.side_px + column
    order = np.lexsort(([-each.response * each.size**0.5 for each in keypoints], cell))
    rank = np.arange(len(order)) - np.searchsorted(cell[order], cell[order])
    return [
        keypoints[index] for index in order[np.argsort(rank, kind="stable")[: Matching.keypoints]]
    ]


def _match(a: _Photo, b: _Photo) -> tuple[Ints, Ints]:
    none = np.zeros(0, int), np.zeros(0, int)
    if min(len(a.ids), len(b.ids)) < Matching.least:
        return none
    similarity = a.descriptors @ b.descriptors.T
    rows, best = np.arange(len(a.ids)), similarity.argmax(axis=1)
    first = similarity[rows, best]
    mutual = first >= similarity.max(axis=0)[best]
    similarity[rows, best] = 0
    # For unit vectors, squared distance is 2 - 2 * similarity.
    ours = np.flatnonzero(mutual & (1 - first < Matching.ratio**2 * (1 - similarity.max(axis=1))))
    ours = ours[np.unique(best[ours], return_index=True)[1]]
    if len(ours) < Matching.least:
        return none
    found, agreeing = cv2.findFundamentalMat(
        a.points[ours], b.points[best[ours]], cv2.FM_RANSAC, 2.0, 0.999
    )
    if found is None or agreeing.sum() < Matching.least:
        return none
    ours = ours[agreeing.ravel() > 0]
    return ours, best[ours]
