"""One verdict for the zone. It is clear only on evidence that is present, fresh and whole."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.classes import group_of
from aerial_track_range.common.clock import NS
from aerial_track_range.frame import Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.changes import Changes
from aerial_track_range.landing.inspection import Findings
from aerial_track_range.landing.relief import Relief
from aerial_track_range.landing.visibility import Liveness
from aerial_track_range.settings import Settings

STALE_NS = NS // 2
_WARM_UP_NS, _HOLD_NS = NS // 2, 3 * NS // 10
_REASONS = {"person": "person", "vehicle": "vehicle", "two_wheeler": "vehicle"}


@dataclass(frozen=True)
class Verdict:
    """`moving_px` counts the image's pixels in the zone. `anomaly` is the zone's highest score."""

    zone: Literal["clear", "blocked", "unknown"]
    reasons: tuple[str, ...] = ()
    moving_px: float = np.nan
    anomaly: float = np.nan


class VerdictFilter:
    """A zone that cannot be seen is unknown, whatever seems to be in it. Else a blocker makes it
    blocked, and any other doubt unknown.

    A zone that was blocked when the ground was forgotten stays unknown, since what blocked it can
    no longer be seen to leave.
    """

    def __init__(self) -> None:
        self._warm_ns = self._last_ns = 0
        self._liveness = Liveness()
        self._blocked: tuple[int, tuple[str, ...]] | None = None
        self._memory_lost = False

    def update(
        self,
        frame: Frame,
        changes: Changes,
        zone: Floats | None,
        findings: Findings,
        relief: Relief,
        tracked: bool,
        settings: Settings,
    ) -> Verdict:
        """`zone` is None where its size in metres cannot be turned into pixels. `tracked` says that
        the detector and the tracker have answered lately."""
        now_ns, blind = frame.stamp_ns, self._blind(frame, changes) or list(findings.hidden)
        doubts = ["warm_up"] * (now_ns < self._warm_ns) + ["no_tracks"] * (not tracked)
        doubts = ["ground_forgotten"] if self._memory_lost else doubts
        if zone is None:
            return Verdict("unknown", (*(blind or doubts), "no_scale"))
        if (box_math.clipped(zone, *frame.size) != zone).any():
            doubts.append("zone_out_of_view")
        measures = _measures(changes, zone, frame.size)
        if blind:
            return Verdict("unknown", tuple(blind), *measures)

        blockers = sorted({_REASONS.get(group_of(s.name), "object") for s in findings.objects})
        blockers += ["motion"] * findings.moving + ["anomaly"] * findings.arrived
        blockers += ["slope"] * (relief.slope_deg > settings.landing_slope_deg)
        blockers += ["rough"] * (relief.roughness_m > settings.landing_roughness_m)
        if blockers:
            self._blocked = now_ns, tuple(blockers)
        elif self._blocked and not doubts and abs(now_ns - self._blocked[0]) > _HOLD_NS:
            self._blocked = None
        if self._blocked and (blockers or not doubts):
            return Verdict("blocked", self._blocked[1], *measures)
        doubts = doubts or ["unexplained"] * findings.unexplained
        return Verdict("unknown" if doubts else "clear", tuple(doubts), *measures)

    def _blind(self, frame: Frame, changes: Changes) -> list[str]:
        """Why the image as a whole is no evidence, if it is none."""
        now_ns = frame.stamp_ns
        gap, self._last_ns = not 0 < now_ns - self._last_ns <= STALE_NS, now_ns
        if changes.forgot:
            self._warm_ns = now_ns + _WARM_UP_NS
            self._memory_lost = self._memory_lost or bool(self._blocked)
            self._liveness.restart(now_ns)
            return []
        if changes.now_from_before is None:
            return [changes.trouble]
        self._liveness.update(now_ns, changes.now_from_before, frame.size)
        return ["stale"] * (gap or self._liveness.frozen(now_ns))


def _measures(changes: Changes, zone: Floats, size: tuple[int, int]) -> tuple[float, float]:
    if changes.moving is None or changes.anomalies is None:
        return np.nan, np.nan
    moving, scores = (_within(m, zone, size) for m in (changes.moving, changes.anomalies.scores))
    return moving.sum() * np.prod(size) / changes.moving.size, scores.max(initial=0)


def _within(cells: Floats, zone: Floats, size: tuple[int, int]) -> Floats:
    corners = (zone * np.tile(np.divide(cells.shape[::-1], size), 2)).clip(0)
    (x1, y1), (x2, y2) = np.floor(corners[:2]).astype(int), np.ceil(corners[2:]).astype(int)
    return cells[y1:y2, x1:x2]
