"""What the terrain stage knows at one frame: all that ranging needs from it."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from aerial_track_range.common.arrays import Bools, Floats, Ints, Rows
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.geometry.lens import Lens

Pose = tuple[Floats, Floats]
"""A position, and `world_from_camera`."""


@dataclass(frozen=True)
class Landmarks(Rows):
    """`sigma` is each one's own relative error in depth, apart from the shared scale error.

    One that is not `in_sight` is only remembered, and something may now hide it.
    """

    position_m: Floats
    sigma: Floats
    in_sight: Bools

    @classmethod
    def none(cls) -> "Landmarks":
        return cls(np.zeros((0, 3)), np.zeros(0), np.zeros(0, bool))

    @property
    def ground_up_m(self) -> float:
        """The level of the ground, which is below most of what stands on it."""
        return float(np.quantile(self.position_m[::4, 2], 0.3)) if len(self) > 20 else np.nan


@dataclass(frozen=True)
class Poses(Rows):
    stamp_ns: Ints
    position_m: Floats
    world_from_camera: Floats

    def at(self, index: int) -> Pose:
        return self.position_m[index], self.world_from_camera[index]


@dataclass(frozen=True)
class Viewpoint:
    """The refined camera pose in the odometry frame, with the errors that all ranges share.

    Angles are in radians. `position_sigma_m` is against the Earth, not against odometry.
    """

    position_m: Floats
    world_from_camera: Floats
    position_sigma_m: float
    tilt_sigma: float
    yaw_sigma: float


@dataclass(frozen=True)
class TerrainState:
    """`scale_sigma` and `focal_sigma` are relative; the first is shared by every landmark.

    Each refinement moves the whole solution a little. `world_from_map` is the 4 by 4 similarity
    that has built up, so the map frame is one in which still things stay still; it starts again
    when `resets` changes. `ground_up_m` is the level of the ground last seen, and `rangefinder_m`
    the point that its beam hit. `keyframes` are the earlier views behind the landmarks.
    `aircraft_m` is the position while there is no viewpoint for want of an attitude, and
    `velocity_mps` and `turn_rate` are navigation's.
    """

    flags: Flag = NONE
    camera: Camera | None = None
    viewpoint: Viewpoint | None = None
    lens: Lens = field(default_factory=Lens)
    landmarks: Landmarks = field(default_factory=Landmarks.none)
    scale_sigma: float = np.inf
    focal_sigma: float = 0.0
    clock_offset_s: float = 0.0
    world_from_map: Floats = field(default_factory=lambda: np.eye(4))
    resets: int = 0
    anchor: Anchor | None = None
    ground_up_m: float = np.nan
    rangefinder_m: Floats | None = None
    keyframes: Poses | None = None
    aircraft_m: Floats | None = None
    velocity_mps: Floats = field(default_factory=lambda: np.zeros(3))
    turn_rate: Floats = field(default_factory=lambda: np.zeros(3))

    @property
    def camera_m(self) -> Floats:
        """NaN where unknown."""
        known = self.viewpoint.position_m if self.viewpoint else self.aircraft_m
        return np.full(3, np.nan) if known is None else known

    @property
    def camera_geodetic(self) -> Floats:
        return self.anchor.near(self.camera_m) if self.anchor else np.full(3, np.nan)

    def later(self, seconds: float) -> "TerrainState":
        """With the camera moved on at its velocity and turn rate."""
        position_m = self.camera_m + self.velocity_mps * seconds
        if self.viewpoint is None:
            return replace(self, aircraft_m=position_m)
        attitude = cv2.Rodrigues(self.turn_rate * seconds)[0] @ self.viewpoint.world_from_camera
        view = replace(self.viewpoint, position_m=position_m, world_from_camera=attitude)
        return replace(self, viewpoint=view)

    def pixels(self, points_m: Floats) -> Floats:
        """Where points of the world appear. It needs a camera and a viewpoint."""
        assert self.camera and self.viewpoint
        seen = (points_m - self.viewpoint.position_m) @ self.viewpoint.world_from_camera
        return self.camera.pixels(self.lens.uncorrected(seen))

    @property
    def height_datum(self) -> str:
        return self.anchor.datum if self.anchor else ""
