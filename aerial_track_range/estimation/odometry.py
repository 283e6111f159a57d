"""Follows the camera through video: places frames, picks keyframes, and recovers from faults."""

from dataclasses import replace

import numpy as np

from aerial_track_range.common.arrays import Floats, Ints
from aerial_track_range.common.clock import NS
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.estimation import report
from aerial_track_range.estimation.bundle_adjustment import Solution
from aerial_track_range.estimation.calibration import CLOCK, FOCAL, YAW, corrected_attitude
from aerial_track_range.estimation.pose_tracking import Location, Reference, locate
from aerial_track_range.estimation.prior import drift_variance
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.estimation.slow_gimbal import LOOSE_SIGMA, SlowGimbal
from aerial_track_range.estimation.solver import WindowSolver
from aerial_track_range.estimation.visual_attitude import CarriedAttitude
from aerial_track_range.estimation.window import SIZE, Window, shared
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.navigation.buffer import Navigation, NavPoses
from aerial_track_range.navigation.readings import AttitudePrior
from aerial_track_range.terrain.landmark_map import LandmarkMap
from aerial_track_range.terrain.state import Landmarks, Poses

Pose = tuple[Floats, Floats]

_KEYFRAME_PARALLAX = 0.04
_KEYFRAME_SHARED = 0.7
_KEYFRAME_SOONEST_S, _KEYFRAME_LATEST_S = 0.24, 0.9
# A gimbal at 1 Hz gives a keyframe with each sample, so none is due between two of them.
_KEYFRAME_UNSAMPLED_S = 1.3
_LOST_PX = 2.0
_ADRIFT_S = 20.0
# Whatever lost the features, such as another lens, may also have made the map wrong.
_ADRIFT_SIGMA = 0.08


class VisualOdometry:
    """Until the window has a scale, and whenever it is lost, poses are navigation's own."""

    def __init__(self, navigation: Navigation, camera: Camera) -> None:
        self._navigation, self._solver = navigation, WindowSolver(navigation, camera)
        self.calibration, self.map = self._solver.calibration, LandmarkMap()
        self.restarts, self.turn_rate = 0, np.zeros(3)
        self.scale_sigma = np.inf
        self._window: Window | None = None
        self._reference: Reference | None = None
        self._fresh = Landmarks.none()
        self._last: Poses | None = None
        self._epoch: int | None = None
        self._depth_m = self._mapped_sigma = np.inf
        self._mapped_ns, self._attitude_sigma = 0, np.full(3, np.inf)
        self.carried, self._gimbal = CarriedAttitude(), SlowGimbal(navigation)

    @property
    def flags(self) -> Flag:
        unscaled = Flag.SHORT_BASELINE if self.scale_sigma > _ADRIFT_SIGMA else NONE
        return self._solver.integrity.flags | unscaled

    @property
    def pointing_sigma(self) -> float:
        """What a slow gimbal adds to the error of the last frame's attitude, in radians."""
        if not self._navigation.slow_gimbal:
            return 0.0
        return float(self._attitude_sigma[:2].max()) if self._reference else self._gimbal.sigma

    @property
    def keyframes(self) -> Poses | None:
        return self._window.poses if self._window else None

    def landmarks(self, followed: Ints, pose: Pose) -> Landmarks:
        return self.map.in_view(followed, self._solver.camera, *pose).joined(self._fresh)

    def update(
        self, view: View, nav_poses: NavPoses, camera: Camera, look: AttitudePrior | None
    ) -> Pose:
        """The camera's position and `world_from_camera` for this view."""
        if camera != self._solver.camera and self._solver.integrity.lens_replaced:
            self._doubt_lens(-self.calibration.value[FOCAL])  # camera_info has caught up
        self._solver.camera, self._fresh = camera, Landmarks.none()
        urgent = self._epoch is not None and nav_poses.epoch[0] > self._epoch
        self._epoch = max(int(nav_poses.epoch[0]), self._epoch or 0)
        if urgent:
            self._solver.free_heading()
        corrected = replace(view, rays=self.calibration.lens.corrected(view.rays))
        if self._navigation.position_only:
            self.carried.turn(corrected, nav_poses, self._depth_m, look)
        elif self._navigation.slow_gimbal:
            clock_s = float(np.sqrt(self.calibration.covariance[CLOCK, CLOCK]))
            nav_poses = self._gimbal.point(corrected, nav_poses, self._depth_m, clock_s)
        else:
            self._gimbal.remember(corrected)
        self.turn_rate = nav_poses.turn_rate[0]
        pose = self._told_pose(nav_poses)
        if self._window and self._reference:
            found, surprising = self._locate(self._window, self._reference, corrected, nav_poses)
            if found is None or found.error_px > _LOST_PX:
                self._window = self._reference = None
            else:
                pose, self._fresh = (found.position_m, found.world_from_camera), found.fresh
                urgent |= surprising
        if urgent and self._reference is None:
            self._start_again()
        if self._window is None or shared(self._window.views[-1], view) < 0.05:
            pose, self._fresh = self._told_pose(nav_poses), Landmarks.none()
            self._window, self._reference = Window(view, _one_pose(view, pose), nav_poses), None
        elif urgent or self._is_keyframe(self._window, view, pose[0]):
            self._window.add(view, _one_pose(view, pose), nav_poses)
            pose, self._fresh = (
                self._refine(self._window) or self._told_pose(nav_poses),
                Landmarks.none(),
            )
        if self._reference is None:
            self._drift(view.stamp_ns)
        else:
            self.carried.hold(pose[1], self._attitude_sigma)
        self._last = _one_pose(view, pose)
        return pose

    def _told_pose(self, nav_poses: NavPoses) -> Pose:
        if self._navigation.position_only:
            return nav_poses.position_m[0], self.carried.world_from_camera
        attitude = corrected_attitude(nav_poses.world_from_camera[0], self.calibration.value)
        return nav_poses.position_m[0], attitude

    def _locate(
        self, window: Window, reference: Reference, view: View, nav_poses: NavPoses
    ) -> tuple[Location | None, bool]:
        """Also says whether the result is too far from navigation to go unchecked."""
        then, last = window.nav_poses[-1:], self._last
        if nav_poses.epoch[0] != then.epoch[0] and last:  # navigation stepped, so it is no guide
            ahead_s = min((view.stamp_ns - last.stamp_ns[0]) / NS, 1)
            ahead_m = last.position_m[0] + nav_poses.velocity_mps[0].clip(-20, 20) * ahead_s
            return locate(reference, view, (ahead_m, last.world_from_camera[0]), 10.0), True
        travel_m = nav_poses.position_m[0] - then.position_m[0]
        guess = reference.position_m + travel_m, self._told_pose(nav_poses)[1]
        if self._navigation.slow_gimbal and last:
            guess = guess[0], last.world_from_camera[0] @ self._gimbal.turn
        elapsed_s = np.array((view.stamp_ns - reference.view.stamp_ns) / NS)
        variance = drift_variance(self._navigation.grade, elapsed_s)
        variance += travel_m @ travel_m * self.scale_sigma**2
        sigma_m = np.sqrt(
            variance + nav_poses.position_sigma_m[0] ** 2 + then.position_sigma_m[0] ** 2
        )
        if (found := locate(reference, view, guess, sigma_m + 0.5)) is None:
            return None, True
        apart_m = np.linalg.norm(found.position_m - guess[0])
        surprising = bool(apart_m > 5 * sigma_m + 0.01 * self._depth_m)
        if surprising or found.error_px > 0.7:
            # A zoom looks like motion along the axis that navigation knows nothing of.
            zoomed = locate(reference, view, guess, sigma_m / 10, zoom_sigma=0.3)
            good_px = 1.5 * found.error_px + 0.1 if surprising else 0.7 * found.error_px
            if zoomed and abs(zoomed.zoom) > 0.015 and zoomed.error_px < good_px:
                self._doubt_lens(zoomed.zoom)
                return None, True
        return found, surprising

    def _is_keyframe(self, window: Window, view: View, position_m: Floats) -> bool:
        elapsed_s = (view.stamp_ns - window.views[-1].stamp_ns) / NS
        fading = shared(window.views[-1], view) < _KEYFRAME_SHARED
        if self._navigation.slow_gimbal:
            if not self._gimbal.fresh:  # only a map can place a frame between samples
                return self._reference is not None and (fading or elapsed_s > _KEYFRAME_UNSAMPLED_S)
            if self._gimbal.waited_s > _KEYFRAME_SOONEST_S:
                return True
        if elapsed_s > _KEYFRAME_LATEST_S or fading:
            return True
        parallax = np.linalg.norm(position_m - window.poses.position_m[-1]) / self._depth_m
        young = self._reference is None or len(window) < 8
        return bool(elapsed_s > _KEYFRAME_SOONEST_S and (young or parallax > _KEYFRAME_PARALLAX))

    def _refine(self, window: Window) -> Pose | None:
        """The newest keyframe's pose, or None where the window gives no usable scale."""
        solver, cold = self._solver, self._reference is None
        if cold and self._navigation.slow_gimbal:
            for index in np.flatnonzero(window.nav_poses.attitude_sigma[:-1] >= LOOSE_SIGMA)[::-1]:
                window.remove(int(index))  # too rough an attitude to start from
        solution = solver.solve(window, cold)
        scaled = solution is not None and solution.scale_sigma < report.WORST_SCALE_SIGMA
        if solution is not None and not report.agrees(solution):
            if solver.integrity.mismatch(window.views[-1].stamp_ns, flagged=scaled):
                solver.free_heading(self.calibration.value[YAW])
                self._start_again()
                return None
            # An attitude from the images alone may have started wrong, so it starts again.
            scaled &= not (cold or self._navigation.position_only)
        elif solution is not None and scaled:
            zoom = 0.0
            if cold and len(self.map):
                solution, zoom = self._check_against_map(solution)
            if zoom or solver.focal_is_wrong(solution):
                self._doubt_lens(zoom)
                return None
            solver.integrity.agreed(solution)
        if solution is None or not scaled:
            self._reference = None
            solver.restart()
            if len(window) > SIZE // 2:
                window.remove(window.least_useful())
            return None
        if cold:
            self.map.clear()
            self.restarts += 1
        return self._accept(window, solution)

    def _check_against_map(self, solution: Solution) -> tuple[Solution, float]:
        """A lens that changed all at once lost every feature, so only the old map can show it.

        A clear disagreement is returned as the zoom. A lesser one widens the intervals for now.
        """
        apart = self.map.disagreement(solution, self._solver.camera)
        expected = np.hypot(solution.scale_sigma, self._mapped_sigma)
        if abs(apart) > max(0.07, 3 * expected):
            return solution, apart
        self._solver.integrity.unexplained = excess = float(
            np.sqrt(max(apart**2 - 2 * expected**2, 0))
        )
        return replace(solution, scale_sigma=float(np.hypot(solution.scale_sigma, excess))), 0.0

    def _accept(self, window: Window, solution: Solution) -> Pose:
        self.map.update(solution, before=window.poses[:-1])
        self._attitude_sigma = solution.attitude_sigma
        self.calibration.value = solution.calibration
        self.calibration.covariance = solution.covariance
        self.scale_sigma = self._mapped_sigma = solution.scale_sigma
        window.poses, self._mapped_ns = solution.poses, window.views[-1].stamp_ns
        self._reference = reference = Reference.newest(solution, window.views[-1])
        self._depth_m = reference.usual_depth_m
        if len(window) >= SIZE:
            surplus = window.least_useful(idle_m=_KEYFRAME_PARALLAX * self._depth_m / 2)
            if surplus == 0:
                self._solver.learn_before_dropping_oldest(window)
            window.remove(surplus)
        return reference.position_m, reference.world_from_camera

    def _drift(self, stamp_ns: int) -> None:
        """Without features to hold it, the map is only as good as navigation since it was made."""
        elapsed_s = np.array((stamp_ns - self._mapped_ns) / NS)
        if not len(self.map) or elapsed_s > _ADRIFT_S:
            self.map.clear()
            self.scale_sigma = np.inf
            return
        grade = self._navigation.grade
        moved = (drift_variance(grade, elapsed_s) + grade.position_jitter_m**2) / self._depth_m**2
        self.scale_sigma = float(np.sqrt(self._mapped_sigma**2 + 2 * moved + _ADRIFT_SIGMA**2))

    def _doubt_lens(self, zoom: float) -> None:
        self._solver.free_focal(zoom)
        self._start_again()

    def _start_again(self) -> None:
        self._window = self._reference = None
        self.map.clear()
        self._solver.restart()


def _one_pose(view: View, pose: Pose) -> Poses:
    return Poses(np.array([view.stamp_ns]), pose[0][None], pose[1][None])
