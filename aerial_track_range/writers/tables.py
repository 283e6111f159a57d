"""tracks.csv, frames.csv and points.csv."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from aerial_track_range.common.arrays import wrapped
from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import Flag, flag_names
from aerial_track_range.ranging.ranges import Ranges
from aerial_track_range.ranging.result import Result
from aerial_track_range.readers.queries import GivenPoints
from aerial_track_range.tracking.tracks import Tracks
from aerial_track_range.writers.cells import CsvFile, numbers, rows_of, text

_PLACE = "east_m north_m up_m latitude_deg longitude_deg altitude_m"
_RANGE = f"range_m range_low_m range_high_m source reliable flags {_PLACE}"
EVIDENCE = ("shared_sigma", "local_sigma", "edge_chance")
_CLOSING = ("height_datum", *EVIDENCE)
_TRACKS = (
    f"frame time_s track_id class score state x1 y1 x2 y2 {_RANGE} "
    "speed_mps heading_deg proximity image"
)
_TRACKS_HEADER = [*_TRACKS.split(), *_CLOSING, "confidence"]
_FRAMES = (
    f"frame time_s stamp_s flags {_PLACE} height_datum landmarks scale_sigma clock_offset_s "
    "metres_per_px metres_per_px_low metres_per_px_high vehicles"
)
_FRAMES_IN_BULK = 100


def _track_columns(tracks: Tracks) -> list[Iterable[object]]:
    return [
        tracks.ids.tolist(),
        text(tracks.classes.tolist()),
        numbers(tracks.scores, 3),
        np.where(tracks.coasting, "coasting", "confirmed").tolist(),
        numbers(tracks.boxes, 2),
    ]


def _range_columns(ranges: Ranges) -> list[Iterable[object]]:
    return [
        numbers(np.column_stack([ranges.range_m, ranges.low_m, ranges.high_m]), 3),
        ranges.source.tolist(),
        np.where(ranges.reliable, "true", "false").tolist(),
        [flag_names(bits) for bits in ranges.flags.tolist()],
        numbers(np.hstack([ranges.position_m, ranges.geodetic]), 3, 3, 3, 8, 8, 3),
    ]


def _closing_columns(ranges: Ranges, result: Result) -> list[Iterable[object]]:
    return [[result.terrain.height_datum] * len(ranges), numbers(ranges.evidence, 5)]


class TracksTable(CsvFile):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "tracks.csv", _TRACKS_HEADER)

    def write(self, result: Result, time_s: float) -> None:
        objects, tracks, count = result.objects, result.objects.tracks, len(result.objects.tracks)
        self.add(
            [result.frame.number] * count,
            [f"{time_s:.3f}"] * count,
            *_track_columns(tracks),
            *_range_columns(objects.ranges),
            numbers(
                np.column_stack([objects.speed_mps, wrapped(objects.heading_deg.round(1), 360)]),
                2,
                1,
            ),
            objects.proximity.tolist(),
            text([result.frame.name]) * count,
            *_closing_columns(objects.ranges, result),
            numbers(objects.confidence, 3),
        )


class UnrangedTracksTable(CsvFile):
    """tracks.csv for boxes alone. Formatting would outweigh tracking, so it is done in bulk."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "tracks.csv", _TRACKS_HEADER)
        self._waiting: list[tuple[int, str, Tracks]] = []

    def write(self, number: int, time_s: float, tracks: Tracks) -> None:
        self._waiting.append((number, f"{time_s:.3f}", tracks))
        if len(self._waiting) >= _FRAMES_IN_BULK:
            self._flush()

    def close(self) -> None:
        self._flush()
        super().close()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        tracks = Tracks.of_all([Tracks.none(), *(each[2] for each in waiting)])
        when = ([each[i] for each in waiting for _ in range(len(each[2].ids))] for i in (0, 1))
        known = {"reliable": "false", "flags": flag_names(Flag.NO_CAMERA | Flag.NO_NAVIGATION)}
        rest = _TRACKS_HEADER[_TRACKS_HEADER.index("range_m") :]
        self.add(
            *when, *_track_columns(tracks), *([known.get(name, "")] * len(tracks) for name in rest)
        )


class FramesTable(CsvFile):
    """The camera's place, the terrain's health, and the scale from vehicles."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "frames.csv", _FRAMES.split())

    def write(self, result: Result, time_s: float) -> None:
        terrain, scale = result.terrain, result.objects.scale
        clock_s = terrain.clock_offset_s if terrain.viewpoint and not result.frame.name else np.nan
        scaled = (scale.metres_per_px, scale.low, scale.high) if scale else (np.nan,) * 3
        self.add(
            [result.frame.number],
            numbers(np.array([[time_s, result.frame.stamp_ns / NS]]), 3),
            [flag_names(int(terrain.flags))],
            numbers(
                np.concatenate([terrain.camera_m, terrain.camera_geodetic])[None], 3, 3, 3, 8, 8, 3
            ),
            [terrain.height_datum],
            [len(terrain.landmarks)],
            numbers(np.array([[terrain.scale_sigma, clock_s, *scaled]]), 4, 4, 6, 6, 6),
            [scale.vehicles if scale else ""],
        )


class PointsTable(CsvFile):
    """One row for each query, in the user's order, written as soon as that order allows."""

    def __init__(self, folder: Path, points: GivenPoints) -> None:
        super().__init__(folder / "points.csv", ["frame", "u", "v", *_RANGE.split(), *_CLOSING])
        self._points, self._written = points, 0
        self._answers: dict[int, tuple[object, ...]] = {}

    def write(self, result: Result, time_s: float) -> None:
        if result.points:
            points, rows = result.points, self._points.rows[result.frame.number].tolist()
            answers = rows_of(*_range_columns(points), *_closing_columns(points, result))
            self._answers.update(zip(rows, answers, strict=True))
            end = self._written
            while end in self._answers:
                end += 1
            self._write_until(end)

    def close(self) -> None:
        self._write_until(len(self._points.frames))
        super().close()

    def _write_until(self, end: int) -> None:
        known = {"reliable": "false", "flags": flag_names(int(Flag.NOT_IN_VIEW))}
        never_seen = [known.get(name, "") for name in (*_RANGE.split(), *_CLOSING)]
        rows, self._written = slice(self._written, end), end
        queries = rows_of(self._points.frames[rows].tolist(), *self._points.pixels[rows].T.tolist())
        self.add_rows(
            [
                (*query, *self._answers.pop(row, never_seen))
                for row, query in enumerate(queries, rows.start)
            ]
        )
