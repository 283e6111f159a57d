"""Reads a recording and starts its detector, a few frames ahead of whatever uses them."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain

from aerial_track_range.common.clock import STALE_WARNING
from aerial_track_range.common.errors import InputError
from aerial_track_range.common.timing import Stopwatch
from aerial_track_range.detection.background import BackgroundDetector
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.detector import Detector
from aerial_track_range.detection.schedule import Action, Schedule
from aerial_track_range.frame import Frame
from aerial_track_range.jobs.ahead import ahead
from aerial_track_range.jobs.job import Job
from aerial_track_range.readers.formats.image_files import require_size
from aerial_track_range.readers.photos import PhotoFolder
from aerial_track_range.readers.queries import GivenDetections
from aerial_track_range.readers.recording import open_recording
from aerial_track_range.settings import Settings

# 250 MB of colour images, and at most a second or so of video.
_PIXELS_AHEAD, _MOST_AHEAD, _LEAST_AHEAD = 84_000_000, 40, 5
_STALE = "frames out of order"

_log = logging.getLogger(__name__)


class Feed:
    """`model` and `provider` are None where the job gives its own boxes. Those cost nothing,
    and photos are far apart, so with either nothing `skips`. `detect` gives a frame's boxes."""

    def __init__(
        self, job: Job, settings: Settings, images_only: bool = False, may_skip: bool = False
    ) -> None:
        self._path, self._stale, self._stopwatch = job.recording, 0, Stopwatch()
        self.recording = open_recording(
            job.recording, settings, job.topics, job.telemetry, job.time_offset_s, images_only
        )
        self.model = self.provider = None
        self.photos = isinstance(self.recording, PhotoFolder)
        self.skips = may_skip and not (job.detections or self.photos)
        if job.detections:
            self._boxes_of = GivenDetections(job.detections, settings.min_score).of
        else:
            detector = Detector(settings, self.skips)
            self._boxes_of = detector.of
            self.model, self.provider = settings.model or "bundled", detector.provider
        self.detect = BackgroundDetector(self._timed_boxes)

    def skipped(self) -> Counter[str]:
        """What has been left out so far. It is copied, since another thread counts on."""
        return self.recording.skipped.copy() + Counter({_STALE: self._stale})

    @contextmanager
    def started(
        self, stopwatch: Stopwatch, schedule: Schedule | None = None
    ) -> Iterator[Iterator[tuple[Frame, Action]]]:
        """Gives at least one frame, or refuses. The detector is started on each frame for which
        the `schedule` says so, or on all without one."""
        self._stopwatch, read = stopwatch, stopwatch.each("reading", self.recording.frames())
        if (first := next(read, None)) is None:
            raise InputError(f"{self._path} holds no frame that can be read.")
        require_size(first.size, self._path)
        # For the threads to overlap, they must be more than one run of the detector apart.
        depth = min(_PIXELS_AHEAD // math.prod(first.size), _MOST_AHEAD) if self.skips else 0
        planned = (self._plan(frame, schedule) for frame in chain([first], read))
        with closing(self.detect), ahead(planned, max(depth, _LEAST_AHEAD)) as frames:
            yield frames

    def _plan(self, frame: Frame, schedule: Schedule | None) -> tuple[Frame, Action]:
        action = schedule.next(frame) if schedule else Action.DETECT
        if Action.DETECT in action:
            self.detect.start(frame)
        elif action is Action.DROP:
            if not self._stale:
                _log.warning(STALE_WARNING)
            self._stale += 1
        return frame, action

    def _timed_boxes(self, frame: Frame) -> Detections:
        with self._stopwatch("detection"):
            return self._boxes_of(frame)
