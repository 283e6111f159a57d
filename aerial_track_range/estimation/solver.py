"""Adjusts a video's window: chooses where to start and what to hold, and keeps the calibration."""

from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.estimation import gross_errors, visual_attitude
from aerial_track_range.estimation.calibration import Calibration, focal_sigma
from aerial_track_range.estimation.config import Integrity, Keyframes, Noise, VisualAttitude
from aerial_track_range.estimation.factors.navigation_attitude import attitude_covariance
from aerial_track_range.estimation.integrity import IntegrityMonitor, consistent
from aerial_track_range.estimation.solution import Solution
from aerial_track_range.estimation.state import CLOCK, FOCAL, YAW, corrected_attitude, lens_of
from aerial_track_range.estimation.window import Window
from aerial_track_range.estimation.window_adjustment import adjust_window
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import UP
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.terrain.state import Poses


class WindowSolver:
    """A focal length that is guessed, or that has changed, is held unless the window shows it.

    A gimbal in straight flight does not, and small faults of the features would pull it anywhere.
    """

    def __init__(self, navigation: Navigation, camera: Camera) -> None:
        self._navigation, self.camera = navigation, camera
        self.calibration, self.integrity = Calibration(), IntegrityMonitor()
        self._ground_normal, self._focal_observable = UP, False
        self.restart()

    @property
    def focal_sigma(self) -> float:
        return focal_sigma(self._navigation.grade, self.camera)

    @property
    def _focal_held(self) -> bool:
        rough = self.camera.spread > 0 or self.integrity.lens_replaced
        return rough and not self._focal_observable

    def solve(self, window: Window, cold: bool) -> Solution | None:
        """A `cold` window starts from navigation's poses. Gross errors are looked for first."""
        navigation, calibration = self._navigation, self.calibration
        if navigation.position_only:
            return self._solve_from_positions(window, cold)
        if cold and (turn := gross_errors.gross_heading_error(window, calibration.value)):
            self.free_heading(calibration.value[YAW] + turn)
        solution = self._adjust(window, cold)
        if solution and (len(window) < Keyframes.window or not consistent(solution)):
            clock_s = gross_errors.better_clock(
                solution.poses, navigation, solution.calibration[CLOCK]
            )
            if clock_s is not None:
                calibration.release("clock", clock_s, Noise.free_clock_s)
                self.restart()
                return self._adjust(window, cold)
        return solution

    def restart(self) -> None:
        """Drops what the current window has suggested."""
        prior = self.calibration.prior(self._navigation.grade, self.camera)
        self.calibration.value, self.calibration.covariance = prior.mean, prior.covariance

    def marginalise_oldest(self, window: Window, solution: Solution) -> None:
        if not self.integrity.flags:
            _, first_s, *_, last_s = window.seconds
            self.calibration.accumulate_prior(
                solution.evidence, first_s / last_s, first_s, self._focal_held
            )

    def free_heading(self, yaw: float = 0.0) -> None:
        self.calibration.release("yaw", yaw, Noise.free_angle)

    def free_focal(self, zoom: float) -> None:
        """The lens has changed by about this log factor."""
        self.integrity.lens_changed()
        guess = float(np.clip(self.calibration.value[FOCAL] + zoom, -2, 2))
        self.calibration.release("focal", guess, Noise.free_focal)

    def _solve_from_positions(self, window: Window, cold: bool) -> Solution | None:
        starts = [window.poses.world_from_camera]
        if cold:
            lens, self._ground_normal = lens_of(self.calibration.value), UP
            views = [replace(view, rays=lens.corrected(view.rays)) for view in window.views]
            starts = visual_attitude.first_guesses(views, window.nav_poses)
        solutions = filter(None, (self._adjust(window, cold, start) for start in starts))
        usable = [
            each for each in solutions if each.attitude_sigma.max() < VisualAttitude.worst_sigma
        ]
        if best := min(usable, key=lambda each: each.error_px, default=None):
            self._ground_normal = visual_attitude.ground_normal(best)
        return best

    def _adjust(self, window: Window, cold: bool, visual: Floats | None = None) -> Solution | None:
        """`visual` are attitudes from the images, which stand in for navigation's."""
        navigation, grade, value = self._navigation, self._navigation.grade, self.calibration.value
        window.resample(navigation, value[CLOCK])
        nav = window.nav_poses
        poses = window.poses
        prior = self.calibration.prior(grade, self.camera)
        if visual is None:
            covariance = attitude_covariance(nav, grade)
        else:
            upright, covariance = visual_attitude.upright_prior(
                visual, window.seconds, self._ground_normal
            )
            nav = replace(nav, world_from_camera=upright)
        if cold:
            attitudes = (
                corrected_attitude(nav.world_from_camera, value) if visual is None else visual
            )
            poses = Poses(poses.stamp_ns, nav.position_m, attitudes)

        before = prior.covariance[FOCAL, FOCAL]
        for _ in range(2):  # again, if the focal length should or should not have been held
            held, start = {"focal": before**0.5} if self._focal_held else {}, value.copy()
            if held:
                start[FOCAL] = prior.mean[FOCAL]
            problem = Window(window.views, poses, nav), start, prior, grade, covariance, held
            if (solution := adjust_window(*problem, hold_s=navigation.hold_s)) is None:
                return None
            gained = 1 / prior.plus(solution.evidence).covariance[FOCAL, FOCAL] - 1 / before
            self._focal_observable = gained > Integrity.observable_focal**-2
            if self._focal_held == bool(held):
                break
        return solution

    def widened(self, solution: Solution) -> Solution:
        known = not self._navigation.position_only
        return replace(
            solution, scale_sigma=self.integrity.scale_sigma(solution, self.focal_sigma, known)
        )
