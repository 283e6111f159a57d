"""Adds up the time that each stage takes. It is only reported, and never changes a result."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - start

    def each(self, stage: str, items: Iterator[_Item]) -> Iterator[_Item]:
        """Times the making of each item, none of which may be None."""
        while True:
            with self(stage):
                item = next(items, None)
            if item is None:
                return
            yield item
