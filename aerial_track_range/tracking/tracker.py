"""Follows many objects by their motion alone, using no later frame."""

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.detections import Detections
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.association import Matches, Measurements
from aerial_track_range.tracking.box_filter import BoxFilters, shapes_of
from aerial_track_range.tracking.config import Life
from aerial_track_range.tracking.matcher import Matcher
from aerial_track_range.tracking.track_table import TrackTable
from aerial_track_range.tracking.tracks import Tracks

# Between photos the filters step by one video frame, so they expect no motion.
_PHOTO_STEP_S = 1 / 30


class Tracker:
    """In video an object gets its id when seen often and strongly enough; in `photos`, at once."""

    def __init__(self, settings: Settings, photos: bool = False) -> None:
        self.settings, self._photos = settings, photos
        self._filters, self._tracks = BoxFilters(), TrackTable()
        self._matcher = Matcher(self._filters, self._tracks)
        self._extent = np.array([np.inf, np.inf, -np.inf, -np.inf])
        self._stamp_ns: int | None = None
        self._pairs = np.zeros(0, int), np.zeros(0, int)

    def update(
        self,
        stamp_ns: int,
        detections: Detections,
        now_from_before: Floats | None = None,
        size: tuple[int, int] | None = None,
    ) -> Tracks:
        """`size` is the image's width and height. Without it, the boxes show where it ends."""
        table, step_s = self._tracks, self._advance(stamp_ns, now_from_before)
        kinds, groups = table.kinds_of(detections.classes)
        measured = Measurements(shapes_of(detections.boxes), detections.scores, groups)
        matches = self._matcher.match(measured, step_s, camera_known=now_from_before is not None)
        self._pairs = columns, rows = self._start_new(measured, matches)
        table.unseen_s += step_s
        least = None if self._photos else self.settings.track_score
        table.record_hits(columns, kinds.take(rows), detections.scores.take(rows), least)

        boxes, angles = self._filters.boxes, np.full(len(table.ids), np.nan)
        angles[columns] = detections.angles.take(rows)
        if self._photos:
            boxes[columns] = detections.boxes[rows]
        if size is None and len(kinds):
            np.minimum(self._extent[:2], detections.boxes[:, :2].min(axis=0), out=self._extent[:2])
            np.maximum(self._extent[2:], detections.boxes[:, 2:].max(axis=0), out=self._extent[2:])
        return self._reported(boxes, angles, size)

    def owners(self, count: int) -> Ints:
        """The id that each of the last frame's `count` detections went to, or 0."""
        ids = np.zeros(count, int)
        ids[self._pairs[1]] = self._tracks.ids[self._pairs[0]]
        return ids

    def remembered(self) -> tuple[Ints, Floats]:
        """The id and box of each confirmed track, however long unseen."""
        confirmed = self._tracks.ids > 0
        return self._tracks.ids[confirmed].astype(int), self._filters.boxes[confirmed]

    def rates_px(self, ids: Ints) -> Floats:
        """How fast these tracks move against the ground in the image, per second."""
        rates = np.zeros((len(ids), 2))
        _, rows, columns = np.intersect1d(ids, self._tracks.ids, return_indices=True)
        rates[rows] = self._filters.rates[:2, columns].T
        return rates

    def shift_unseen(self, ids: Ints, shifts_px: Floats) -> None:
        """Moves those of these tracks that were not seen in the last frame."""
        table = self._tracks
        for track_id, shift in zip(ids, shifts_px, strict=True):
            self._filters.shapes[:2, (table.ids == track_id) & (table.unseen_s > 0)] += shift[
                :, None
            ]

    def new_id(self) -> int:
        return self._tracks.new_id()

    def rename(self, old: int, new: int) -> int:
        self._tracks.ids[self._tracks.ids == old] = new
        return new

    def _advance(self, stamp_ns: int, now_from_before: Floats | None) -> float:
        """Forgets what is too long unseen, and predicts the rest. Gives the seconds passed."""
        step_s = 0.0 if self._stamp_ns is None else (stamp_ns - self._stamp_ns) / NS
        memory_s, self._stamp_ns = self.settings.track_memory_s, stamp_ns
        linked = step_s <= max(memory_s, 1)
        if self._photos:  # only what stands still can be followed across seconds
            step_s, memory_s = _PHOTO_STEP_S, Life.photos_remembered * _PHOTO_STEP_S
            linked = now_from_before is not None
        kept = (self._tracks.unseen_s <= memory_s * (self._tracks.ids > 0)) & linked
        if not kept.all():
            self._tracks.keep(kept)
            self._filters.keep(kept)
        self._filters.predict(step_s, self._matcher.process_noise_scale)
        if now_from_before is not None:
            self._filters.compensate_camera_motion(now_from_before)
        return step_s

    def _start_new(self, measured: Measurements, matches: Matches) -> tuple[Ints, Ints]:
        """Gives the tracks that have a detection, new ones included, and those detections."""
        least = self.settings.track_score
        fresh = measured.scores >= least + (1 - least) * Life.crowded * matches.crowding
        fresh[matches.detections] = False
        (new,) = fresh.nonzero()
        if not len(new):
            return matches.tracks, matches.detections
        columns = len(self._tracks.ids) + np.arange(len(new))
        self._tracks.add(measured.groups.take(new))
        self._filters.add(measured.shapes.take(new, axis=1))
        return np.concatenate([matches.tracks, columns]), np.concatenate([matches.detections, new])

    def _reported(self, boxes: Floats, angles: Floats, size: tuple[int, int] | None) -> Tracks:
        """An unseen object is probably still there if it was seen lately, often and strongly, its
        place is still known, and that is clear of the image's edge."""
        table, shapes, variances = self._tracks, self._filters.shapes, self._filters.variances
        if not len(boxes):
            return Tracks.none()
        edges = self._extent if size is None else np.array([0, 0, *size])
        room = np.minimum(boxes[:, :2] - edges[:2], edges[2:] - boxes[:, 2:]).T / shapes[2:]
        coasting = table.unseen_s > 0
        likely = (
            (
                table.unseen_s * (1 + Life.coast_hits / table.hits)
                < Life.coast_s * (not self._photos)
            )
            & (table.mean_scores > self.settings.track_score)
            & (variances[0] + variances[1] < Life.coast_sigma**2 * shapes[2] * shapes[3])
            & (np.minimum(room[0], room[1]) > Life.edge)
        )
        shown = (table.ids > 0) & (likely | ~coasting)
        if size is not None:
            boxes = boxes.clip(0, (*size, *size))
            shown &= (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        (columns,) = shown.nonzero()
        columns = columns.take(table.ids.take(columns).argsort())
        return Tracks(
            table.ids.take(columns).astype(int),
            boxes.take(columns, axis=0),
            table.scores.take(columns),
            table.classes(columns),
            coasting.take(columns),
            angles.take(columns),
        )
