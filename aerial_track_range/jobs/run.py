"""Runs the chain over a recorded flight and writes the results to a folder."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from typing import Protocol

from aerial_track_range.errors import InputError
from aerial_track_range.flags import flag_names
from aerial_track_range.frame import NS
from aerial_track_range.jobs.feed import Feed
from aerial_track_range.jobs.job import Job, Progress, ResultsFolder, Summary, silent
from aerial_track_range.outputs.bag import ResultsBag
from aerial_track_range.outputs.box_tables import LockTable
from aerial_track_range.outputs.lines import print_lines
from aerial_track_range.outputs.tables import FramesTable, PointsTable, TracksTable
from aerial_track_range.outputs.video import AnnotatedVideo
from aerial_track_range.pipeline import PhotoPipeline, Pipeline, Result
from aerial_track_range.recordings.photos import PhotoFolder
from aerial_track_range.recordings.queries import GivenPoints
from aerial_track_range.recordings.recording import Recording
from aerial_track_range.settings import Settings

RESULTS = ("tracks.csv", "frames.csv", "points.csv", "lock.csv", "annotated.mp4", "results_bag")


@dataclass
class RunSummary(Summary):
    """`ranged` and `reliable` count rows of tracks.csv, and `locked` counts frames."""

    ranged: int = 0
    reliable: int = 0
    locked: int = 0
    frames_by_flag: dict[str, int] = field(default_factory=dict)
    height_datum: str | None = None
    clock_offset_s: float | None = None
    focal_correction: float | None = None

    def count(self, result: Result) -> None:
        terrain, ranges = result.terrain, result.objects.ranges
        self.frames += 1
        self.locked += result.lock.state == "locked"
        self.rows += len(ranges)
        self.ranged += int((ranges.source != "").sum())
        self.reliable += int(ranges.reliable.sum())
        for name in filter(None, flag_names(int(terrain.flags)).split("|")):
            self.frames_by_flag[name] = self.frames_by_flag.get(name, 0) + 1
        if terrain.anchor:
            self.height_datum = terrain.anchor.datum
        if terrain.viewpoint and not result.frame.name:
            self.clock_offset_s = round(terrain.clock_offset_s, 4)
            self.focal_correction = round(math.expm1(terrain.lens.log_focal), 4)


class _Writer(Protocol):
    def write(self, result: Result, time_s: float) -> None: ...

    def close(self) -> None: ...


def run(job: Job, settings: Settings, progress: Progress = silent) -> RunSummary:
    """Whatever stops it, the files stay valid."""
    feed = Feed(job, settings)
    points = GivenPoints(job.points) if job.points else None
    pipeline = _pipeline(job, settings, feed.recording, points)
    folder, summary = ResultsFolder(job, RESULTS), RunSummary(feed.model, feed.provider)
    with feed.started(pipeline.stopwatch) as frames:
        results = pipeline.run(frames)
        first = next(results)
        with folder.writing(summary, settings, pipeline.stopwatch) as stack:
            writers = [
                stack.enter_context(closing(each))
                for each in _writers(job, settings, feed.recording, points)
            ]
            for result in chain([first], results):
                number, objects = result.frame.number, result.objects
                time_s = (result.frame.stamp_ns - first.frame.stamp_ns) / NS
                with pipeline.stopwatch("writing"):
                    for writer in writers:
                        writer.write(result, time_s)
                    if job.lines:
                        print_lines(number, time_s, objects.tracks, objects.ranges)
                summary.count(result)
                progress(number, feed.recording.count)
    if job.lock and not summary.locked:
        raise InputError(f"Frame {job.lock[0]} was never processed, so nothing was locked.")
    return summary


def _pipeline(
    job: Job, settings: Settings, recording: Recording, points: GivenPoints | None
) -> Pipeline | PhotoPipeline:
    pixels = points.by_frame() if points else None
    if isinstance(recording, PhotoFolder):
        if job.lock or settings.auto_lock:
            raise InputError("An object cannot be locked across photos. It needs a video or a bag.")
        return PhotoPipeline(settings, pixels)
    if job.lock and 0 < recording.count < job.lock[0]:
        raise InputError(f"There is no frame {job.lock[0]} to lock in, only {recording.count}.")
    return Pipeline(settings, pixels, dict([job.lock]) if job.lock else None)


def _writers(
    job: Job, settings: Settings, recording: Recording, points: GivenPoints | None
) -> Iterator[_Writer]:
    yield TracksTable(job.out)
    yield FramesTable(job.out)
    if points:
        yield PointsTable(job.out, points)
    if job.lock or settings.auto_lock:
        yield LockTable(job.out)
    if job.video:
        yield AnnotatedVideo(job.out, recording.fps, settings.trail_s)
    if job.bag:
        yield ResultsBag(job.out)
