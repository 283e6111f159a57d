"""Gives identities to boxes from a file, with no images."""

from collections.abc import Iterator
from contextlib import closing

from aerial_track_range.common.clock import NS
from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.jobs.job import Job, Progress, ResultsFolder, Summary, silent
from aerial_track_range.readers.queries import GivenDetections
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.tracker import Tracker
from aerial_track_range.writers.lines import print_lines
from aerial_track_range.writers.tables import UnrangedTracksTable


def track(job: Job, fps: float, settings: Settings, progress: Progress = silent) -> Summary:
    """The job's `recording` is the detections. A frame without a row has nothing detected."""
    given, tracker = GivenDetections(job.recording, settings.min_score), Tracker(settings)
    folder, summary, stopwatch = ResultsFolder(job, ["tracks.csv"]), Summary(), Stopwatch()
    numbers = given.numbers
    with folder.writing(summary, settings, stopwatch) as stack:
        table = stack.enter_context(closing(UnrangedTracksTable(job.out)))
        for number in _with_gaps(numbers, int(fps * (settings.track_memory_s + 1)) + 1):
            time_s, found = (number - 1) / fps, given.at(number)
            with stopwatch("tracking"):
                tracks = tracker.update(round(time_s * NS), found)
            table.write(number, time_s, tracks)
            if job.lines:
                print_lines(number, time_s, tracks)
            summary.frames, summary.rows = number, summary.rows + len(tracks)
            if number % 100 == 0:
                progress(number, numbers[-1])
    return summary


def _with_gaps(numbers: list[int], longest: int) -> Iterator[int]:
    """Each frame, but for the rest of a gap that every track has been forgotten in."""
    for number, following in zip(numbers, [*numbers[1:], 0], strict=False):
        yield from range(number, min(max(following, number + 1), number + longest))
