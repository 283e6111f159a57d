"""Reads a recording and finds its objects, a few frames ahead of whatever uses them."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

from aerial_track_range.common.errors import InputError
from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.detection.cadence import Cadence
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.detector import Detector
from aerial_track_range.frame import Frame
from aerial_track_range.jobs.ahead import ahead
from aerial_track_range.jobs.job import Job
from aerial_track_range.readers.formats.image_files import require_size
from aerial_track_range.readers.photos import PhotoFolder
from aerial_track_range.readers.queries import GivenDetections
from aerial_track_range.readers.recording import open_recording
from aerial_track_range.readers.video import Video
from aerial_track_range.settings import Settings

_Found = TypeVar("_Found")
_PIXELS_AHEAD, _MOST_AHEAD = 42_000_000, 20
_BRISK_FPS = 23


class Feed:
    """`model` and `provider` are None where the job gives its own boxes. Those cost nothing,
    and photos are far apart, so with either every frame is searched. `delivered` counts frames."""

    def __init__(
        self, job: Job, settings: Settings, images_only: bool = False, may_skip: bool = False
    ) -> None:
        self._path, self.delivered = job.recording, 0
        self.recording = open_recording(
            job.recording, settings, job.topics, job.telemetry, job.time_offset_s, images_only
        )
        self.model = self.provider = None
        self.skips = may_skip and not (job.detections or isinstance(self.recording, PhotoFolder))
        if job.detections:
            self._boxes_of = GivenDetections(job.detections, settings.min_score).of
        else:
            detector = Detector(settings, self.skips)
            self._boxes_of = detector.of
            self.model, self.provider = settings.model or "bundled", detector.provider

    def skipped(self) -> Counter[str]:
        """What the recording has left out so far. It is copied, since another thread counts on."""
        return +self.recording.skipped.copy()

    @contextmanager
    def started(self, stopwatch: Stopwatch) -> Iterator[Iterator[tuple[Frame, Detections]]]:
        """Gives at least one frame, or refuses."""
        with self._started(stopwatch, self._boxes_of) as frames:
            yield frames

    @contextmanager
    def skipping(
        self, stopwatch: Stopwatch, cadence: Cadence, anyway: Collection[object], hasty: bool
    ) -> Iterator[Iterator[tuple[Frame, Detections | None]]]:
        """As `started`, but searches only the frames that are due, or whose number is `anyway`.

        With `hasty`, a brisk video's frames are not even decoded where the others can do without.
        """
        if isinstance(self.recording, Video):
            self.recording.decodes_all = (
                not hasty or bool(anyway) or self.recording.fps < _BRISK_FPS
            )

        def search(frame: Frame) -> Detections | None:
            due = cadence.due(frame.stamp_ns, frame.number in anyway, possible=frame.decoded)
            return self._boxes_of(frame) if due else None

        with self._started(stopwatch, search) as frames:
            yield frames

    @contextmanager
    def _started(
        self, stopwatch: Stopwatch, search: Callable[[Frame], _Found]
    ) -> Iterator[Iterator[tuple[Frame, _Found]]]:
        """Reading and searching each have a thread, on which the libraries run freely."""

        def searched(frames: Iterator[Frame]) -> Iterator[tuple[Frame, _Found]]:
            for frame in frames:
                with stopwatch("detection"):
                    found = search(frame)
                self.delivered += 1
                yield frame, found

        read = stopwatch.each("reading", self.recording.frames())
        if (first := next(read, None)) is None:
            raise InputError(f"{self._path} holds no frame that can be read.")
        require_size(first.size, self._path)
        # To overlap, the stages must be more than one search apart.
        depth = min(
            max(_PIXELS_AHEAD // math.prod(first.size), 2), _MOST_AHEAD if self.skips else 3
        )
        with ahead(chain([first], read), depth) as frames, ahead(searched(frames), depth) as pairs:
            yield pairs
