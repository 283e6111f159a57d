"""The steps that video and photos share on either side of an adjustment."""

from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation.bundle_adjustment import Solution
from aerial_track_range.estimation.calibration import MOUNT, YAW
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.motion.features import Features
from aerial_track_range.navigation.grades import Grade
from aerial_track_range.terrain.state import Viewpoint

WORST_SCALE_SIGMA = 0.25
_WORST_MISFIT = 4.0
_WORST_ERROR_PX = 1.0


def view_of(stamp_ns: int, features: Features, camera: Camera) -> View:
    rays = camera.rays(features.pixels)
    usable = np.abs(rays).max(axis=1, initial=0) < 3
    return View(stamp_ns, features.ids[usable], rays[usable], features.pixel_size / camera.fx)


def agrees(solution: Solution) -> bool:
    """Whether the images fit each other, and navigation fits them about as its grade says."""
    worst = max(solution.misfit.position, solution.misfit.attitude / 2)
    return worst < _WORST_MISFIT and solution.error_px < _WORST_ERROR_PX


def inflate_by_chi2(solution: Solution) -> Solution:
    """Navigation that fits worse than its grade is taken to be that much worse."""
    factor = np.sqrt(max(1.0, solution.misfit.position / 1.5, solution.misfit.attitude / 1.5))
    return replace(solution, scale_sigma=solution.scale_sigma * factor)


def viewpoint(
    position_m: Floats, world_from_camera: Floats, covariance: Floats, grade: Grade
) -> Viewpoint:
    """`covariance` is the calibration's."""
    to_world = np.hstack([world_from_camera, np.eye(3)])
    angles = slice(MOUNT.start, YAW + 1)
    variance = np.diag(to_world @ covariance[angles, angles] @ to_world.T)
    variance = variance + np.radians(grade.attitude_jitter_deg) ** 2
    tilt, yaw = np.sqrt([variance[:2].mean(), variance[2]])
    return Viewpoint(position_m, world_from_camera, grade.position_bias_m, float(tilt), float(yaw))
