"""Runs the chain over a recorded flight and writes the results to a folder."""

import math
from dataclasses import dataclass, field
from itertools import chain

from aerial_track_range.flags import flag_names
from aerial_track_range.frame import NS
from aerial_track_range.jobs.feed import Feed
from aerial_track_range.jobs.job import Job, Progress, ResultsFolder, Summary, silent
from aerial_track_range.outputs.tables import FramesTable, PointsTable, TracksTable
from aerial_track_range.outputs.video import AnnotatedVideo
from aerial_track_range.pipeline import PhotoPipeline, Pipeline, Result
from aerial_track_range.recordings.photos import PhotoFolder
from aerial_track_range.recordings.queries import GivenPoints
from aerial_track_range.settings import Settings

RESULTS = ("tracks.csv", "frames.csv", "points.csv", "annotated.mp4")


@dataclass
class RunSummary(Summary):
    """`ranged` and `reliable` count rows of tracks.csv."""

    ranged: int = 0
    reliable: int = 0
    frames_by_flag: dict[str, int] = field(default_factory=dict)
    height_datum: str | None = None
    clock_offset_s: float | None = None
    focal_correction: float | None = None

    def count(self, result: Result) -> None:
        terrain, ranges = result.terrain, result.objects.ranges
        self.frames += 1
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


def run(job: Job, settings: Settings, progress: Progress = silent) -> RunSummary:
    """Whatever stops it, the files stay valid."""
    feed = Feed(job, settings)
    points = GivenPoints(job.points) if job.points else None
    pipeline = (PhotoPipeline if isinstance(feed.recording, PhotoFolder) else Pipeline)(
        settings, points.by_frame() if points else None
    )
    folder, summary = ResultsFolder(job, RESULTS), RunSummary(feed.model, feed.provider)
    with feed.started(pipeline.stopwatch) as frames:
        results = pipeline.run(frames)
        first = next(results)
        with folder.writing(summary, settings, pipeline.stopwatch) as stack:
            writers: list[TracksTable | FramesTable | PointsTable | AnnotatedVideo] = [
                TracksTable(job.out),
                FramesTable(job.out),
            ]
            if points:
                writers.append(PointsTable(job.out, points))
            if job.video:
                writers.append(AnnotatedVideo(job.out, feed.recording.fps, settings.trail_s))
            for writer in writers:
                stack.callback(writer.close)
            for result in chain([first], results):
                with pipeline.stopwatch("writing"):
                    for writer in writers:
                        writer.write(result, (result.frame.stamp_ns - first.frame.stamp_ns) / NS)
                summary.count(result)
                progress(result.frame.number, feed.recording.count)
    return summary
