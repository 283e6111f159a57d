"""Tells a frame that came out of order from a clock that started again."""

import enum

from aerial_track_range.frame import NS


class Order(enum.Enum):
    NEXT = enum.auto()
    STALE = enum.auto()
    RESTART = enum.auto()


class FrameOrder:
    """A stamp up to a second old is stale; an older one means a looped bag or a reset clock."""

    def __init__(self) -> None:
        self._last_ns: int | None = None

    def judge(self, stamp_ns: int) -> Order:
        behind_ns = -1 if self._last_ns is None else self._last_ns - stamp_ns
        if 0 <= behind_ns <= NS:
            return Order.STALE
        self._last_ns = stamp_ns
        return Order.RESTART if behind_ns > 0 else Order.NEXT
