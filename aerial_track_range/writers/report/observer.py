"""Keeps a summary of each object through a flight, and of people who were only glimpsed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import Flag
from aerial_track_range.detection.detections import USUAL_SCORE
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.motion.features import warp
from aerial_track_range.ranging.ranges import Ranges
from aerial_track_range.ranging.result import Result
from aerial_track_range.terrain.state import TerrainState
from aerial_track_range.tracking.tracks import Tracks
from aerial_track_range.writers.report.summaries import (
    Picture,
    SummaryStore,
    TrackSummary,
    cropped,
    marks,
)

RangePoints = Callable[[Floats, Tracks, TerrainState, tuple[int, int]], Ranges]

_EVERY_S = 0.19
_BETTER = 1.1
_GLIMPSE_S, _GLIMPSE_SIZES = 1.5, 1.5


def _picture(result: Result, time_s: float, box: Floats, score: float) -> Picture:
    frame, aircraft = result.frame, result.terrain.camera_geodetic[:2]
    return Picture(frame.number, time_s, frame.name, score, *cropped(frame.image, box), aircraft)


class Observer:
    """A summary is closed once its object has been gone for `memory_s`."""

    def __init__(self, store: SummaryStore, memory_s: float) -> None:
        self._store, self._memory_s = store, memory_s
        self._open: dict[int, tuple[TrackSummary, float]] = {}
        self._noted_s = -np.inf

    def see(self, result: Result, time_s: float) -> None:
        tracks, ranges = result.objects.tracks, result.objects.ranges
        if time_s < self._noted_s:  # time has started again, and so have the ids
            self.close()
        elif time_s - self._noted_s < _EVERY_S and self._open.keys() >= set(tracks.ids.tolist()):
            return
        self._noted_s, table = time_s, marks(time_s, ranges, result.objects.speed_mps)
        merits = tracks.scores * np.sqrt(box_math.areas(tracks.boxes))
        merits /= 1 + (ranges.flags & int(Flag.CUT_OFF) > 0)
        for row in np.flatnonzero(~tracks.coasting).tolist():
            number, kind = int(tracks.ids[row]), str(tracks.classes[row])
            summary, merit = self._open.get(number, (None, 0.0))
            if summary is None or merits[row] > _BETTER * merit:
                shot = _picture(result, time_s, tracks.boxes[row], float(tracks.scores[row]))
                summary = summary or TrackSummary(number, kind, time_s, time_s, shot)
                summary.picture, self._open[number] = shot, (summary, merits[row])
            summary.kind, summary.last_s = kind, time_s
            summary.confidence = float(result.objects.confidence[row])
            summary.add(table[row].copy())
        for number, (summary, _) in list(self._open.items()):
            if time_s - summary.last_s > self._memory_s:
                self._store.add(self._open.pop(number)[0])

    def close(self) -> None:
        while self._open:
            self._store.add(self._open.pop(next(iter(self._open)))[0])


@dataclass
class _Glimpse:
    summary: TrackSummary
    locate: Callable[[], Floats]


class UnconfirmedDetections:
    """People who were detected too briefly or weakly to become tracks. They are never reliable."""

    def __init__(self, store: SummaryStore, range_points: RangePoints) -> None:
        self._store, self._range_points = store, range_points
        self._open: list[_Glimpse] = []
        self._pixels, self._reach_px = np.zeros((0, 2)), np.zeros(0)

    def see(self, result: Result, time_s: float) -> None:
        found, tracks = result.untracked, result.objects.tracks
        (rows,) = np.nonzero((found.classes == "person") & (found.scores >= USUAL_SCORE))
        if not (len(rows) or self._open):
            return
        if (motion := result.now_from_before) is not None:
            self._pixels = warp(motion, self._pixels)
        if not result.detector_ran:
            return
        followed = tracks.boxes[tracks.classes == "person"]
        rows = rows[
            ~box_math.holds(followed, box_math.centres(found.boxes[rows])[:, None]).any(axis=1)
        ]
        for box, score in zip(found.boxes[rows], found.scores[rows].tolist(), strict=True):
            self._add(result, time_s, box, score)
        taken = box_math.holds(followed, self._pixels[:, None]).any(axis=1)
        over = np.array(
            [abs(time_s - each.summary.last_s) > _GLIMPSE_S for each in self._open], bool
        )
        if (taken | over).any():
            self._finish(over & ~taken, ~over & ~taken)

    def close(self) -> None:
        every = np.ones(len(self._open), bool)
        self._finish(every, ~every)

    def _add(self, result: Result, time_s: float, box: Floats, score: float) -> None:
        pixel = box_math.centres(box)
        apart = np.linalg.norm(self._pixels - pixel, axis=1) / self._reach_px
        if len(apart) and apart.min() < 1:
            glimpse, self._pixels[apart.argmin()] = self._open[apart.argmin()], pixel
            glimpse.summary.last_s = time_s
            if score > _BETTER * glimpse.summary.picture.score:
                glimpse.summary.picture = _picture(result, time_s, box, score)
                glimpse.locate = self._locator(result.terrain, result.frame.size, box, time_s)
            return
        summary = TrackSummary(0, "person", time_s, time_s, _picture(result, time_s, box, score))
        self._open.append(
            _Glimpse(summary, self._locator(result.terrain, result.frame.size, box, time_s))
        )
        self._pixels = np.vstack([self._pixels, pixel])
        self._reach_px = np.append(self._reach_px, _GLIMPSE_SIZES * box_math.sizes(box).max())

    def _locator(
        self, terrain: TerrainState, size: tuple[int, int], box: Floats, time_s: float
    ) -> Callable[[], Floats]:
        """Most glimpses become tracks, so ranging waits until one is known not to have."""

        def locate() -> Floats:
            pixel = box_math.centres(box)[None]
            ranges = self._range_points(pixel, Tracks.none(), terrain, size)
            doubted = replace(ranges, flags=ranges.flags | int(Flag.COASTING))
            return marks(time_s, doubted, np.full(1, np.nan))[0]

        return locate

    def _finish(self, written: Floats, kept: Floats) -> None:
        for index in np.flatnonzero(written):
            glimpse = self._open[index]
            glimpse.summary.add(glimpse.locate())
            self._store.add(glimpse.summary)
        self._open = [self._open[index] for index in np.flatnonzero(kept)]
        self._pixels, self._reach_px = self._pixels[kept], self._reach_px[kept]
