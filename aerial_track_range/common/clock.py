"""Time, which comes only from stamps in nanoseconds."""

import enum

NS = 1_000_000_000
# Transport reorders images by a few frames. A looped bag or a reset clock steps back farther.
_LONGEST_REORDERING_NS = NS
STALE_WARNING = "An image is not stamped later than the last; such are dropped."


class Order(enum.Enum):
    LATER = enum.auto()
    STALE = enum.auto()
    RESTARTED = enum.auto()


class Timeline:
    """The one rule for a stamp that is no later than the last: it is stale, or time restarted."""

    def __init__(self) -> None:
        self._last_ns: int | None = None

    def advance(self, stamp_ns: int) -> Order:
        back_ns = -1 if self._last_ns is None else self._last_ns - stamp_ns
        if 0 <= back_ns <= _LONGEST_REORDERING_NS:
            return Order.STALE
        self._last_ns = stamp_ns
        return Order.LATER if back_ns < 0 else Order.RESTARTED
