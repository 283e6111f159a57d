"""Reads a recording and finds its objects, a few frames ahead of whatever uses them."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from typing import TypeVar

from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.detector import Detector
from aerial_track_range.errors import InputError
from aerial_track_range.frame import Frame
from aerial_track_range.jobs.job import Job
from aerial_track_range.recordings.queries import GivenDetections
from aerial_track_range.recordings.recording import open_recording
from aerial_track_range.settings import Settings
from aerial_track_range.timing import Stopwatch

_Item = TypeVar("_Item")


class Feed:
    """`model` and `provider` are None where the job gives its own boxes."""

    def __init__(self, job: Job, settings: Settings, images_only: bool = False) -> None:
        self._path = job.recording
        self.recording = open_recording(
            job.recording, settings, job.topics, job.telemetry, job.time_offset_s, images_only
        )
        self.model = self.provider = None
        if job.detections:
            self._boxes_of = GivenDetections(job.detections, settings.min_score).of
        else:
            detector = Detector(settings)
            self._boxes_of = detector.of
            self.model, self.provider = settings.model or "bundled", detector.provider

    @contextmanager
    def started(self, stopwatch: Stopwatch) -> Iterator[Iterator[tuple[Frame, Detections]]]:
        """Gives at least one frame, or refuses."""
        with closing(_ahead(self._detected(stopwatch))) as frames:
            if (first := next(frames, None)) is None:
                raise InputError(f"{self._path} holds no frame that can be read.")
            yield chain([first], frames)

    def _detected(self, stopwatch: Stopwatch) -> Generator[tuple[Frame, Detections], None, None]:
        frames = self.recording.frames()
        while True:
            with stopwatch("reading"):
                frame = next(frames, None)
            if frame is None:
                return
            with stopwatch("detection"):
                found = self._boxes_of(frame)
            yield frame, found


def _ahead(items: Generator[_Item, None, None], depth: int = 3) -> Generator[_Item, None, None]:
    """Works out the next few items on another thread, where OpenCV and ONNX Runtime run freely."""
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(depth))
        try:
            while (item := coming.popleft().result()) is not None:
                coming.append(pool.submit(next, items, None))
                yield item
        finally:
            pool.submit(items.close)
