"""Runs a node's heavy work off the executor's thread, so that no odometry is lost meanwhile."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any


class Worker:
    """Holds the newest `depth` jobs and drops older ones, which keeps the delay bounded."""

    def __init__(self, work: Callable[..., None], depth: int = 1) -> None:
        self._work = work
        self._jobs: deque[tuple[Any, ...]] = deque(maxlen=depth)
        self._changed = threading.Condition()
        self._stopping, self.dropped = False, 0
        self.failure: BaseException | None = None
        self._thread = threading.Thread(target=self._loop)
        self._thread.start()

    def offer(self, *arguments: Any) -> None:
        with self._changed:
            self.dropped += len(self._jobs) == self._jobs.maxlen
            self._jobs.append(arguments)
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _loop(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._stopping)
                if self._stopping:
                    return
                arguments = self._jobs.popleft()
            try:
                self._work(*arguments)
            except Exception as error:  # the main thread raises it, so the process ends
                self.failure = error
                return
