"""Runs the detector alone over a recording."""

from contextlib import closing

from aerial_track_range.common.clock import NS
from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.jobs.feed import Feed
from aerial_track_range.jobs.job import Job, Progress, ResultsFolder, Summary, silent
from aerial_track_range.settings import Settings
from aerial_track_range.writers.box_tables import DetectionsTable
from aerial_track_range.writers.overlay import draw_detections
from aerial_track_range.writers.video import VideoWriter


def detect(job: Job, settings: Settings, progress: Progress = silent) -> Summary:
    feed, stopwatch = Feed(job, settings, images_only=True), Stopwatch()
    folder = ResultsFolder(job, ["detections.csv", "annotated.mp4"])
    summary = Summary(feed.model, feed.provider)
    with (
        feed.started(stopwatch) as frames,
        folder.writing(summary, settings, stopwatch, feed.skipped) as stack,
    ):
        table = stack.enter_context(closing(DetectionsTable(job.out)))
        video = job.video and stack.enter_context(closing(VideoWriter(job.out, feed.recording.fps)))
        for frame, _ in frames:
            found = feed.detect(frame)
            with stopwatch("writing"):
                table.write(frame, found)
                if video:
                    picture = draw_detections(frame.image, found)
                    video.add(picture, frame.stamp_ns / NS, photo=bool(frame.name))
            summary.frames += 1
            summary.rows += len(found)
            progress(frame.number, feed.recording.count)
    return summary
