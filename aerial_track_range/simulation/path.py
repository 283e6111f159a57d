"""Where the simulated aircraft truly is."""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.spatial.transform import Rotation
from scipy.special import expit

from aerial_track_range.common.arrays import Floats
from aerial_track_range.geometry.rotations import body_from_camera
from aerial_track_range.simulation.ground import Ground
from aerial_track_range.simulation.scenario import Scenario

_STEP_S = 0.02
_MARGIN_S = 2.0
_GRAVITY = 9.81


class FlightPath:
    """A multirotor that follows the ground loosely, leans into its turns and rocks in the wind."""

    def __init__(self, scenario: Scenario, ground: Ground) -> None:
        rng = np.random.default_rng([scenario.seed, 2])
        times = np.arange(-_MARGIN_S, scenario.seconds + _MARGIN_S, _STEP_S)

        def sway(size: float, slowest_hz: float, fastest_hz: float) -> Floats:
            hertz, phase = rng.uniform(slowest_hz, fastest_hz, 3), rng.uniform(0, 2 * np.pi, 3)
            return size * np.sin(2 * np.pi * times[:, None] * hertz + phase).sum(1) / 1.22

        yaw = np.radians(90 - scenario.heading_deg) + np.zeros_like(times)
        speed = scenario.speed_mps * (1 + sway(0.03, 0.05, 0.2))
        if scenario.manoeuvre == "turn":
            yaw += rng.choice((-1, 1)) * np.radians(rng.uniform(6, 16)) * times
        elif scenario.manoeuvre == "hover":
            speed *= expit((0.45 * scenario.seconds - times) * 1.6)
        elif scenario.manoeuvre == "still":
            speed *= 0
        course = np.stack([np.cos(yaw), np.sin(yaw)], axis=1)
        level = cumulative_trapezoid(speed[:, None] * course, times, axis=0, initial=0)
        level -= level[round(_MARGIN_S / _STEP_S)]
        floor = maximum_filter1d(ground.height(*level.T).astype(float), round(1.5 / _STEP_S))
        up = gaussian_filter1d(floor, 0.8 / _STEP_S, mode="nearest") + scenario.height_m
        up += 1.5 * times.clip(-1) if scenario.manoeuvre == "climb" else 0
        gusts = np.stack([sway(0.04, 0.1, 0.4) for _ in range(3)], axis=1)
        self.position = CubicSpline(times, np.column_stack([level, up]) + gusts)

        east, north, _ = self.position(times, 2).T / _GRAVITY
        pitch = np.arctan(east * course[:, 0] + north * course[:, 1])
        roll = np.arctan(east * course[:, 1] - north * course[:, 0])
        rocking = np.stack([sway(np.radians(0.6), 0.2, 1.0) for _ in range(3)], axis=1)
        angles = np.stack([yaw, pitch, roll], axis=1) + rocking
        self._angles = CubicSpline(times, np.outer(yaw, (1, 0, 0)) if scenario.gimbal else angles)
        self.body_from_camera = body_from_camera(scenario.down_deg)
        self.camera_offset_m = np.array([0.12, 0.0, -0.06])

    def world_from_body(self, times_s: Floats | float) -> Floats:
        return Rotation.from_euler("ZYX", self._angles(times_s)).as_matrix()

    def camera_pose(self, time_s: float) -> tuple[Floats, Floats]:
        """The camera's position and `world_from_camera`."""
        body = self.world_from_body(time_s)
        return self.position(time_s) + body @ self.camera_offset_m, body @ self.body_from_camera
