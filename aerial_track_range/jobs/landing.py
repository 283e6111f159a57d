"""Runs the landing watch over a recorded descent."""

from contextlib import closing
from dataclasses import dataclass, field

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.common.errors import InputError
from aerial_track_range.detection.schedule import Action, Schedule
from aerial_track_range.jobs.feed import Feed
from aerial_track_range.jobs.job import Job, Progress, ResultsFolder, Summary, silent
from aerial_track_range.landing_watch import LandingWatch
from aerial_track_range.settings import Settings
from aerial_track_range.writers.landing import LandingTable, draw_landing
from aerial_track_range.writers.video import VideoWriter


@dataclass
class LandingSummary(Summary):
    frames_by_verdict: dict[str, int] = field(default_factory=dict)


def landing(
    job: Job, settings: Settings, pads: dict[int, Floats], progress: Progress = silent
) -> LandingSummary:
    """`pads` are pixels that point to the pad, by frame number."""
    feed, watch = Feed(job, settings, may_skip=True), LandingWatch(settings)
    if feed.photos:
        raise InputError("Photos are too far apart to watch a landing. It needs a video or a bag.")
    if 0 < feed.recording.count < max(pads, default=0):
        raise InputError(f"There is no frame {max(pads)} for the pad, only {feed.recording.count}.")
    folder = ResultsFolder(job, ["landing.csv", "annotated.mp4"])
    summary, stopwatch, first_ns = LandingSummary(feed.model, feed.provider), watch.stopwatch, None
    started = feed.started(stopwatch, Schedule(settings.search_gap_s * feed.skips))
    with started as frames, folder.writing(summary, settings, stopwatch, feed.skipped) as stack:
        table = stack.enter_context(closing(LandingTable(job.out)))
        video = job.video and stack.enter_context(closing(VideoWriter(job.out, feed.recording.fps)))
        for frame, action in frames:
            found = feed.detect(frame) if Action.DETECT in action else None
            if (result := watch.process(frame, found, pads.get(frame.number))) is None:
                continue
            first_ns = frame.stamp_ns if first_ns is None else first_ns
            time_s, counts = (frame.stamp_ns - first_ns) / NS, summary.frames_by_verdict
            with stopwatch("writing"):
                table.write(result, time_s)
                if video:
                    video.add(draw_landing(result), time_s, photo=False)
            summary.frames = summary.rows = summary.frames + 1
            counts[result.verdict.zone] = counts.get(result.verdict.zone, 0) + 1
            progress(frame.number, feed.recording.count)
    return summary
