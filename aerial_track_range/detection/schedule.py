"""In which frames the detector runs."""

import enum
from collections.abc import Collection
from copy import deepcopy

from aerial_track_range.common.clock import NS, Order, Timeline
from aerial_track_range.frame import Frame

# Containers round stamps to a millisecond.
_SLACK_S = 0.002


class Cadence:
    """Due about every `gap_s`: at the frame that comes nearest, or else the later one.

    A track starts at an object's second detection, so at most 2 * `gap_s` after it appears. For
    the same reason the first two frames are due.
    """

    def __init__(self, gap_s: float) -> None:
        self.gap_s, self._owed = gap_s, 2
        self._last_ns = self._due_ns = 0

    def due(self, stamp_ns: int, anyway: bool = False, possible: bool = True) -> bool:
        step_s, self._last_ns = (stamp_ns - self._last_ns) / NS, stamp_ns
        waited_s = abs(stamp_ns - self._due_ns) / NS + step_s / 2
        wanted = anyway or self._owed or not self.gap_s or waited_s > self.gap_s + _SLACK_S
        if wanted and possible:
            self._due_ns, self._owed = stamp_ns, max(self._owed - 1, 0)
        return bool(wanted and possible)


class Action(enum.Flag):
    DROP = enum.auto()
    PREDICT = enum.auto()
    DETECT = enum.auto()
    RESET = enum.auto()


class Schedule:
    """What becomes of each frame. The detector also runs in those whose number is in `always`.

    It goes by stamps and numbers alone, so a copy that is run ahead foresees its decisions.
    """

    def __init__(self, gap_s: float, always: Collection[int] = ()) -> None:
        self._timeline, self._cadence = Timeline(), Cadence(gap_s)
        self._always = frozenset(always)

    def restart(self) -> None:
        self._cadence = Cadence(self._cadence.gap_s)

    def next(self, frame: Frame, anyway: bool = False) -> Action:
        if (order := self._timeline.advance(frame.stamp_ns)) is Order.STALE:
            return Action.DROP
        if order is Order.RESTARTED:
            self.restart()
            self._cadence.due(frame.stamp_ns)
            return Action.RESET | Action.DETECT
        anyway |= frame.number in self._always
        due = self._cadence.due(frame.stamp_ns, anyway, possible=frame.decoded)
        return Action.DETECT if due else Action.PREDICT

    def copy(self) -> "Schedule":
        return deepcopy(self)
