"""Runs the chain over a recorded flight and writes the results to a folder."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Protocol

from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.jobs.feed import Feed
from aerial_track_range.jobs.job import Job, Progress, ResultsFolder, silent
from aerial_track_range.jobs.summary import RunSummary
from aerial_track_range.pipeline import Pipeline
from aerial_track_range.ranging.result import Result
from aerial_track_range.readers.queries import GivenPoints
from aerial_track_range.readers.recording import Recording
from aerial_track_range.readers.resources import open_pipeline
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings
from aerial_track_range.writers.bag import BAG_FILES, ResultsBag
from aerial_track_range.writers.box_tables import LockTable
from aerial_track_range.writers.lines import print_lines
from aerial_track_range.writers.report.writer import FILES, Report
from aerial_track_range.writers.tables import FramesTable, PointsTable, TracksTable
from aerial_track_range.writers.video import AnnotatedVideo

# From this frame rate on, `realtime` leaves frames undecoded where the others can do without them.
_BRISK_FPS = 23


class _Writer(Protocol):
    def write(self, result: Result, time_s: float) -> None: ...

    def close(self) -> None: ...


def result_files(job: Job, settings: Settings) -> list[str]:
    """What `run` may write for this job, beside run.json."""
    wanted = {
        ("tracks.csv", "frames.csv"): True,
        ("points.csv",): job.points,
        ("lock.csv",): job.lock or settings.auto_lock,
        ("annotated.mp4",): job.video,
        BAG_FILES: job.bag,
        FILES: job.report,
    }
    return [name for names, asked in wanted.items() if asked for name in names]


def results(job: Job, settings: Settings) -> Iterator[Result]:
    """Writes nothing."""
    with _results(*_opened(job, settings, None)) as coming:
        yield from coming


def _opened(job: Job, settings: Settings, points: GivenPoints | None) -> tuple[Feed, Pipeline]:
    locking = bool(job.lock or settings.auto_lock)  # which needs the detector in every frame
    feed = Feed(job, settings, may_skip=not locking)
    recording = feed.recording
    if locking and feed.photos:
        raise InputError("An object cannot be locked across photos. It needs a video or a bag.")
    if job.lock and 0 < recording.count < job.lock[0]:
        raise InputError(f"There is no frame {job.lock[0]} to lock in, only {recording.count}.")
    if not feed.skips:
        settings = replace(settings, search_every_s=0)
    if isinstance(recording, Video) and settings.preset == "realtime" and settings.search_gap_s:
        recording.decodes_all = job.video or bool(points) or recording.fps < _BRISK_FPS
    pixels, locks = points.by_frame() if points else None, dict([job.lock]) if job.lock else None
    return feed, open_pipeline(settings, feed.detect, feed.photos, pixels, locks)


@contextmanager
def _results(feed: Feed, pipeline: Pipeline) -> Iterator[Iterator[Result]]:
    with feed.started(pipeline.stopwatch, pipeline.schedule.copy()) as planned:
        yield pipeline.run(frame for frame, _ in planned)


def run(job: Job, settings: Settings, progress: Progress = silent) -> RunSummary:
    """Whatever stops it, the files stay valid."""
    points, finished = GivenPoints(job.points) if job.points else None, False
    feed, pipeline = _opened(job, settings, points)
    recording, photos, skipped = feed.recording, feed.photos, feed.skipped
    folder = ResultsFolder(job, result_files(job, settings))
    summary = RunSummary(feed.model, feed.provider)
    summary.describe(recording, settings)

    def about() -> dict[str, object]:
        facts = {
            "name": job.recording.absolute().name,
            "summary": summary,
            "trust": summary.trust(),
        }
        return facts | {"video": job.video, "photos": photos, "finished": finished}

    with _results(feed, pipeline) as coming:
        result: Result | None = next(coming)
        first_ns = result.frame.stamp_ns if result else 0
        with folder.writing(summary, settings, pipeline.stopwatch, skipped) as stack:
            # The report is closed last, so that the tables and the video come first for the disk.
            report = (
                [Report(job.out, settings, pipeline.ranger.range_points, about, photos)]
                if job.report
                else []
            )
            writers = [
                stack.enter_context(closing(each))
                for each in chain(report, _writers(job, settings, recording, points))
            ]
            stack.callback(lambda: summary.advise(isinstance(recording, Video), skipped()))
            while result:
                number, objects = result.frame.number, result.objects
                time_s = (result.frame.stamp_ns - first_ns) / NS
                with pipeline.stopwatch("writing"):
                    for writer in writers:
                        writer.write(result, time_s)
                    if job.lines:
                        print_lines(number, time_s, objects.tracks, objects.ranges)
                summary.count(result, time_s)
                progress(number, recording.count)
                result = next(coming, None)
            finished = True
    if job.lock and not summary.locked:
        raise InputError(f"Frame {job.lock[0]} was never processed, so nothing was locked.")
    return summary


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
