"""The terrain stage for video: causal, with a full adjustment only at keyframes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.common.statistics import quadrature
from aerial_track_range.estimation.calibration import viewpoint
from aerial_track_range.estimation.config import Keyframes
from aerial_track_range.estimation.observations import View
from aerial_track_range.estimation.odometry import VisualOdometry
from aerial_track_range.estimation.state import CLOCK, FOCAL, lens_of
from aerial_track_range.motion.features import Features
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.navigation.readings import Sensors
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.state import TerrainState


class VideoMapper:
    """Turns feature tracks and readings into a refined pose and the landmarks in view."""

    delay = 0

    def __init__(self, settings: Settings) -> None:
        self._navigation, self._resets = Navigation(settings.navigation), 0
        self._odometry: VisualOdometry | None = None
        self._late_ns, self._ground_up_m = 0, np.nan

    @property
    def keyframe_stamps(self) -> set[int]:
        window = self._odometry and self._odometry.window
        return {view.stamp_ns for view in window.views} if window else set()

    def reset(self) -> None:
        """Forgets the terrain and what was learned of the camera, but not the readings."""
        self._resets += 1 + (self._odometry.restarts if self._odometry else 0)
        self._odometry, self._late_ns, self._ground_up_m = None, 0, np.nan

    def add_measurements(self, sensors: Sensors) -> None:
        """Of a frame that gets no `update`."""
        self._navigation.add_measurements(sensors)

    def flush(self) -> Iterator[TerrainState]:
        return iter(())

    def update(self, stamp_ns: int, features: Features, sensors: Sensors) -> TerrainState:
        navigation, camera = self._navigation, sensors.camera
        if sensors.position_only != navigation.position_only and self._odometry:
            self.reset()  # the map rests on attitudes that are no longer believed
        navigation.advance(stamp_ns, sensors)
        nav = navigation.camera_poses(np.array([stamp_ns - self._late_ns]))
        if camera is None or nav is None or not nav.known[0]:
            missing = NONE if nav and nav.known[0] else Flag.NO_NAVIGATION
            if navigation.has_positions:
                missing = navigation.unmounted or missing
            return TerrainState(missing | (NONE if camera else Flag.NO_CAMERA), camera)

        self._odometry = odometry = self._odometry or VisualOdometry(navigation, camera)
        rangefinder_m = navigation.rangefinder_hit(stamp_ns - self._late_ns)
        grade = navigation.grade
        view = View.of(stamp_ns, features, camera, rangefinder_m)
        pose = odometry.update(view, nav, camera, sensors.attitude_prior)
        calibration, covariance = odometry.calibration.value, odometry.calibration.covariance
        focal_sigma, clock_sigma_s = np.sqrt(np.diag(covariance)[[FOCAL, CLOCK]]).tolist()
        self._late_ns, lens = round(calibration[CLOCK] * NS), lens_of(calibration)
        state = TerrainState(
            odometry.flags, camera, lens=lens, focal_sigma=focal_sigma, anchor=navigation.anchor
        )
        if navigation.position_only and not odometry.attitude.known:
            return replace(state, flags=state.flags | Flag.NO_ATTITUDE, aircraft_m=pose[0])

        seen_from = viewpoint(*pose, covariance, grade)
        if sensors.grade:  # a log, which may be coarse and badly lined up with its video
            untimely_m = clock_sigma_s * float(np.linalg.norm(nav.velocity_mps))
            sigma_m = quadrature(untimely_m, nav.position_sigma_m[0], grade.position_bias_m)
            seen_from = replace(seen_from, position_sigma_m=sigma_m)
        east, north, yaw = odometry.attitude.sigma.tolist()
        tilt = quadrature(east, north) / 2**0.5
        if navigation.position_only:
            seen_from = replace(seen_from, tilt_sigma=tilt, yaw_sigma=yaw)
        elif navigation.slow_gimbal:
            tilt, yaw = (
                quadrature(seen_from.tilt_sigma, tilt),
                quadrature(seen_from.yaw_sigma, tilt),
            )
            seen_from = replace(seen_from, tilt_sigma=tilt, yaw_sigma=yaw)
        landmarks = odometry.landmarks(features.ids, pose)
        if odometry.scale_sigma < Keyframes.good_sigma + 2 * camera.spread and np.isfinite(
            up_m := landmarks.ground_up_m
        ):
            self._ground_up_m = up_m
        return replace(
            state,
            viewpoint=seen_from,
            landmarks=landmarks,
            scale_sigma=odometry.scale_sigma,
            clock_offset_s=float(calibration[CLOCK]),
            world_from_map=odometry.map.world_from_map,
            resets=self._resets + odometry.restarts,
            ground_up_m=self._ground_up_m,
            rangefinder_m=rangefinder_m,
            keyframes=odometry.window.poses if odometry.window else None,
            velocity_mps=nav.velocity_mps[0],
            turn_rate=odometry.attitude.turn_rate,
        )
