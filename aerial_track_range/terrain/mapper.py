"""The terrain stage for video: causal, with a full adjustment only at keyframes."""

import numpy as np

from aerial_track_range.flags import NONE, Flag
from aerial_track_range.frame import NS, Sensors
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.navigation import CameraPoses, Navigation
from aerial_track_range.motion.features import Features
from aerial_track_range.settings import Settings
from aerial_track_range.terrain import report
from aerial_track_range.terrain.calibration import CLOCK, FOCAL
from aerial_track_range.terrain.odometry import VisualOdometry
from aerial_track_range.terrain.state import TerrainState


class TerrainMapper:
    """Turns feature tracks and readings into a refined pose and the landmarks in view."""

    def __init__(self, settings: Settings) -> None:
        self.navigation = Navigation(settings.navigation)
        self._resets = self._last_ns = 0
        self._odometry = VisualOdometry(self.navigation)
        self._ground_up_m = np.nan

    @property
    def keyframe_stamps(self) -> set[int]:
        keyframes = self._odometry.keyframes
        return set(keyframes.stamp_ns.tolist()) if keyframes else set()

    def _reset(self) -> None:
        """Forgets all that the images showed. Navigation notices a restarted clock by itself."""
        self._resets += self._odometry.restarts + 1
        self._odometry = VisualOdometry(self.navigation)
        self._ground_up_m = np.nan

    def update(self, stamp_ns: int, features: Features, sensors: Sensors) -> TerrainState:
        if stamp_ns < self._last_ns:
            self._reset()
        self._last_ns = stamp_ns
        navigation, odometry, camera = self.navigation, self._odometry, sensors.camera
        navigation.advance(stamp_ns, sensors)
        exposed_ns = stamp_ns - round(odometry.calibration.value[CLOCK] * NS)
        told = navigation.camera_poses(np.array([exposed_ns]))
        if camera is None or told is None or not told.known[0]:
            return TerrainState(self._missing(camera, told), camera, resets=self._resets + odometry.restarts)

        position_m, attitude = odometry.update(report.view_of(stamp_ns, features, camera), told, camera)
        calibration = odometry.calibration
        landmarks = odometry.landmarks(features.ids, camera, position_m, attitude)
        if len(landmarks) > 20 and odometry.scale_sigma < 0.1:
            self._ground_up_m = float(np.quantile(landmarks.position_m[::4, 2], 0.3))
        return TerrainState(
            odometry.flags,
            camera,
            report.viewpoint(position_m, attitude, calibration.covariance, navigation.grade),
            calibration.lens,
            landmarks,
            odometry.scale_sigma,
            float(np.sqrt(calibration.covariance[FOCAL, FOCAL])),
            float(calibration.value[CLOCK]),
            odometry.map.world_from_map,
            self._resets + odometry.restarts,
            navigation.anchor,
            self._ground_up_m,
            navigation.echo(exposed_ns),
            odometry.keyframes,
        )

    def _missing(self, camera: Camera | None, told: CameraPoses | None) -> Flag:
        flags = Flag.NO_CAMERA if camera is None else NONE
        if not self.navigation.heard:
            return flags | Flag.NO_NAVIGATION
        lost = told is None or not told.known[0]
        return flags | (self.navigation.unmounted or (Flag.NO_NAVIGATION if lost else NONE))
