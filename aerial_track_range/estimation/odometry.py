"""Follows the camera through video: places frames, picks keyframes, and recovers from faults."""

import enum
from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Ints
from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.common.statistics import GATE_SIGMAS, quadrature
from aerial_track_range.estimation.config import Integrity, Keyframes, Noise
from aerial_track_range.estimation.factors.navigation_position import drift_variance
from aerial_track_range.estimation.frame_attitude import FrameAttitude
from aerial_track_range.estimation.integrity import consistent
from aerial_track_range.estimation.observations import View
from aerial_track_range.estimation.pose_tracking import Reference, detect_zoom, locate
from aerial_track_range.estimation.solution import Solution
from aerial_track_range.estimation.solver import WindowSolver
from aerial_track_range.estimation.state import CLOCK, FOCAL, YAW, corrected_attitude, lens_of
from aerial_track_range.estimation.window import Window
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.navigation.buffer import Navigation, NavPoses
from aerial_track_range.navigation.readings import AttitudePrior
from aerial_track_range.terrain.landmark_map import LandmarkMap, MapPoints
from aerial_track_range.terrain.state import Landmarks, Pose, Poses


class Mode(enum.Enum):
    """
    From      Event                                                        To
    any       a window has a scale                                         TRACKING
    TRACKING  the features are lost, or the window no longer has a scale   COASTING
    COASTING  that has lasted too long                                     INITIALISING
    any       a zoom, a lasting mismatch, or a step that was not tracked   INITIALISING
    """

    INITIALISING = "There is no map, and poses are navigation's."
    TRACKING = "Frames are located against the last keyframe."
    COASTING = "Poses are navigation's, and the map is kept with a growing error."


class VisualOdometry:
    """`restarts` counts the maps that were begun."""

    _solution: Solution
    _reference: Reference
    _last: Pose

    def __init__(self, navigation: Navigation, camera: Camera) -> None:
        self._navigation, self._solver = navigation, WindowSolver(navigation, camera)
        self.calibration, self.map = self._solver.calibration, LandmarkMap()
        self.mode, self.restarts, self.attitude = Mode.INITIALISING, 0, FrameAttitude(navigation)
        self.window: Window | None = None
        self._fresh, self._epoch, self._depth_m = Landmarks.none(), 0, np.inf

    @property
    def flags(self) -> Flag:
        unscaled = Flag.SHORT_BASELINE if self.scale_sigma > Integrity.coasting_sigma else NONE
        return self._solver.integrity.flags | unscaled

    @property
    def scale_sigma(self) -> float:
        """Without features to hold it, the map is only as good as navigation since it was made."""
        if self.mode is not Mode.COASTING:
            return self._solution.scale_sigma if self.mode is Mode.TRACKING else np.inf
        grade = self._navigation.grade
        moved_m2 = 2 * (drift_variance(grade, self._unsolved_s) + grade.position_jitter_m**2)
        drift = float(moved_m2**0.5 / self._depth_m)
        return quadrature(self._solution.scale_sigma, drift, Integrity.coasting_sigma)

    @property
    def _unsolved_s(self) -> float:
        return (self._stamp_ns - self._reference.view.stamp_ns) / NS

    def landmarks(self, followed: Ints, pose: Pose) -> Landmarks:
        return self.map.in_view(followed, self._solver.camera, *pose).joined(self._fresh)

    def update(
        self, view: View, nav: NavPoses, camera: Camera, stated: AttitudePrior | None
    ) -> Pose:
        """`nav` is navigation's pose for this view."""
        solver, calibration = self._solver, self.calibration
        if camera != solver.camera and solver.integrity.lens_replaced:
            self._lens_changed(-calibration.value[FOCAL])  # camera_info has caught up with a zoom
        solver.camera, self._fresh, self._stamp_ns = camera, Landmarks.none(), view.stamp_ns
        if urgent := 0 < self._epoch < nav.epoch[0]:  # navigation has stepped
            solver.free_heading()
        self._epoch = max(int(nav.epoch[0]), self._epoch)
        corrected = replace(view, rays=lens_of(calibration.value).corrected(view.rays))
        clock_sigma_s = calibration.covariance[CLOCK, CLOCK] ** 0.5
        nav = self.attitude.predict(corrected, nav, self._depth_m, clock_sigma_s, stated)

        pose = self._nav_pose(nav)
        if self.mode is Mode.TRACKING:
            pose, surprising = self._track(corrected, nav, pose)
            urgent |= surprising
        expired = self.mode is Mode.COASTING and self._unsolved_s > Integrity.coasting_s
        if urgent and self.mode is not Mode.TRACKING:
            self._reinitialise()
        elif expired:
            self.mode = Mode.INITIALISING
            self.map.clear()

        if self.window is None or self.window.views[-1].matches(view) is None:
            self.window = Window([view], _one_pose(view, pose), nav)
        elif urgent or self._is_keyframe(self.window, view, pose):
            self.window.add(view, _one_pose(view, pose), nav)
            self._adjust(self.window)
            pose = self._reference.pose if self.mode is Mode.TRACKING else self._nav_pose(nav)
            self._fresh = Landmarks.none()
        if self.mode is Mode.TRACKING:
            self.attitude.correct(pose[1], self._solution.attitude_sigma)
        self._last = pose
        return pose

    def _nav_pose(self, nav: NavPoses) -> Pose:
        if self._navigation.position_only:
            return nav.position_m[0], self.attitude.world_from_camera
        attitude = corrected_attitude(nav.world_from_camera[0], self.calibration.value)
        return nav.position_m[0], attitude

    def _track(self, view: View, nav: NavPoses, nav_pose: Pose) -> tuple[Pose, bool]:
        """The frame's pose, and whether it is too far from navigation to go unchecked."""
        assert self.window
        reference, then = self._reference, self.window.nav_poses[-1:]
        if stepped := nav.epoch[0] != then.epoch[0]:  # then navigation is no guide
            guess, sigma_m = self._last, Noise.free_m
        else:
            travel_m, slow = nav.position_m[0] - then.position_m[0], self._navigation.slow_gimbal
            attitude = self._last[1] @ self.attitude.turn if slow else nav_pose[1]
            guess = reference.pose[0] + travel_m, attitude
            drift_m = float(drift_variance(self._navigation.grade, self._unsolved_s)) ** 0.5
            stretch_m = float(np.linalg.norm(travel_m)) * self.scale_sigma
            sigma_m = quadrature(drift_m, stretch_m, *nav.position_sigma_m, *then.position_sigma_m)
        allowed_m = GATE_SIGMAS * sigma_m + Integrity.least_zoom * self._depth_m
        located, surprising = locate(reference, view, guess, allowed_m), True
        if located and not stepped:
            surprising = bool(np.linalg.norm(located.pose[0] - guess[0]) > allowed_m)
            if zoom := detect_zoom(reference, view, guess, sigma_m, located, surprising):
                self._lens_changed(zoom)
                return nav_pose, True
        if located is None or located.error_px > 2 * Integrity.worst_error_px:
            self.mode, self.window = Mode.COASTING, None
            return nav_pose, False
        self._fresh = located.fresh
        return located.pose, surprising

    def _is_keyframe(self, window: Window, view: View, pose: Pose) -> bool:
        elapsed_s = (view.stamp_ns - window.views[-1].stamp_ns) / NS
        tracking = self.mode is Mode.TRACKING
        fading = window.views[-1].surviving(view) < Keyframes.least_shared
        if self._navigation.slow_gimbal:  # each of its samples gives a keyframe
            if not self.attitude.waited_s:  # and between them, only a map can place one
                return tracking and (fading or elapsed_s > Keyframes.longest_gap_s)
            fading |= self.attitude.waited_s > Keyframes.soonest_s
        parallax = np.linalg.norm(pose[0] - window.poses.position_m[-1]) / self._depth_m
        young = not tracking or len(window) <= Keyframes.window // 2
        wanted = young or parallax > Keyframes.parallax
        return fading or elapsed_s > (Keyframes.soonest_s if wanted else Keyframes.latest_s)

    def _adjust(self, window: Window) -> None:
        """Solves the window, and changes the mode by the outcome."""
        solver, cold = self._solver, self.mode is not Mode.TRACKING
        if cold and self._navigation.slow_gimbal:
            carried = window.nav_poses.attitude_sigma[:-1] >= Noise.free_angle
            for index in np.flatnonzero(carried)[::-1]:
                window.remove(int(index))  # too rough an attitude to start from
        solution = solver.solve(window, cold)
        scale_sigma = solver.widened(solution).scale_sigma if solution else np.inf
        usable = scale_sigma < Keyframes.worst_sigma
        if solution and not consistent(solution):
            if solver.integrity.mismatch(self._stamp_ns, flagged=usable):
                solver.free_heading(self.calibration.value[YAW])
                return self._reinitialise()
            # An attitude from the images alone may have started wrong, so it starts again.
            usable &= not (cold or self._navigation.position_only)
        elif solution and usable:
            zoom = self._zoom_against_map(solution) if self.mode is Mode.COASTING else 0.0
            excess = solver.integrity.focal_excess(solution, solver.focal_sigma)
            if zoom or excess > Integrity.changed_focal:
                return self._lens_changed(zoom)
            solver.integrity.passed(solution)
        if solution and usable:
            return self._accept(window, solver.widened(solution))
        self.mode = self.mode if cold else Mode.COASTING
        solver.restart()
        if len(window) > Keyframes.window // 2:
            window.remove(window.least_useful())

    def _zoom_against_map(self, solution: Solution) -> float:
        """A lens that changed all at once lost every feature, so only the old map can show it."""
        pose = solution.poses.at(-1)
        points_m = solution.depths.position_m[solution.depths.usable]
        apart = self.map.disagreement(points_m, self._solver.camera, *pose)
        sigma = quadrature(solution.scale_sigma, self._solution.scale_sigma)
        return apart if self._solver.integrity.zoomed(apart, sigma) else 0.0

    def _accept(self, window: Window, solution: Solution) -> None:
        if self.mode is not Mode.TRACKING:
            self.map.clear()
            self.mode, self.restarts = Mode.TRACKING, self.restarts + 1
        depths = solution.depths
        # A feature that was lost after two views has had no check along its epipolar line.
        checked = depths.usable & ((depths.views > 2) | (depths.host == len(window) - 1))
        points = MapPoints(depths.ids, depths.position_m, depths.sigma)[checked]
        outliers = depths.ids[~depths.inliers]
        self.map.update(points, outliers, window.poses.at(-2), solution.poses.at(-2))
        self.calibration.value = solution.calibration
        self.calibration.covariance = solution.covariance
        self._solution, self._reference = solution, Reference.newest(solution, window.views[-1])
        window.poses, self._depth_m = solution.poses, self._reference.usual_depth_m
        if len(window) >= Keyframes.window:
            if (surplus := window.least_useful(idle_m=Keyframes.parallax * self._depth_m / 2)) == 0:
                self._solver.marginalise_oldest(window, solution)
            window.remove(surplus)

    def _lens_changed(self, zoom: float) -> None:
        self._solver.free_focal(zoom)
        self._reinitialise()

    def _reinitialise(self) -> None:
        self.mode, self.window = Mode.INITIALISING, None
        self.map.clear()
        self._solver.restart()


def _one_pose(view: View, pose: Pose) -> Poses:
    return Poses(np.array([view.stamp_ns]), pose[0][None], pose[1][None])
