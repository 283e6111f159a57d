"""What the jobs share: their description, their folder of results, and run.json."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from aerial_track_range import __version__
from aerial_track_range.errors import InputError
from aerial_track_range.lock.status import Designation
from aerial_track_range.settings import Settings
from aerial_track_range.timing import Stopwatch

_FORMAT = 1
_SPARE_BYTES = 4096
Progress = Callable[[int, int], object]
"""Gets the frames done and their total, which is 0 where it is unknown."""


def silent(done: int, total: int) -> None:
    """The progress report of a caller that wants none."""


@dataclass(frozen=True)
class Job:
    """What to process, beyond the settings. `topics` chooses among a bag's topics by role.

    `lock` is a frame's number and the object to lock in it. `lines` prints each sighting, and
    `bag` also writes the results as ROS messages. `time_offset_s` runs from the first position in
    the `telemetry` to the video's first frame.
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


@dataclass
class Summary:
    """Saved in run.json. `rows` counts those of the job's main table."""

    model: str | None = None
    provider: str | None = None
    complete: bool = False
    frames: int = 0
    seconds: float = 0.0
    rows: int = 0


class ResultsFolder:
    """Refuses at once to replace anything unasked, and removes nothing until there is a result."""

    def __init__(self, job: Job, names: Sequence[str]) -> None:
        self._job = job
        self._earlier = [job.out / n for n in (*names, "run.json") if (job.out / n).exists()]
        for path in (job.points, job.detections, job.telemetry, job.recording):
            if path and any(map(path.samefile, self._earlier)):
                raise InputError(
                    f"The results would replace the input {path}. Choose another --out."
                )
        if self._earlier and not job.overwrite:
            raise InputError(
                f"{job.out} already holds {self._earlier[0].name}. Choose another --out, or add "
                "--overwrite."
            )
        self._started = time.perf_counter()

    @contextmanager
    def writing(
        self, summary: Summary, settings: Settings, stopwatch: Stopwatch
    ) -> Iterator[ExitStack]:
        """Whatever stops the job, the stack closes its files and run.json says how far it got."""
        self._job.out.mkdir(parents=True, exist_ok=True)
        for path in self._earlier:
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        with (self._job.out / "run.json").open("wb", buffering=0) as record:
            # Room is taken now, so that a full disk cannot keep the outcome from being told.
            record.write(self._record(summary, settings, stopwatch) + b" " * _SPARE_BYTES)
            try:
                with ExitStack() as stack:
                    yield stack
                summary.complete = True
            except OSError as error:
                raise InputError(
                    f"The run stopped: {error.strerror or error}. {self._job.out} holds the "
                    f"results of the first {summary.frames} frames."
                ) from error
            finally:
                record.seek(0)
                record.truncate(record.write(self._record(summary, settings, stopwatch)))

    def _record(self, summary: Summary, settings: Settings, stopwatch: Stopwatch) -> bytes:
        summary.seconds = round(time.perf_counter() - self._started, 3)
        content = {
            "format": _FORMAT,
            "version": __version__,
            "input": str(self._job.recording),
            **asdict(summary),
            "stage_seconds": {stage: round(s, 3) for stage, s in stopwatch.seconds.copy().items()},
            "settings": asdict(settings),
        }
        return (json.dumps(content, indent=2) + "\n").encode()
