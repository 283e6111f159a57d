"""Which frames of a video are searched. It goes by their stamps alone."""

from aerial_track_range.common.clock import NS

_SLACK_S = 0.002
_AT_THE_START = 2


class Cadence:
    """Searches about every `gap_s`: the frame that comes nearest, or else the later one.

    A track starts at an object's second sighting, so at most 2 * `gap_s` after it appears.
    """

    def __init__(self, gap_s: float) -> None:
        self._gap_s, self._owed = gap_s, _AT_THE_START
        self._last_ns = self._searched_ns = 0

    def due(self, stamp_ns: int, anyway: bool = False, possible: bool = True) -> bool:
        step_s, self._last_ns = (stamp_ns - self._last_ns) / NS, stamp_ns
        if step_s < -1:  # time has started again
            self._owed = _AT_THE_START
        if not possible:
            return False
        waited_s = (stamp_ns - self._searched_ns) / NS + step_s / 2
        if (
            anyway
            or self._owed
            or step_s <= 0
            or not self._gap_s
            or waited_s > self._gap_s + _SLACK_S
        ):
            self._searched_ns, self._owed = stamp_ns, max(self._owed - 1, 0)
            return True
        return False
