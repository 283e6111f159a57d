"""Draws what an aircraft's sensors would have said about a flight, at a navigation grade."""

from dataclasses import replace
from itertools import accumulate

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.geometry import rotations
from aerial_track_range.navigation.grades import GRADES, Grade
from aerial_track_range.navigation.readings import BodyPose, Mount
from aerial_track_range.simulation.world import World

ODOMETRY_HZ = 30.0
START_NS = 1_780_000_000 * NS
SIMULATED_GRADES = {"exact": Grade(0, 0, 0, 0, 0, 0, 0, 0), **GRADES}


class SensedFlight:
    """Odometry at 30 Hz, the calibration that the user holds, and how late the images are stamped.

    The velocity error is first-order Gauss-Markov, with a time constant between 4 and 30 s.
    """

    def __init__(self, world: World, grade: Grade, draw: int) -> None:
        rng = np.random.default_rng([world.scenario.seed, 7, draw])
        self.times_s = np.arange(-1.0, world.scenario.seconds + 0.5, 1 / ODOMETRY_HZ) + 0.011
        shape = (len(self.times_s), 3)
        keep = np.exp(-1 / (ODOMETRY_HZ * np.exp(rng.uniform(np.log(4), np.log(30)))))
        kicks = rng.normal(0, np.sqrt(1 - keep**2), shape)
        kicks[0] = rng.normal(size=3)
        velocity_error = grade.velocity_mps * np.array(
            [*accumulate(kicks, lambda a, b: keep * a + b)]
        )
        error_m = rng.normal(0, grade.position_bias_m, 3) + velocity_error.cumsum(0) / ODOMETRY_HZ
        self.position_m = (
            world.path.position(self.times_s)
            + error_m
            + rng.normal(0, grade.position_jitter_m, shape)
        )
        self.velocity_mps = world.path.position(self.times_s, 1) + velocity_error

        bias = np.radians(rng.normal(0, [grade.tilt_bias_deg] * 2 + [grade.yaw_bias_deg]))
        jitter = np.radians(rng.normal(0, grade.attitude_jitter_deg, shape))
        self.world_from_body = rotations.exp(bias + jitter) @ world.path.world_from_body(
            self.times_s
        )
        stretch = float(np.exp(rng.normal(0, grade.focal)))
        self.camera = replace(
            world.camera, fx=world.camera.fx * stretch, fy=world.camera.fy * stretch
        )
        self.clock_offset_s = float(rng.choice((-1, 1))) * grade.clock_s
        self.mount = Mount(world.path.body_from_camera, world.path.camera_offset_m)

    def image_stamp_ns(self, time_s: float) -> int:
        return START_NS + round((time_s + self.clock_offset_s) * NS)

    def poses(self) -> list[BodyPose]:
        stamps_ns = (START_NS + (self.times_s * NS).astype(np.int64)).tolist()
        return list(
            map(BodyPose, stamps_ns, self.position_m, rotations.to_quaternion(self.world_from_body))
        )
