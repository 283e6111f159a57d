"""In video, hands a box's verdict on to the next frame, so that an object takes few looks."""

from dataclasses import dataclass

import numpy as np

from aerial_track_range.common.arrays import Floats, Image, Ints, Rows
from aerial_track_range.common.classes import group_numbers
from aerial_track_range.common.clock import NS
from aerial_track_range.detection.detections import Detections
from aerial_track_range.detection.second_look import WORTH_A_LOOK, SecondLook
from aerial_track_range.geometry import boxes as box_math

# A verdict is the mean of about the last three looks, and is renewed as the view changes.
_LOOKS_AVERAGED, _STALE_S = 3, 0.7
# A box that overlaps the last one less may be on a neighbour, so it gets a look of its own.
_SAME_OBJECT_OVERLAP = 0.4
# Looks are rationed by a token bucket, which bounds what a crowd costs.
_LOOKS_A_FRAME, _MOST_SAVED = 8, 96


@dataclass(frozen=True)
class _Judgements(Rows):
    verdicts: Floats
    looks: Ints
    looked_ns: Ints


class VerdictMemory:
    def __init__(self, second_look: SecondLook) -> None:
        self._second_look, self._saved = second_look, _MOST_SAVED
        self._before: tuple[int, Detections, _Judgements] | None = None

    def judged(self, image: Image, stamp_ns: int | None, found: Detections) -> Detections:
        """A photo has no stamp, and shares no looks."""
        look = self._second_look
        if stamp_ns is None:
            verdicts, due = look.no_verdicts(found), found.scores >= WORTH_A_LOOK
            verdicts[due] = look.verdicts(image, found[due])
        else:
            verdicts = self.verdicts(image, stamp_ns, found)
        return look.judged(found, verdicts)

    def verdicts(self, image: Image, stamp_ns: int, found: Detections) -> Floats:
        """Where looks run short, they go to strong boxes whose verdicts are few or old."""
        now = self._recalled(stamp_ns, found)
        staleness = (stamp_ns - now.looked_ns) / (_STALE_S * NS) * (now.looks > 0)
        due = (now.looks < _LOOKS_AVERAGED) | (staleness > 1)
        due &= found.scores >= WORTH_A_LOOK
        # A look takes about 1 / (1 + looks)^2 off the variance of the mean.
        order = np.argsort(-found.scores * (1 + staleness) / (1 + now.looks) ** 2, kind="stable")
        rows = order[due[order]][: self._saved]
        self._saved = min(self._saved - len(rows) + _LOOKS_A_FRAME, _MOST_SAVED)
        now.looks[rows] = np.minimum(now.looks[rows] + 1, _LOOKS_AVERAGED)
        now.looked_ns[rows] = stamp_ns
        fresh = self._second_look.verdicts(image, found[rows])
        now.verdicts[rows] += (fresh - now.verdicts[rows]) / now.looks[rows, None]
        self._before = stamp_ns, found, now
        return now.verdicts

    def _recalled(self, stamp_ns: int, found: Detections) -> _Judgements:
        now = _Judgements(
            self._second_look.no_verdicts(found), *np.zeros((2, len(found)), np.int64)
        )
        if self._before is None:
            return now
        then_ns, then, judged = self._before
        if not 0 < stamp_ns - then_ns <= _STALE_S * NS:  # after a gap, or time has started again
            self._saved = _MOST_SAVED
        elif len(then := then[judged.looks > 0]):
            groups = group_numbers(np.concatenate([found.classes, then.classes]))
            fit = box_math.iou(found.boxes[:, None], then.boxes)
            fit *= groups[: len(found), None] == groups[len(found) :]
            same = fit.max(axis=1) > _SAME_OBJECT_OVERLAP
            now[same] = judged[judged.looks > 0][fit.argmax(axis=1)[same]]
        return now
