"""A window of keyframes with known truth, whose errors are drawn here and not by the simulator."""

from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.estimation.observations import View
from aerial_track_range.estimation.window import Window
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.lens import Lens
from aerial_track_range.navigation.buffer import NavPoses
from aerial_track_range.navigation.grades import GRADES
from aerial_track_range.terrain.state import Poses

CAMERA = Camera(640, 360, 460.0, 460.0, 319.5, 179.5)
GRADE = GRADES["typical"]
_VELOCITY_MEMORY_S, _STEP_S = 10.0, 0.5


def flown(time_s):
    """A gentle turn at 8 m/s and 35 m up, with a rocking camera."""
    position_m = np.column_stack([8 * time_s, 0.6 * time_s**2, 35 + np.sin(time_s)])
    rocking = 0.06 * np.sin(np.outer(time_s, (2.1, 1.3, 0.9)))
    return position_m, rotations.exp(rocking) @ rotations.world_from_camera(55, 90)


@dataclass
class Synthetic:
    """`calibration` is the true one: focal, radial, clock, mount, tilt and yaw."""

    views: list
    nav_poses: NavPoses
    poses: Poses
    points_m: np.ndarray
    calibration: np.ndarray

    @property
    def window(self):
        """Starting from navigation's poses."""
        nav = self.nav_poses
        return Window(self.views, Poses(nav.stamp_ns, nav.position_m, nav.world_from_camera), nav)

    def with_rangefinder(self, gain=1.0):
        """Its beam runs along the camera's axis. The ground must be `level`."""
        nav, poses = self.nav_poses, self.poses
        range_m = gain * poses.position_m[:, 2:] / -poses.world_from_camera[:, 2:, 2]
        ends_m = nav.position_m + nav.world_from_camera[..., 2] * range_m
        views = [replace(v, rangefinder_m=end) for v, end in zip(self.views, ends_m, strict=True)]
        return replace(self, views=views)


def synthetic(
    seed, keyframes=8, features=150, noise_px=0.3, exact_hosts=False, errors=1.0, level=False
):
    """`errors` scales those of navigation and calibration. A feature's host is its last view."""
    rng, time_s = np.random.default_rng(seed), np.arange(keyframes) * _STEP_S
    stamps_ns, (position_m, attitude) = (time_s * NS).astype(np.int64), flown(time_s)
    tilt, yaw, jitter = np.radians(
        [GRADE.tilt_bias_deg, GRADE.yaw_bias_deg, GRADE.attitude_jitter_deg]
    )
    sigmas = [GRADE.focal, 0.1, GRADE.clock_s, *[0.7 * tilt] * 3, tilt, tilt, yaw]
    calibration = errors * rng.normal(0, sigmas)
    points_m = rng.uniform((20, -15, -4), (70, 25, 4), (features, 3)) * (1, 1, not level)

    rays = np.einsum("kfi,kij->kfj", points_m - position_m[:, None], attitude)
    rays = Lens(*calibration[:2]).uncorrected(rays / rays[..., 2:])
    shown = (abs(rays[..., :2]) < (0.65, 0.4)).all(axis=2)
    noise = rng.normal(0, noise_px / CAMERA.fx, rays[..., :2].shape)
    if exact_hosts:
        noise[keyframes - 1 - shown[::-1].argmax(axis=0), np.arange(features)] = 0
    rays[..., :2] += noise
    views = [
        View(int(stamp_ns), np.flatnonzero(own), each[own], 1 / CAMERA.fx)
        for stamp_ns, own, each in zip(stamps_ns, shown, rays, strict=True)
    ]

    # Navigation is read at the images' stamps, which are late.
    (late_m, late), (soon_m, soon) = (flown(time_s + calibration[2] + h) for h in (0, 1e-4))
    mount, tilted, turned = rotations.exp(
        np.array([calibration[3:6], [*calibration[6:8], 0], [0, 0, calibration[8]]])
    )
    late, soon = (turned.T @ tilted.T @ each @ mount.T for each in (late, soon))
    wander = 0.15 * np.array([tilt, tilt, yaw]) * _gauss_markov(rng, keyframes, _STEP_S / 5)
    shake = rotations.exp(errors * (wander + rng.normal(0, jitter, (keyframes, 3))))
    fine = 10
    velocity_error = _gauss_markov(rng, keyframes * fine, _STEP_S / fine / _VELOCITY_MEMORY_S)
    drift_m = (GRADE.velocity_mps * _STEP_S / fine * velocity_error.cumsum(axis=0))[::fine]
    drift_m += rng.normal(0, GRADE.position_jitter_m, (keyframes, 3)) - drift_m[-1]
    nav_poses = NavPoses(
        stamps_ns,
        late_m + errors * drift_m,
        (soon_m - late_m) / 1e-4,
        shake @ late,
        rotations.log(soon @ late.swapaxes(1, 2)) / 1e-4,
        np.full(keyframes, GRADE.position_jitter_m),
        np.full(keyframes, jitter),
        np.zeros(keyframes, int),
        np.ones(keyframes, bool),
    )
    return Synthetic(
        views, nav_poses, Poses(stamps_ns, position_m, attitude), points_m, calibration
    )


def _gauss_markov(rng, count, step):
    """Three series of unit variance. `step` is in correlation times."""
    series, kept = rng.standard_normal((count, 3)), np.exp(-step)
    for row in range(1, count):
        series[row] = kept * series[row - 1] + np.sqrt(1 - kept**2) * series[row]
    return series


def numeric_jacobian(function, size, step=1e-6):
    """By central differences, about a change of zero."""
    return np.stack([(function(e) - function(-e)) / (2 * step) for e in step * np.eye(size)], -1)
