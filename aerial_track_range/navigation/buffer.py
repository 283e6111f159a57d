"""Keeps the aircraft's readings, and says where they put the camera at any moment."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Rows
from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.navigation.config import CLIMB, TRAVEL, TURNING, Sampling
from aerial_track_range.navigation.gimbal_samples import GimbalSamples
from aerial_track_range.navigation.grades import GRADES, Grade
from aerial_track_range.navigation.readings import (
    LOOKAHEAD_NS,
    BodyAttitude,
    BodyPose,
    BodyPosition,
    Fix,
    GimbalAttitude,
    Mount,
    RangefinderReturn,
    Sensors,
)
from aerial_track_range.navigation.series import Series, Smoothed

_FACING_NORTH = rotations.exp(np.pi / 2 * rotations.UP)
_RATE_STEP_S = 0.01


@dataclass(frozen=True)
class NavPoses(Rows):
    """Navigation's view of the camera. Rates are in world axes; sigmas are of the noise alone."""

    stamp_ns: Ints
    position_m: Floats
    velocity_mps: Floats
    world_from_camera: Floats
    turn_rate: Floats
    position_sigma_m: Floats
    attitude_sigma: Floats
    epoch: Ints
    known: Bools

    def other_epochs(self, anchor: int) -> list[Bools]:
        """The rows of each epoch but that of the row `anchor`."""
        return [self.epoch == each for each in set(self.epoch) - {self.epoch[anchor]}]

    def moved_to(self, stamp_ns: Ints) -> "NavPoses":
        """Extrapolated by the rates, for small changes of the clock offset."""
        ahead_s = (stamp_ns - self.stamp_ns)[:, None] / NS
        return replace(
            self,
            stamp_ns=stamp_ns,
            position_m=self.position_m + self.velocity_mps * ahead_s,
            world_from_camera=rotations.exp(self.turn_rate * ahead_s) @ self.world_from_camera,
        )


@dataclass(frozen=True)
class GimbalSample:
    """One sample as it came, in the world's axes."""

    stamp_ns: int
    world_from_camera: Floats
    stamp_sigma_s: float


class Navigation:
    """Answers use no reading stamped more than 0.25 s after the current frame."""

    def __init__(self, grade: str) -> None:
        self._declared = GRADES[grade]
        # Height comes from other sensors, so it can flow while the place repeats or is rounded.
        self._positions, self._heights = Series(2, TRAVEL), Series(1, CLIMB)
        # Quaternions are stored doubled, so that small differences are in radians.
        self._attitudes, self._gimbal = Series(4, TURNING), Series(4, TURNING)
        self._gimbal_against, self._samples = "heading", GimbalSamples()
        self._mount: Mount | None = None
        self._fixes: deque[Fix] = deque(maxlen=64)
        self._returns: deque[RangefinderReturn] = deque(maxlen=128)
        self._until_ns = 0
        self._anchored = (0, 0)
        self.anchor: Anchor | None = None
        self.position_only = False

    def add_measurements(self, sensors: Sensors) -> None:
        self._mount, self.position_only = sensors.mount, sensors.position_only
        self._declared = sensors.grade or self._declared
        for reading in sensors.readings:
            if isinstance(reading, BodyPose | BodyPosition):
                if np.isfinite(reading.position_m).all() and (
                    isinstance(reading, BodyPosition)
                    or _add_turn(self._attitudes, reading.stamp_ns, reading.quaternion_xyzw)
                ):
                    self._positions.add(reading.stamp_ns, reading.position_m[:2])
                    self._heights.add(reading.stamp_ns, reading.position_m[2:])
            elif isinstance(reading, BodyAttitude):
                _add_turn(self._attitudes, reading.stamp_ns, reading.quaternion_xyzw)
            elif isinstance(reading, GimbalAttitude):
                if reading.against != self._gimbal_against:  # it has switched its mode
                    self._gimbal, self._gimbal_against = Series(4, TURNING), reading.against
                if _add_turn(self._gimbal, reading.stamp_ns, reading.quaternion_xyzw):
                    self._samples.add(reading)
            elif isinstance(reading, RangefinderReturn):
                self._returns.append(reading)
            elif reading.plausible:
                self._fixes.append(reading)

    def advance(self, stamp_ns: int, sensors: Sensors) -> None:
        """Take in a frame's readings, and make that frame the current one."""
        self._until_ns = stamp_ns + LOOKAHEAD_NS
        self.add_measurements(sensors)
        due = [fix for fix in self._fixes if fix.stamp_ns <= stamp_ns]
        if due:
            self._fixes = deque((fix for fix in self._fixes if fix.stamp_ns > stamp_ns), 64)
            self._pair(due[-1])

    @property
    def grade(self) -> Grade:
        """The declared grade, or a worse one where the positions jitter like that one's."""
        jitter_m, hold_s = self._positions.quality(self._until_ns)
        shown = [g for g in GRADES.values() if jitter_m > g.position_jitter_m / 2 and not hold_s]
        worst = max([self._declared, *shown], key=lambda grade: grade.velocity_mps)
        if worst is self._declared:
            return worst
        return Grade(*map(max, vars(worst).values(), vars(self._declared).values()))

    @property
    def hold_s(self) -> float:
        """How long positions repeat between updates, over which time their errors are shared."""
        return self._positions.quality(self._until_ns)[1]

    @property
    def unmounted(self) -> Flag:
        mounted = self._mount is not None or bool(self._samples) or self.position_only
        return NONE if mounted else Flag.NO_MOUNT

    @property
    def has_positions(self) -> bool:
        return self._positions.last is not None

    @property
    def slow_gimbal(self) -> bool:
        """Whether the attitude between the gimbal's samples has to come from the images."""
        now_ns = self._until_ns - LOOKAHEAD_NS
        return not self.position_only and self._samples.sparse(now_ns, self._until_ns)

    def gimbal_sample(self, stamp_ns: int) -> GimbalSample:
        """The last one up to this stamp, or else the first. It needs a pose and a `slow_gimbal`."""
        sample = self._samples.latest(stamp_ns, self._until_ns)
        assert sample
        attitude = self._attitudes.at(np.array([sample.stamp_ns]), self._until_ns)
        assert attitude
        body, turn = map(rotations.from_quaternion, (attitude.value, sample.quaternion_xyzw))
        camera = _on_gimbal(body, turn[None], sample.against)[0]
        return GimbalSample(sample.stamp_ns, camera, sample.stamp_sigma_s)

    def camera_poses(self, stamps_ns: Ints) -> NavPoses | None:
        """With `position_only` the attitudes mean nothing, and with a `slow_gimbal` they are the
        last sample's. Their sigma is then infinite."""
        if (place := self._place(stamps_ns)) is None or self.unmounted:
            return None
        grade = self.grade
        jitter_m = max(
            grade.position_jitter_m,
            *(s.quality(self._until_ns)[0] for s in (self._positions, self._heights)),
        )
        sigma_m, count = np.hypot(jitter_m * place.gain, place.drift), len(stamps_ns)
        if self.position_only:
            still = np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3))
            unknown = np.full(count, np.inf)
            return NavPoses(
                stamps_ns,
                place.value,
                place.rate,
                *still,
                sigma_m,
                unknown,
                place.epoch,
                place.known,
            )
        if (attitude := self._attitudes.at(stamps_ns, self._until_ns)) is None:
            return None
        body = _now_and_soon(attitude)
        known, turning = place.known & attitude.known, attitude
        if self.slow_gimbal:
            sample = self.gimbal_sample(int(stamps_ns.max()))
            camera = np.tile(sample.world_from_camera, (2 * count, 1, 1))
            known &= stamps_ns - sample.stamp_ns < Sampling.gimbal_age_s * NS
            turning = replace(attitude, drift=np.full(count, np.inf))
        elif (gimbal := self._gimbal.at(stamps_ns, self._until_ns)) is not None:
            camera = _on_gimbal(body, _now_and_soon(gimbal), self._gimbal_against)
            known, turning = known & gimbal.known, gimbal
        elif self._mount is not None and not self._mount.gimballed:
            base = _level(body) if self._mount.stabilised else body
            camera = base @ self._mount.body_from_camera
        else:
            return None
        now, soon = np.split(camera, 2)
        offset_m = np.zeros(3) if self._mount is None else self._mount.offset_m
        shake = max(
            np.radians(grade.attitude_jitter_deg), self._attitudes.quality(self._until_ns)[0]
        )
        return NavPoses(
            stamps_ns,
            place.value + body[: len(now)] @ offset_m,
            place.rate,
            now,
            rotations.log(soon @ now.transpose(0, 2, 1)) / _RATE_STEP_S,
            sigma_m,
            np.hypot(shake * turning.gain, turning.drift),
            place.epoch + attitude.epoch,
            known,
        )

    def body_pose(self, stamp_ns: int) -> tuple[Floats, Floats] | None:
        """The body's position, and world_from_body."""
        stamps_ns = np.array([stamp_ns])
        place, attitude = self._place(stamps_ns), self._attitudes.at(stamps_ns, self._until_ns)
        if place is None or attitude is None:
            return None
        return place.value[0], rotations.from_quaternion(attitude.value[0])

    def rangefinder_hit(self, stamp_ns: int) -> Floats | None:
        """Where in the world the rangefinder's beam ended at about this moment."""
        recent = [
            e
            for e in self._returns
            if abs(e.stamp_ns - stamp_ns) < LOOKAHEAD_NS and e.stamp_ns <= self._until_ns
        ]
        if not recent:
            return None
        nearest = min(recent, key=lambda each: abs(each.stamp_ns - stamp_ns))
        body = self.body_pose(nearest.stamp_ns)
        return None if body is None else body[0] + body[1] @ nearest.point_m

    def _place(self, stamps_ns: Ints) -> Smoothed | None:
        level, up = (
            series.at(stamps_ns, self._until_ns) for series in (self._positions, self._heights)
        )
        if level is None or up is None:
            return None
        value, rate = np.hstack([level.value, up.value]), np.hstack([level.rate, up.rate])
        return replace(level, value=value, rate=rate, epoch=level.epoch + up.epoch)

    def _pair(self, fix: Fix) -> None:
        """Moves the anchor to the aircraft, averaging the fixes since odometry last stepped."""
        place = self._place(np.array([fix.stamp_ns]))
        if place is None or not place.known[0]:
            return
        epoch, count = int(place.epoch[0]), self._anchored[1]
        count = min(count + 1, Sampling.fixes_averaged) if epoch == self._anchored[0] else 1
        geodetic = (fix.latitude_deg, fix.longitude_deg, fix.altitude_m)
        position_m = place.value[0]
        if self.anchor is not None and count > 1:
            expected_m = self.anchor.to_local(np.array(geodetic))
            position_m = expected_m + (position_m - expected_m) / count
        self.anchor, self._anchored = Anchor(geodetic, position_m, fix.datum), (epoch, count)


def _on_gimbal(world_from_body: Floats, turn: Floats, against: str) -> Floats:
    """The `world_from_camera` for a gimbal's turn against north, the heading or the body."""
    base = world_from_body if against == "body" else _level(world_from_body)
    return (_FACING_NORTH if against == "north" else base) @ turn @ rotations.BODY_FROM_OPTICAL


def _level(world_from_body: Floats) -> Floats:
    """With the body's heading, and no roll or pitch."""
    yaw = np.arctan2(world_from_body[:, 1, 0], world_from_body[:, 0, 0])
    return rotations.exp(yaw[:, None] * rotations.UP)


def _add_turn(series: Series, stamp_ns: int, quaternion: Floats) -> bool:
    """False for what is no rotation, such as the zeros that an autopilot sends at start."""
    if not rotations.is_rotation(quaternion):
        return False
    flipped = series.last is not None and series.last @ quaternion < 0
    series.add(stamp_ns, quaternion * (-2 if flipped else 2) / float(np.linalg.norm(quaternion)))
    return True


def _now_and_soon(turn: Smoothed) -> Floats:
    return rotations.from_quaternion(np.vstack([turn.value, turn.value + turn.rate * _RATE_STEP_S]))
