"""The library's public names. Keyword arguments beyond those listed are settings."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import flag_names
from aerial_track_range.jobs import inspect as inspecting
from aerial_track_range.jobs import run as running
from aerial_track_range.jobs.job import Job
from aerial_track_range.ranging.result import Result
from aerial_track_range.settings import Settings

_Path = str | PathLike[str]


@dataclass(frozen=True)
class Sighting:
    """One object in one frame, named as in tracks.csv. What is unknown is None.

    The true place lies within `error_radius_m` of the one given 9 times in 10.
    """

    frame: int
    time_s: float
    track_id: int
    class_name: str
    coasting: bool
    box: tuple[float, float, float, float]
    reliable: bool
    flags: tuple[str, ...]
    score: float
    range_m: float | None
    range_low_m: float | None
    range_high_m: float | None
    east_m: float | None
    north_m: float | None
    up_m: float | None
    latitude_deg: float | None
    longitude_deg: float | None
    altitude_m: float | None
    error_radius_m: float | None
    speed_mps: float | None
    heading_deg: float | None
    confidence: float | None = None


def sightings(
    recording: _Path,
    *,
    telemetry: _Path | None = None,
    time_offset_s: float | None = None,
    detections: _Path | None = None,
    **settings: Any,
) -> Iterator[Sighting]:
    """Each object in each frame of a video, a bag or a folder of photos, as it is found."""
    job = _job(recording, "", telemetry, time_offset_s, detections, video=False)
    first_ns = None
    for result in running.results(job, _settings(settings)):
        first_ns = result.frame.stamp_ns if first_ns is None else first_ns
        yield from _sightings(result, (result.frame.stamp_ns - first_ns) / NS)


def run(
    recording: _Path,
    out: _Path,
    *,
    telemetry: _Path | None = None,
    time_offset_s: float | None = None,
    detections: _Path | None = None,
    video: bool = True,
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Writes what the command `run` does, and gives the summary that is in run.json."""
    job = _job(
        recording, out, telemetry, time_offset_s, detections, video=video, overwrite=overwrite
    )
    return asdict(running.run(job, _settings(settings)))


def inspect(file: _Path) -> dict[str, Any]:
    """What the command `inspect` tells, with `missing` as a list."""
    return inspecting.inspect(Path(file))


def _job(
    recording: _Path,
    out: _Path,
    telemetry: _Path | None,
    time_offset_s: float | None,
    detections: _Path | None,
    **more: Any,
) -> Job:
    log, boxes = (Path(each) if each else None for each in (telemetry, detections))
    return Job(
        Path(recording), Path(out), boxes, telemetry=log, time_offset_s=time_offset_s, **more
    )


def _settings(values: dict[str, Any]) -> Settings:
    return Settings.from_mapping(
        {k: str(v) if isinstance(v, PathLike) else v for k, v in values.items()}
    )


def _sightings(result: Result, time_s: float) -> Iterator[Sighting]:
    objects, tracks, ranges = result.objects, result.objects.tracks, result.objects.ranges
    interval = ranges.range_m, ranges.low_m, ranges.high_m
    place = ranges.position_m, ranges.geodetic, ranges.radius_m
    numbers = np.column_stack(
        [
            tracks.scores,
            *interval,
            *place,
            objects.speed_mps,
            objects.heading_deg,
            objects.confidence,
        ]
    )
    columns = tracks.ids, tracks.classes, tracks.coasting, tracks.boxes, ranges.flags, numbers
    for number, name, coasting, box, flags, row in zip(*(c.tolist() for c in columns), strict=True):
        named = tuple(filter(None, flag_names(flags).split("|")))
        known: list[Any] = [value if math.isfinite(value) else None for value in row]
        yield Sighting(
            result.frame.number,
            time_s,
            number,
            name,
            coasting,
            tuple(box),
            not flags,
            named,
            *known,
        )
