"""Runs a detector on a thread of its own, so that it overlaps with the other stages."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from aerial_track_range.detection.detections import Detections
from aerial_track_range.frame import Frame

Detect = Callable[[Frame], Detections]


class BackgroundDetector:
    """Calling it waits for a frame's detections, whether or not they were started early."""

    def __init__(self, detect: Detect) -> None:
        self._detect, self._thread = detect, ThreadPoolExecutor(1)
        self._started: dict[tuple[int, int], Future[Detections]] = {}

    def start(self, frame: Frame) -> None:
        self._started[frame.number, frame.stamp_ns] = self._thread.submit(self._detect, frame)

    def __call__(self, frame: Frame) -> Detections:
        started = self._started.pop((frame.number, frame.stamp_ns), None)
        return (started or self._thread.submit(self._detect, frame)).result()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
