"""What the jobs share: their description, their folder of results, and run.json."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from aerial_track_range import __version__
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.lock.status import Designation
from aerial_track_range.writers.folder import OwnedFolder

_FORMAT = 1
RECORD = "run.json"
Progress = Callable[[int, int], object]
"""Gets the frames done and their total, which is 0 where it is unknown."""


def silent(done: int, total: int) -> None:
    """The progress report of a caller that wants none."""


@dataclass(frozen=True)
class Job:
    """What to process, beyond the settings. `topics` chooses among a bag's topics by role.

    `lock` is a frame's number and the object to lock in it. `lines` prints each sighting, and
    `bag` also writes the results as ROS messages. `time_offset_s` runs from the first position in
    the `telemetry` to the video's first frame. `input_id` is saved in run.json, for a batch to
    know the recording again.
    """

    recording: Path
    out: Path
    detections: Path | None = None
    points: Path | None = None
    topics: dict[str, str] = field(default_factory=dict)
    video: bool = True
    overwrite: bool = False
    lock: tuple[int, Designation] | None = None
    lines: bool = False
    bag: bool = False
    telemetry: Path | None = None
    time_offset_s: float | None = None
    report: bool = True
    input_id: str | None = None


@dataclass
class Summary:
    """Saved in run.json. `rows` counts those of the job's main table, and `skipped` what was left
    out, by kind. A run is `complete` if it reached the end and could read every frame."""

    model: str | None = None
    provider: str | None = None
    complete: bool = False
    frames: int = 0
    seconds: float = 0.0
    rows: int = 0
    skipped: dict[str, int] = field(default_factory=dict)


def skipped_note(skipped: Mapping[str, int]) -> list[str]:
    """A sentence, if anything was skipped."""
    counts = ", ".join(f"{kind} ({count})" for kind, count in skipped.items() if count)
    return [f"Some of the input could not be used and was left out: {counts}."] if counts else []


class ResultsFolder:
    """A job's folder and its run.json. `names` are the files that the job can write."""

    def __init__(self, job: Job, names: Sequence[str]) -> None:
        self._job, self._started = job, time.perf_counter()
        names = [name for name in names if job.video or name != "annotated.mp4"]
        inputs = filter(None, (job.points, job.detections, job.telemetry, job.recording))
        self._folder = OwnedFolder(job.out, RECORD, names, job.overwrite, inputs)

    @contextmanager
    def writing(
        self,
        summary: Summary,
        settings: Settings,
        stopwatch: Stopwatch,
        skipped: Callable[[], Counter[str]] = Counter,
    ) -> Iterator[ExitStack]:
        """Whatever stops the job, the stack closes its files and run.json says how far it got.

        `skipped` counts what has been left out so far, with unread frames under "frames".
        """

        def describe() -> dict[str, Any]:
            summary.seconds = round(time.perf_counter() - self._started, 3)
            summary.skipped = dict(skipped())
            return {
                "format": _FORMAT,
                "version": __version__,
                "input": str(self._job.recording),
                "input_id": self._job.input_id,
                **asdict(summary),
                "stage_seconds": {k: round(s, 3) for k, s in stopwatch.seconds.copy().items()},
                "settings": asdict(settings),
            }

        with self._folder.writing(describe):
            try:
                with ExitStack() as stack:
                    yield stack
                summary.complete = not skipped()["frames"]
            except OSError as error:
                raise InputError(
                    f"The run stopped: {error.strerror or error}. {self._job.out} holds the "
                    f"results of the first {summary.frames} frames."
                ) from error
