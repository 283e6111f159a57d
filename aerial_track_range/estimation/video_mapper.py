"""The terrain stage for video: causal, with a full adjustment only at keyframes."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.estimation import report
from aerial_track_range.estimation.calibration import CLOCK, FOCAL
from aerial_track_range.estimation.odometry import VisualOdometry
from aerial_track_range.motion.features import Features
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.navigation.readings import Sensors
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.state import TerrainState


class VideoMapper:
    """Turns feature tracks and readings into a refined pose and the landmarks in view."""

    delay = 0

    def __init__(self, settings: Settings) -> None:
        self.navigation = Navigation(settings.navigation)
        self._odometry: VisualOdometry | None = None
        self._resets = self._late_ns = 0
        self._ground_up_m = np.nan

    @property
    def keyframe_stamps(self) -> set[int]:
        keyframes = self._odometry.keyframes if self._odometry else None
        return set(keyframes.stamp_ns.tolist()) if keyframes else set()

    def reset(self) -> None:
        """Forgets the terrain and what was learned of the camera, but not the readings."""
        self._resets += 1 + (self._odometry.restarts if self._odometry else 0)
        self._odometry, self._late_ns, self._ground_up_m = None, 0, np.nan

    def add_measurements(self, sensors: Sensors) -> None:
        self.navigation.add_measurements(sensors)

    def flush(self) -> Iterator[TerrainState]:
        return iter(())

    def update(self, stamp_ns: int, features: Features, sensors: Sensors) -> TerrainState:
        if sensors.position_only != self.navigation.position_only and self._odometry:
            self.reset()  # the map rests on attitudes that are no longer believed
        navigation, camera = self.navigation, sensors.camera
        navigation.advance(stamp_ns, sensors)
        nav_poses = navigation.camera_poses(np.array([stamp_ns - self._late_ns]))
        if camera is None or nav_poses is None or not nav_poses.known[0]:
            missing = NONE if nav_poses and nav_poses.known[0] else Flag.NO_NAVIGATION
            if navigation.has_positions:
                missing = navigation.unmounted or missing
            return TerrainState(missing | (NONE if camera else Flag.NO_CAMERA), camera)

        self._odometry = odometry = self._odometry or VisualOdometry(navigation, camera)
        seen = report.view_of(stamp_ns, features, camera)
        pose = odometry.update(seen, nav_poses, camera, sensors.attitude_prior)
        calibration, grade = odometry.calibration, navigation.grade
        focal_sigma, clock_sigma_s = np.sqrt(
            np.diag(calibration.covariance)[[FOCAL, CLOCK]]
        ).tolist()
        self._late_ns = round(calibration.value[CLOCK] * NS)
        view = report.viewpoint(*pose, calibration.covariance, grade)
        untimely_m = clock_sigma_s * float(np.linalg.norm(nav_poses.velocity_mps))
        wander_m = math.hypot(untimely_m, nav_poses.position_sigma_m[0], grade.position_bias_m)
        view = replace(view, position_sigma_m=wander_m) if sensors.grade else view
        if pointing := odometry.pointing_sigma:
            tilt, yaw = (math.hypot(each, pointing) for each in (view.tilt_sigma, view.yaw_sigma))
            view = replace(view, tilt_sigma=tilt, yaw_sigma=yaw)
        if navigation.position_only:
            if not odometry.carried.known:
                flags = odometry.flags | Flag.NO_ATTITUDE
                return TerrainState(
                    flags,
                    camera,
                    lens=calibration.lens,
                    focal_sigma=focal_sigma,
                    anchor=navigation.anchor,
                    aircraft_m=pose[0],
                )
            east, north, up = odometry.carried.sigma.tolist()
            view = replace(view, tilt_sigma=math.hypot(east, north) / 2**0.5, yaw_sigma=up)
        landmarks = odometry.landmarks(features.ids, pose)
        if len(landmarks) > 20 and odometry.scale_sigma < 0.1 + 1.5 * camera.spread:
            self._ground_up_m = landmarks.ground_up_m
        return TerrainState(
            odometry.flags,
            camera,
            view,
            calibration.lens,
            landmarks,
            odometry.scale_sigma,
            focal_sigma,
            float(calibration.value[CLOCK]),
            odometry.map.world_from_map,
            self._resets + odometry.restarts,
            navigation.anchor,
            self._ground_up_m,
            navigation.rangefinder_hit(stamp_ns - self._late_ns),
            odometry.keyframes,
            velocity_mps=nav_poses.velocity_mps[0],
            turn_rate=odometry.turn_rate,
        )
