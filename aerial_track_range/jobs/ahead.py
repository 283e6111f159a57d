"""Works out the next few items on another thread."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")


@contextmanager
def ahead(items: Iterator[_Item], depth: int) -> Iterator[Iterator[_Item]]:
    """No item may be None."""
    pool = ThreadPoolExecutor(1)

    def ready() -> Iterator[_Item]:
        coming = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item

    try:
        yield ready()
    finally:
        pool.shutdown(cancel_futures=True)
