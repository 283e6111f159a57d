"""Sets up each adjustment of the video window, and keeps the calibration from one to the next."""

from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import Flag
from aerial_track_range.estimation import gross_errors, report, visual_attitude
from aerial_track_range.estimation.bundle_adjustment import Solution, bundle_adjust
from aerial_track_range.estimation.calibration import (
    CLOCK,
    FOCAL,
    YAW,
    Calibration,
    corrected_attitude,
    focal_sigma,
)
from aerial_track_range.estimation.integrity import IntegrityMonitor
from aerial_track_range.estimation.prior import NavigationPrior
from aerial_track_range.estimation.window import Window
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.rotations import UP
from aerial_track_range.navigation.buffer import Navigation
from aerial_track_range.terrain.state import Poses

_FREED_YAW, _FREED_CLOCK_S, _FREED_FOCAL = 0.25, 0.1, 0.2
_KEYFRAMES_TO_FIND_FOCAL = 6


class WindowSolver:
    def __init__(self, navigation: Navigation, camera: Camera) -> None:
        self._navigation, self.camera = navigation, camera
        self.calibration, self.integrity = Calibration(), IntegrityMonitor()
        self._solves, self._ground = 0, UP
        self.restart()

    def solve(self, window: Window, cold: bool) -> Solution | None:
        """A `cold` window starts from navigation's poses. Gross errors are looked for first."""
        if self._navigation.position_only:
            return self._solve_from_positions(window, cold)
        if cold:
            self._mend_heading(window)
        solution = self._adjust(window, cold)
        self._solves += 1
        routine = self._solves < 10 or self._solves % 5 == 0
        if solution and (routine or not report.agrees(solution)):
            current_s = solution.calibration[CLOCK]
            clock_s = gross_errors.better_clock(solution.poses, self._navigation, current_s)
            if clock_s is not None:
                self.calibration.release(CLOCK, clock_s, _FREED_CLOCK_S)
                self.restart()
                solution = self._adjust(window, cold)
        return solution

    def restart(self) -> None:
        self.calibration.restart(self._prior())

    def learn_before_dropping_oldest(self, window: Window) -> None:
        if not self.integrity.flags:
            time_s = window.seconds
            self.calibration.accumulate_prior(
                self._prior(), time_s[1] / time_s[-1], time_s[1], self.camera.spread > 0
            )

    def free_heading(self, yaw: float = 0.0) -> None:
        self.calibration.release(YAW, yaw, _FREED_YAW)

    def free_focal(self, zoom: float) -> None:
        """The lens has changed by about this log factor."""
        self.integrity.lens_changed()
        guess = np.clip(self.calibration.value[FOCAL] + zoom, -1.5, 1.5)
        self.calibration.release(FOCAL, float(guess), _FREED_FOCAL)

    def focal_is_wrong(self, solution: Solution) -> bool:
        """Whether the images pull the focal length farther than any calibration errs."""
        allowed = 4 * focal_sigma(self._navigation.grade, self.camera) + 0.03
        return not self.integrity.lens_replaced and abs(solution.calibration[FOCAL]) > allowed

    def _prior(self) -> tuple[Floats, Floats]:
        return self.calibration.prior(self._navigation.grade, self.camera)

    def _solve_from_positions(self, window: Window, cold: bool) -> Solution | None:
        starts = [window.poses.world_from_camera]
        if cold:
            lens, self._ground = self.calibration.lens, UP
            views = [replace(view, rays=lens.corrected(view.rays)) for view in window.views]
            starts = visual_attitude.first_guesses(views, window.nav_poses)
        solutions = [
            solution
            for start in starts
            if (solution := self._adjust(window, cold, start))
            and solution.attitude_sigma.max() < visual_attitude.WORST_SIGMA
        ]
        best = min(
            solutions,
            key=lambda each: each.error_px * np.exp(each.calibration[FOCAL]),
            default=None,
        )
        if best:
            self._ground = visual_attitude.ground_normal(best)
        return best

    def _adjust(self, window: Window, cold: bool, seen: Floats | None = None) -> Solution | None:
        """`seen` are attitudes from the images, which stand in for navigation's."""
        value, grade = self.calibration.value, self._navigation.grade
        window.resample(self._navigation, value[CLOCK])
        nav_poses, start, believed, loose = window.nav_poses, window.poses, self._prior(), None
        if seen is not None:
            attitudes, loose = visual_attitude.belief(seen, window.seconds, self._ground)
            nav_poses = replace(nav_poses, world_from_camera=attitudes)
        if cold:
            attitudes = (
                corrected_attitude(nav_poses.world_from_camera, value) if seen is None else seen
            )
            start = Poses(start.stamp_ns, nav_poses.position_m, attitudes)
        if Flag.LENS_CHANGED in self.integrity.flags and len(window) < _KEYFRAMES_TO_FIND_FOCAL:
            believed[0][FOCAL, FOCAL] += 1e4
            believed[1][FOCAL] += 1e4 * value[FOCAL]
        hold_s = self._navigation.hold_s
        prior = NavigationPrior(
            nav_poses, value[CLOCK], grade, believed, hold_s=hold_s, attitude_covariance=loose
        )
        held = self.calibration.restraint(believed) if self.camera.spread else (0.0, 0.0)
        solution = bundle_adjust(window.views, start, value, prior, 10 if cold else 6, held)
        if solution is None:
            return None
        scale_sigma = self.integrity.scale_sigma(solution, focal_sigma(grade, self.camera))
        if seen is not None:
            shape_sigma = solution.scale_by_radial * visual_attitude.LENS_SHAPE_SIGMA
            scale_sigma = float(np.hypot(scale_sigma, shape_sigma))
        return report.inflate_by_chi2(replace(solution, scale_sigma=scale_sigma))

    def _mend_heading(self, window: Window) -> None:
        nav_poses, value = window.nav_poses[np.array([0, -1])], self.calibration.value
        attitudes = corrected_attitude(nav_poses.world_from_camera, value)
        travel_m = nav_poses.position_m[1] - nav_poses.position_m[0]
        if np.linalg.norm(travel_m) > 5 * nav_poses.position_sigma_m.sum():
            first, last = window.views[0], window.views[-1]
            turns = gross_errors.heading_errors(first, last, attitudes, travel_m)
            if turns is not None and np.abs(turns).min() > gross_errors.GROSS_HEADING:
                self.free_heading(value[YAW] + turns[1])
