"""Follows many objects: strong detections are matched first, then weak ones, as in ByteTrack."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from aerial_track_range.arrays import Bools, Floats, Ints, Names, Rows
from aerial_track_range.classes import group_of
from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import NS
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.box_filter import BoxFilters
from aerial_track_range.tracking.tracks import Tracks

_GATE = 20.0
_STRONG_OVERLAP, _WEAK_OVERLAP = 0.3, 0.45
_COAST_S = 0.45
_WEAK_AFTER_S = 1.0
# Between photos the filters are told that little time has passed, so they expect no motion.
_PHOTO_STEP_NS, _PHOTOS_REMEMBERED = NS // 30, 15


@dataclass(frozen=True)
class _Lives(Rows):
    """An id of 0 marks a track not yet confirmed. `votes` has a column for each class seen."""

    ids: Ints
    hits: Ints
    seen_ns: Ints
    scores: Floats
    votes: Floats

    @classmethod
    def blank(cls, count: int, classes: int) -> "_Lives":
        ids, hits, seen_ns = np.zeros((3, count), np.int64)
        return cls(ids, hits, seen_ns, np.zeros(count), np.zeros((count, classes)))


class Tracker:
    """In video an object gets its id when seen twice running; in `photos`, at once."""

    def __init__(self, settings: Settings, photos: bool = False) -> None:
        self._strong_score, self._memory_ns = settings.track_score, settings.track_memory_s * NS
        self._photos = photos
        if photos:
            self._memory_ns = _PHOTOS_REMEMBERED * _PHOTO_STEP_NS
        self._filters = BoxFilters.started(np.zeros((0, 4)))
        self._lives = _Lives.blank(0, 0)
        self._classes: list[str] = []
        self._stamp_ns = self._last_id = 0

    def update(
        self,
        stamp_ns: int,
        found: Detections,
        now_from_before: Floats | None,
        size: tuple[int, int],
    ) -> Tracks:
        """`size` is the image's width and height."""
        if self._photos:  # only what stands still can be followed across seconds
            stamp_ns = self._stamp_ns + _PHOTO_STEP_NS
        remembered = self._stamp_ns - self._lives.seen_ns <= self._memory_ns
        remembered &= stamp_ns - self._stamp_ns <= max(self._memory_ns, NS)
        self._keep(remembered & (not self._photos or now_from_before is not None))
        self._filters = self._filters.predicted((stamp_ns - self._stamp_ns) / NS)
        if now_from_before is not None:
            self._filters = self._filters.carried(now_from_before)
        self._stamp_ns = stamp_ns

        kinds = self._kinds(found.classes)
        rows, columns = self._associate(found, kinds)
        self._filters.correct(rows, found.boxes[columns])
        unclaimed = np.ones(len(found), bool)
        unclaimed[columns] = False
        new = np.flatnonzero(unclaimed & (found.scores >= self._strong_score))
        rows, columns = (
            np.append(rows, len(self._lives) + np.arange(len(new))),
            np.append(columns, new),
        )
        self._filters = self._filters.joined(BoxFilters.started(found.boxes[new]))
        self._lives = lives = self._lives.joined(_Lives.blank(len(new), len(self._classes)))
        lives.hits[rows] += 1
        lives.seen_ns[rows], lives.scores[rows] = stamp_ns, found.scores[columns]
        lives.votes[rows, kinds[columns]] += found.scores[columns] + 1e-6

        ready = np.flatnonzero((lives.ids == 0) & (lives.hits >= (1 if self._photos else 2)))
        lives.ids[ready] = self._last_id + 1 + np.arange(len(ready))
        self._last_id += len(ready)
        boxes = self._filters.boxes
        if self._photos:
            boxes[rows] = found.boxes[columns]
        angles = np.full(len(lives), np.nan)
        angles[rows] = found.angles[columns]
        tracks = self._present(boxes, angles, size)
        self._keep((lives.ids > 0) | (lives.seen_ns == stamp_ns))
        return tracks

    def _keep(self, which: Bools) -> None:
        if not which.all():
            self._filters, self._lives = self._filters[which], self._lives[which]

    def _kinds(self, classes: Names) -> Ints:
        names, which = np.unique(classes, return_inverse=True)
        if unseen := [name for name in names.tolist() if name not in self._classes]:
            self._classes += unseen
            self._lives = replace(
                self._lives, votes=np.pad(self._lives.votes, ((0, 0), (0, len(unseen))))
            )
        return np.array([self._classes.index(name) for name in names], int)[which]

    def _associate(self, found: Detections, kinds: Ints) -> tuple[Ints, Ints]:
        lives = self._lives
        if not len(lives) or not len(found):
            return np.zeros(0, int), np.zeros(0, int)
        groups = np.unique([group_of(name) for name in self._classes], return_inverse=True)[1]
        alike = groups[lives.votes.argmax(axis=1), None] == groups[kinds]
        overlap = box_math.overlap(self._filters.boxes[:, None], found.boxes)
        distance = self._filters.distances(found.boxes)
        cost = np.minimum(distance, 2 * _GATE) + self._filters.vagueness()[:, None] - 8 * overlap
        strong = found.scores >= self._strong_score
        recent = (self._stamp_ns - lives.seen_ns < _WEAK_AFTER_S * NS) & (lives.ids > 0)
        stages = (
            strong & ((distance < _GATE) | (overlap > _STRONG_OVERLAP)),
            ~strong & recent[:, None] & ((distance < _GATE / 2) | (overlap > _WEAK_OVERLAP)),
        )
        matches = []
        for allowed in stages:
            allowed &= alike
            rows, columns = np.flatnonzero(allowed.any(axis=1)), np.flatnonzero(allowed.any(axis=0))
            # A pair that is not allowed costs what leaving both unmatched does.
            offer = np.where(allowed, np.minimum(cost - 3 * _GATE, -1e-3), 0)[np.ix_(rows, columns)]
            i, j = linear_sum_assignment(offer)
            taken = offer[i, j] < 0
            matches.append((rows[i[taken]], columns[j[taken]]))
            alike[matches[-1][0]] = False
        return np.append(matches[0][0], matches[1][0]), np.append(matches[0][1], matches[1][1])

    def _present(self, boxes: Floats, angles: Floats, size: tuple[int, int]) -> Tracks:
        """An unseen object is probably still there if seen lately and often, and in the image."""
        lives = self._lives
        if not len(lives):
            return Tracks.none()
        unseen_s = (self._stamp_ns - lives.seen_ns) / NS
        inside = box_math.clipped(boxes, *size)
        whole = box_math.areas(inside) > 0.9 * box_math.areas(boxes)
        likely = (unseen_s <= _COAST_S) & (lives.hits >= 4) & whole & (not self._photos)
        classes = np.array(self._classes)[lives.votes.argmax(axis=1)]
        tracks = Tracks(lives.ids, inside, lives.scores, classes, unseen_s > 0, angles)
        shown = np.flatnonzero(
            (lives.ids > 0) & ((unseen_s == 0) | likely) & (box_math.areas(inside) > 0)
        )
        return tracks[shown[lives.ids[shown].argsort()]]
