"""What the sensors other than the camera say."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.clock import NS
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.navigation.grades import Grade

# How far past a frame's stamp its readings may reach.
LOOKAHEAD_NS = NS // 4


@dataclass(frozen=True)
class BodyPose:
    """Odometry: the body (forward, left, up) in the world (east, north, up)."""

    stamp_ns: int
    position_m: Floats
    quaternion_xyzw: Floats


@dataclass(frozen=True)
class BodyPosition:
    """With `BodyAttitude`, a pose whose halves have stamps of their own."""

    stamp_ns: int
    position_m: Floats


@dataclass(frozen=True)
class BodyAttitude:
    stamp_ns: int
    quaternion_xyzw: Floats


@dataclass(frozen=True)
class GimbalAttitude:
    """The camera's forward, left, up axes against the body, or else against the horizon and
    either north or the body's heading. `stamp_sigma_s` is above 0 where the stamp is only the time
    of arrival."""

    stamp_ns: int
    quaternion_xyzw: Floats
    against: Literal["north", "heading", "body"]
    stamp_sigma_s: float = 0.0


@dataclass(frozen=True)
class Fix:
    """A GNSS position. `datum` names what the altitude is measured from."""

    stamp_ns: int
    latitude_deg: float
    longitude_deg: float
    altitude_m: float
    datum: str = "WGS 84 ellipsoid"

    @property
    def geodetic(self) -> tuple[float, float, float]:
        return self.latitude_deg, self.longitude_deg, self.altitude_m

    @property
    def plausible(self) -> bool:
        return bool(plausible(*self.geodetic))


def plausible(latitude_deg: Any, longitude_deg: Any, altitude_m: Any) -> Any:
    """False for unscaled integers, NaN, and the 0, 0 of a receiver without a fix. Takes arrays."""
    latitude, longitude = abs(latitude_deg), abs(longitude_deg)
    placed = (latitude <= 90) & (longitude <= 180) & (latitude + longitude > 1e-6)
    return placed & (abs(altitude_m) < 1e5)


@dataclass(frozen=True)
class RangefinderReturn:
    """Where a rangefinder's beam ended, in body axes."""

    stamp_ns: int
    point_m: Floats


def rangefinder_sigma(range_m: float) -> float:
    """Relative. Small lidars are sold as good to 1% or 0.1 m."""
    return math.hypot(0.01, 0.1 / range_m)


Reading = BodyPose | BodyPosition | BodyAttitude | GimbalAttitude | Fix | RangefinderReturn


@dataclass(frozen=True)
class Mount:
    """Where the camera sits on the body. A `stabilised` one follows only its heading. Of a
    `gimballed` one, only the offset counts."""

    body_from_camera: Floats
    offset_m: Floats
    stabilised: bool = False
    gimballed: bool = False


@dataclass(frozen=True)
class AttitudePrior:
    """Where the camera points in this frame, to a few degrees."""

    world_from_camera: Floats


@dataclass(frozen=True)
class Sensors:
    """`camera` is for the image's own size. `readings` are new since the last frame.

    A `grade` replaces the one in the settings. With `position_only`, the attitude is to come from
    the images, and a `attitude_prior` serves until it does.
    """

    camera: Camera | None = None
    mount: Mount | None = None
    readings: tuple[Reading, ...] = ()
    world_frame: str = "map"
    grade: Grade | None = None
    position_only: bool = False
    attitude_prior: AttitudePrior | None = None

    @property
    def body_pose(self) -> BodyPose | None:
        """A photo has only one."""
        return next((each for each in self.readings if isinstance(each, BodyPose)), None)
