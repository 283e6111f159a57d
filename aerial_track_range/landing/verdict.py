"""One verdict for the zone. It is clear only on evidence that is present, fresh and whole."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aerial_track_range.arrays import Floats
from aerial_track_range.classes import group_of
from aerial_track_range.frame import NS, Frame
from aerial_track_range.geometry import boxes as box_math
from aerial_track_range.landing.changes import Changes
from aerial_track_range.landing.ground import Relief
from aerial_track_range.settings import Settings
from aerial_track_range.tracking.tracks import Tracks

STALE_NS = NS // 2
_WARM_UP_NS, _HOLD_NS = NS // 2, 3 * NS // 10
_LEAST_KNOWN = 0.97
_REASONS = {"person": "person", "vehicle": "vehicle", "two_wheeler": "vehicle"}


@dataclass(frozen=True)
class Verdict:
    """`moving_px` counts the image's pixels in the zone. `anomaly` is the zone's highest score."""

    zone: Literal["clear", "blocked", "unknown"]
    reasons: tuple[str, ...] = ()
    moving_px: float = np.nan
    anomaly: float = np.nan


class Judge:
    """A zone that was blocked when the ground was forgotten stays unknown: whatever blocked it may
    since have been learned as ground."""

    def __init__(self) -> None:
        self._warm_ns = self._last_ns = self._changed_ns = 0
        self._last_sample = b""
        self._blocked: tuple[int, tuple[str, ...]] | None = None
        self._tainted = False

    def judge(
        self,
        frame: Frame,
        changes: Changes,
        zone: Floats | None,
        tracks: Tracks,
        relief: Relief,
        settings: Settings,
    ) -> Verdict:
        """`zone` is None where its size in metres cannot be turned into pixels."""
        doubts, blockers, measures = self._doubts(frame, changes), [], (np.nan, np.nan)
        if zone is None:
            return Verdict("unknown", (*doubts, "no_scale"))
        if (box_math.clipped(zone, *frame.size) != zone).any():
            doubts.append("zone_out_of_view")
        inside = tracks.classes[box_math.shared_area(tracks.boxes, zone) > 0].tolist()
        blockers += sorted({_REASONS.get(group_of(name), "object") for name in inside})
        if changes.moving is not None and changes.anomalies:
            found = changes.anomalies
            moving, new, scores, known = (
                _within(each, zone, frame.size)
                for each in (changes.moving, found.mask, found.scores, found.known)
            )
            measures = (
                moving.sum() * np.prod(frame.size) / changes.moving.size,
                scores.max(initial=0),
            )
            blockers += ["motion"] * bool(moving.any()) + ["anomaly"] * bool(new.any())
            if not doubts and known.sum() <= _LEAST_KNOWN * known.size:
                doubts.append("unseen_ground")
        blockers += ["slope"] * (relief.slope_deg > settings.landing_slope_deg)
        blockers += ["rough"] * (relief.roughness_m > settings.landing_roughness_m)

        if blockers:
            self._blocked = frame.stamp_ns, tuple(blockers)
        elif self._blocked and not doubts and abs(frame.stamp_ns - self._blocked[0]) > _HOLD_NS:
            self._blocked = None
        if blockers or (self._blocked and not doubts):
            return Verdict("blocked", self._blocked[1] if self._blocked else (), *measures)
        return Verdict("unknown" if doubts else "clear", tuple(doubts), *measures)

    def _doubts(self, frame: Frame, changes: Changes) -> list[str]:
        now_ns, sample = frame.stamp_ns, frame.image[::7, ::7].tobytes()
        if sample != self._last_sample:
            self._changed_ns, self._last_sample = now_ns, sample
        gap = not 0 < now_ns - self._last_ns <= STALE_NS
        self._last_ns = now_ns
        if changes.forgot:
            self._warm_ns, self._tainted = (
                now_ns + _WARM_UP_NS,
                self._tainted or bool(self._blocked),
            )
        if self._tainted:
            return ["ground_forgotten"]
        if now_ns < self._warm_ns and changes.trouble in ("", "unmatched"):
            return ["warm_up"]
        if changes.trouble:
            return [changes.trouble]
        return ["stale"] * (gap or abs(now_ns - self._changed_ns) > STALE_NS)


def _within(cells: Floats, zone: Floats, size: tuple[int, int]) -> Floats:
    corners = (zone * np.tile(np.divide(cells.shape[::-1], size), 2)).clip(0)
    (x1, y1), (x2, y2) = np.floor(corners[:2]).astype(int), np.ceil(corners[2:]).astype(int)
    return cells[y1:y2, x1:x2]
