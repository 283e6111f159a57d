"""Pairs the messages of two topics that carry the same stamp."""

import time
from collections.abc import Callable
from typing import Any

from aerial_track_range.navigation.fields import stamp_ns

_OVERDUE_S = 1.0


class StampJoin:
    """Calls `on_pair(first, second)` in order of arrival, with None for one that never came."""

    def __init__(self, on_pair: Callable[[Any, Any], None], depth: int) -> None:
        self._on_pair, self._depth = on_pair, depth
        self._waiting: dict[int, tuple[float, list[Any]]] = {}
        self._given_up: dict[int, float] = {}

    def add(self, side: int, message: Any) -> None:
        stamp = stamp_ns(message)
        if self._given_up.pop(stamp, None) is not None:
            return
        _, pair = self._waiting.setdefault(stamp, (time.monotonic(), [None, None]))
        pair[side] = message
        if pair[1 - side] is not None:
            # Each topic keeps its order, so what came before this pair will not be completed.
            while self._release() != stamp:
                pass
        elif len(self._waiting) > self._depth:
            self._release()

    def expire(self, patience_s: float) -> None:
        """Gives up on old messages; a partner that still turns up soon after is dropped."""
        now = time.monotonic()
        while self._waiting and now - next(iter(self._waiting.values()))[0] > patience_s:
            self._given_up[self._release()] = now
        self._given_up = {
            stamp: when for stamp, when in self._given_up.items() if now - when < 4 * patience_s
        }

    def _release(self) -> int:
        stamp = next(iter(self._waiting))
        self._on_pair(*self._waiting.pop(stamp)[1])
        return stamp


class Unanswered:
    """Tells when another node has for a while answered none of the messages that it was sent."""

    def __init__(self) -> None:
        self._since: float | None = None

    @property
    def overdue(self) -> bool:
        return self._since is not None and time.monotonic() - self._since > _OVERDUE_S

    def ask(self) -> bool:
        self._since = self._since or time.monotonic()
        return self.overdue

    def answer(self) -> None:
        self._since = None
