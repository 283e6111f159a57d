"""Hands out a log's readings in step with a video's frames."""

import logging

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import attitude_quaternions, world_from_camera
from aerial_track_range.navigation.grades import Grade
from aerial_track_range.navigation.readings import (
    LOOKAHEAD_NS,
    AttitudePrior,
    BodyAttitude,
    BodyPosition,
    Fix,
    GimbalAttitude,
    Reading,
    Sensors,
)
from aerial_track_range.navigation.rig import GIMBAL_OVERRIDDEN, Rig
from aerial_track_range.readers.telemetry.grading import SLOW_S
from aerial_track_range.readers.telemetry.log import Log, Timed
from aerial_track_range.settings import Settings

_HISTORY_S = 5.0
_FIX_EVERY_S = 0.5
# The images carry the attitude between a gimbal's samples, which PX4 sends once a second.
_SLOWEST_GIMBAL_S = 2.2

_log = logging.getLogger(__name__)


def attitude_source(log: Log, settings: Settings) -> str:
    """`mount`, `gimbal`, or `images` where the log does not say often enough where the camera
    points."""
    steady = log.body.period_s < SLOW_S
    if steady and settings.mount_down_deg is not None:
        return "mount"
    if steady and log.gimbal.period_s < _SLOWEST_GIMBAL_S:
        return "gimbal"
    return "gimbal" if log.gimbal.period_s < SLOW_S and log.gimbal_against == "north" else "images"


class _Stream:
    def __init__(self, timed: Timed, offset_s: float) -> None:
        self.timed = timed.in_order()
        self._stamps_ns = ((self.timed.time_s - offset_s) * NS).round().astype(np.int64)
        self._next = int(np.searchsorted(self._stamps_ns, -_HISTORY_S * NS))

    def until(self, end_ns: int) -> list[tuple[int, Floats]]:
        """The rows that have not been given yet."""
        start = self._next
        self._next = max(start, int(self._stamps_ns.searchsorted(end_ns, "right")))
        rows = slice(start, self._next)
        return list(zip(self._stamps_ns[rows].tolist(), self.timed.values[rows], strict=True))


class Playback:
    """`offset_s` is the log's time at the video's first frame, which is stamped 0."""

    def __init__(
        self, log: Log, offset_s: float, grade: Grade, settings: Settings, rig: Rig
    ) -> None:
        self._log, self._grade, self._source = log, grade, attitude_source(log, settings)
        self._mount = rig.fixed_mount if self._source == "mount" else None
        if settings.mount_down_deg is not None and self._mount is None:
            _log.warning(
                "mount_down_deg is not used: %s has too few of the aircraft's angles.", log.path
            )
        if self._source == "mount" and len(log.gimbal):
            _log.warning(GIMBAL_OVERRIDDEN)
        elif self._source == "gimbal":
            self._mount = rig.gimbal_mount
        self._attitude_prior, self._prior_ns = rig.attitude_prior, 0
        self._places = _Stream(log.places.local, offset_s)
        self._focal = _Stream(log.focal_mm, offset_s)
        self.focal_mm = float(log.focal_mm.values[0, 0]) if len(log.focal_mm) else None
        north = log.gimbal_against == "north"
        self._angles = _Stream(log.gimbal if north else Timed.none(), offset_s)
        body = log.body
        if self._source == "gimbal" and north and body.period_s >= SLOW_S:
            # The body's attitude then only turns the mount's offset, for which the camera's serves.
            body = Timed(log.gimbal.time_s, log.gimbal.values * (1, 0, 0))
        self._body = _Stream(Timed(body.time_s, attitude_quaternions(body.values, 90)), offset_s)
        turns = attitude_quaternions(log.gimbal.values, 0)
        self._gimbal = _Stream(Timed(log.gimbal.time_s, turns), offset_s)
        period_s = log.places.local.period_s
        self._hold_ns = round(1.5 * NS * period_s) if SLOW_S <= period_s < 10 else 0
        self._held: BodyPosition | None = None
        self._fix_ns = -NS * 10

    def focal_at(self, stamp_ns: int) -> float | None:
        if logged := self._focal.until(stamp_ns + NS // 200):
            self.focal_mm = float(logged[-1][1][0])
        return self.focal_mm

    def sensors(self, stamp_ns: int, camera: Camera | None) -> Sensors:
        until_ns = stamp_ns + LOOKAHEAD_NS
        readings = self._place_readings(until_ns)
        if self._source == "images":
            for _, (heading, pitch, roll) in self._angles.until(stamp_ns)[-1:]:
                self._attitude_prior = AttitudePrior(world_from_camera(-pitch, heading, roll))
                self._prior_ns = stamp_ns
        else:
            readings += [BodyAttitude(*each) for each in self._body.until(until_ns)]
        if self._source == "gimbal":
            against = self._log.gimbal_against
            readings += [GimbalAttitude(*each, against) for each in self._gimbal.until(until_ns)]
        # A look stays for a moment, so that it reaches a frame that is searched.
        attitude_prior = self._attitude_prior if stamp_ns - self._prior_ns < LOOKAHEAD_NS else None
        blind = self._source == "images"
        return Sensors(
            camera, self._mount, tuple(readings), "map", self._grade, blind, attitude_prior
        )

    def _place_readings(self, until_ns: int) -> list[Reading]:
        """A slow log's last position is repeated, so that it counts as held and not as lost."""
        places = [BodyPosition(*each) for each in self._places.until(until_ns)]
        readings: list[Reading] = list(places)
        origin = self._log.places.origin
        if places:
            first, self._held = places[0], places[-1]
            if origin and first.stamp_ns - self._fix_ns > _FIX_EVERY_S * NS:
                self._fix_ns = first.stamp_ns
                latitude, longitude, altitude = origin.to_geodetic(first.position_m[None])[
                    0
                ].tolist()
                readings.append(Fix(first.stamp_ns, latitude, longitude, altitude, origin.datum))
        elif self._held and until_ns - self._held.stamp_ns < self._hold_ns:
            readings.append(BodyPosition(until_ns, self._held.position_m))
        return readings
