"""Follows the camera through video: places each frame, picks keyframes, and recovers from faults."""

from dataclasses import replace

import numpy as np

from aerial_track_range.arrays import Floats, Ints
from aerial_track_range.flags import NONE, Flag
from aerial_track_range.frame import NS
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.navigation import CameraPoses, Navigation
from aerial_track_range.terrain import gross_errors, report, window
from aerial_track_range.terrain.adjustment import Solution, adjust
from aerial_track_range.terrain.calibration import CLOCK, FOCAL, YAW, Calibration, corrected_attitude, focal_sigma
from aerial_track_range.terrain.doubts import Doubts
from aerial_track_range.terrain.landmark_map import LandmarkMap, trustworthy
from aerial_track_range.terrain.locate import Location, Reference, locate
from aerial_track_range.terrain.prior import NavigationPrior, drift_variance
from aerial_track_range.terrain.reprojection import View
from aerial_track_range.terrain.state import Landmarks, Poses
from aerial_track_range.terrain.window import Window

Pose = tuple[Floats, Floats]

_KEYFRAME_PARALLAX = 0.04
_KEYFRAME_SHARED = 0.7
_KEYFRAME_SOONEST_S, _KEYFRAME_LATEST_S = 0.24, 0.9
_ADRIFT_S = 20.0
# Whatever lost the features, such as another lens, may also have made the map wrong.
_ADRIFT_SIGMA = 0.08


class VisualOdometry:
    """Until the window has a scale, and whenever it is lost, poses are navigation's own."""

    def __init__(self, navigation: Navigation) -> None:
        self._navigation = navigation
        self.calibration = Calibration()
        self.map = LandmarkMap()
        self.restarts = 0
        self.scale_sigma = np.inf
        self._window: Window | None = None
        self._reference: Reference | None = None
        self._fresh = Landmarks.none()
        self._last: tuple[int, Floats, Floats] | None = None
        self._camera: Camera
        self._epoch: int | None = None
        self._depth_m = np.inf
        self._mapped = (0, np.inf)
        self._adjustments = 0
        self._doubts = Doubts()

    @property
    def flags(self) -> Flag:
        return self._doubts.flags | (Flag.SHORT_BASELINE if self.scale_sigma > 0.08 else NONE)

    @property
    def keyframes(self) -> Poses | None:
        return self._window.poses if self._window else None

    def landmarks(self, followed: Ints, camera: Camera, position_m: Floats, attitude: Floats) -> Landmarks:
        return self.map.in_view(followed, camera, position_m, attitude).joined(self._fresh)

    def update(self, view: View, told: CameraPoses, camera: Camera) -> Pose:
        """The camera's position and `world_from_camera` for this view."""
        self._camera, self._fresh = camera, Landmarks.none()
        if self._epoch is None:
            self.calibration.restart(self._calibration_prior())
        stepped = self._epoch is not None and told.epoch[0] > self._epoch
        if stepped:
            self.calibration.release(YAW, 0.0, 0.2)
        self._epoch = max(int(told.epoch[0]), self._epoch or 0)
        pose = self._told_pose(told)
        if self._window and self._reference:
            location, surprising = self._locate(self._window, self._reference, view, told)
            if location is None:
                self._lose_window()
            else:
                pose, self._fresh = (location.position_m, location.world_from_camera), location.fresh
                stepped |= surprising
        if stepped and self._reference is None:
            self._start_again()
        if self._window is None or window.shared(self._window.views[-1], view) < 0.05:
            pose = self._told_pose(told)
            self._window = Window(view, _one_pose(view, pose), told)
            self._reference = None
        elif stepped or self._is_keyframe(self._window, view, pose[0]):
            pose = self._add_keyframe(self._window, view, pose, told)
        if self._reference is None:
            self._drift(view.stamp_ns)
        self._last = (view.stamp_ns, *pose)
        return pose

    def _told_pose(self, told: CameraPoses) -> Pose:
        return told.position_m[0], corrected_attitude(told.world_from_camera[0], self.calibration.value)

    @property
    def _focal_sigma(self) -> float:
        return focal_sigma(self._navigation.grade, self._camera)

    def _calibration_prior(self) -> tuple[Floats, Floats]:
        return self.calibration.prior(self._navigation.grade, self._camera)

    def _locate(
        self, keyframes: Window, reference: Reference, view: View, told: CameraPoses
    ) -> tuple[Location | None, bool]:
        """Also says whether the result is too far from navigation to go unchecked."""
        view = replace(view, rays=self.calibration.lens.corrected(view.rays))
        then = keyframes.told[-1:]
        if told.epoch[0] != then.epoch[0] and self._last:
            stamp_ns, position_m, attitude = self._last
            ahead_m = told.velocity_mps[0].clip(-20, 20) * min((view.stamp_ns - stamp_ns) / NS, 1)
            found = locate(reference, view, (position_m + ahead_m, attitude), 10.0)
            return found if found and found.error_px < 2 else None, True
        travel_m = told.position_m[0] - then.position_m[0]
        guess = reference.position_m + travel_m, self._told_pose(told)[1]
        elapsed_s = np.array((view.stamp_ns - reference.view.stamp_ns) / NS)
        variance = drift_variance(self._navigation.grade, elapsed_s) + travel_m @ travel_m * self.scale_sigma**2
        sigma_m = float(np.sqrt(variance + told.position_sigma_m[0] ** 2 + then.position_sigma_m[0] ** 2))
        found = locate(reference, view, guess, sigma_m + 0.5)
        if found is None:
            return None, True
        surprising = np.linalg.norm(found.position_m - guess[0]) > 5 * sigma_m + 0.01 * self._depth_m
        if surprising or found.error_px > 0.7:
            zoomed = locate(reference, view, guess, sigma_m / 10, zoom_sigma=0.3)
            if zoomed and abs(zoomed.zoom) > 0.015 and zoomed.error_px < 1.5 * found.error_px + 0.1:
                self._doubt_lens(zoomed.zoom)
                return None, True
        return found if found.error_px < 2 else None, bool(surprising)

    def _is_keyframe(self, keyframes: Window, view: View, position_m: Floats) -> bool:
        elapsed_s = (view.stamp_ns - keyframes.views[-1].stamp_ns) / NS
        if elapsed_s > _KEYFRAME_LATEST_S or window.shared(keyframes.views[-1], view) < _KEYFRAME_SHARED:
            return True
        parallax = np.linalg.norm(position_m - keyframes.poses.position_m[-1]) / self._depth_m
        young = self._reference is None or len(keyframes) < 8
        return bool(elapsed_s > _KEYFRAME_SOONEST_S and (young or parallax > _KEYFRAME_PARALLAX))

    def _add_keyframe(self, keyframes: Window, view: View, pose: Pose, told: CameraPoses) -> Pose:
        before = keyframes.poses
        keyframes.add(view, _one_pose(view, pose), told)
        solution = self._solve(keyframes)
        scaled = solution is not None and solution.scale_sigma < report.WORST_SCALE_SIGMA
        if solution is not None and not report.agrees(solution):
            if self._doubts.mismatch(view.stamp_ns, flagged=scaled):
                self._start_again()
                return self._told_pose(told)
            scaled &= self._reference is not None
        elif solution is not None and scaled:
            if zoom := self._zoom_shown(solution):
                self._doubt_lens(zoom)
                return self._told_pose(told)
            self._doubts.agreed(solution)
        if solution is None or not scaled:
            self._reference, self._fresh = None, Landmarks.none()
            self.calibration.restart(self._calibration_prior())
            if len(keyframes) > window.SIZE // 2:
                keyframes.remove(keyframes.least_useful())
            return self._told_pose(told)
        self._accept(keyframes, solution, before)
        return solution.poses.position_m[-1], solution.poses.world_from_camera[-1]

    def _zoom_shown(self, solution: Solution) -> float:
        """A lens that changed all at once lost every feature, so only the result can show it."""
        found = solution.calibration[FOCAL]
        if not self._doubts.lens_replaced and abs(found) > 4 * self._focal_sigma + 0.03:
            return float(np.sign(found)) * 0.01
        if self._reference is None and len(self.map):
            apart = self.map.disagreement(solution, self._camera)
            return apart if abs(apart) > max(0.07, 3 * np.hypot(solution.scale_sigma, self._mapped[1])) else 0.0
        return 0.0

    def _solve(self, keyframes: Window) -> Solution | None:
        """Adjusts the window, and again after any gross error of heading or clock is mended."""
        if self._reference is None:
            self._mend_heading(keyframes)
        solution = self._adjust(keyframes)
        self._adjustments += 1
        if solution and (self._adjustments < 10 or self._adjustments % 5 == 0 or not report.agrees(solution)):
            clock_s = gross_errors.better_clock(solution.poses, self._navigation, solution.calibration[CLOCK])
            if clock_s is not None:
                self.calibration.release(CLOCK, clock_s, 0.1)
                self.calibration.restart(self._calibration_prior())
                solution = self._adjust(keyframes)
        return solution

    def _adjust(self, keyframes: Window) -> Solution | None:
        value, navigation = self.calibration.value, self._navigation
        keyframes.resample(navigation, value[CLOCK])
        told, start = keyframes.told, keyframes.poses
        if self._reference is None:
            start = Poses(start.stamp_ns, told.position_m, corrected_attitude(told.world_from_camera, value))
        calibration = self._calibration_prior()
        if Flag.LENS_CHANGED in self._doubts.flags and len(keyframes) < 6:  # too few to find it again
            calibration[0][FOCAL, FOCAL] += 1e4
            calibration[1][FOCAL] += 1e4 * value[FOCAL]
        prior = NavigationPrior(told, value[CLOCK], navigation.grade, calibration, hold_s=navigation.hold_s)
        solution = adjust(keyframes.views, start, value, prior, most_steps=6 if self._reference else 10)
        if solution is None:
            return None
        scale_sigma = self._doubts.scale_sigma(solution, self._focal_sigma)
        return report.honest(replace(solution, scale_sigma=scale_sigma))

    def _mend_heading(self, keyframes: Window) -> None:
        told, value = keyframes.told[np.array([0, -1])], self.calibration.value
        attitudes = corrected_attitude(told.world_from_camera, value)
        travel_m = told.position_m[1] - told.position_m[0]
        if np.linalg.norm(travel_m) > 5 * told.position_sigma_m.sum():
            turns = gross_errors.heading_errors(keyframes.views[0], keyframes.views[-1], attitudes, travel_m)
            if turns is not None and np.abs(turns).min() > gross_errors.GROSS_HEADING:
                self.calibration.release(YAW, value[YAW] + turns[1], 0.3)

    def _accept(self, keyframes: Window, solution: Solution, before: Poses) -> None:
        if self._reference is None:
            self.map.clear()
            self.restarts += 1
        self.map.update(solution, before)
        self.calibration.value, self.calibration.covariance = solution.calibration, solution.covariance
        self.scale_sigma, self._fresh = solution.scale_sigma, Landmarks.none()
        keyframes.poses, newest = solution.poses, keyframes.views[-1]
        self._mapped = (newest.stamp_ns, solution.scale_sigma)

        depths = solution.depths[trustworthy(solution)]
        live = depths[depths.host == len(keyframes) - 1]
        usual = float(np.median((live if len(live) > 10 else depths).inverse_depth))
        inverse_depth, noise = np.full((2, len(newest.ids)), usual)
        rows = np.searchsorted(newest.ids, live.ids)
        inverse_depth[rows], noise[rows] = live.inverse_depth, live.noise
        corrected = replace(newest, rays=self.calibration.lens.corrected(newest.rays))
        pose = solution.poses.position_m[-1], solution.poses.world_from_camera[-1]
        self._reference, self._depth_m = Reference(corrected, *pose, inverse_depth, noise), 1 / usual
        self._thin(keyframes)

    def _thin(self, keyframes: Window) -> None:
        """In a hover each keyframe replaces the last, so those with parallax stay."""
        if len(keyframes) < window.SIZE:
            return
        step_m = np.linalg.norm(keyframes.poses.position_m[-1] - keyframes.poses.position_m[-3])
        idle = step_m < _KEYFRAME_PARALLAX * self._depth_m / 2
        if idle and window.shared(keyframes.views[-3], keyframes.views[-1]) > 0.3:
            keyframes.remove(len(keyframes) - 2)
            return
        index, time_s = keyframes.least_useful(), keyframes.seconds
        if index == 0 and not self._doubts.flags:
            self.calibration.learn(self._calibration_prior(), time_s[1] / time_s[-1], time_s[1])
        keyframes.remove(index)

    def _drift(self, stamp_ns: int) -> None:
        """Without features to hold it, the map is only as good as navigation since it was made."""
        elapsed_s = np.array((stamp_ns - self._mapped[0]) / NS)
        if not len(self.map) or elapsed_s > _ADRIFT_S:
            self.map.clear()
            self.scale_sigma = np.inf
            return
        grade = self._navigation.grade
        moved = (drift_variance(grade, elapsed_s) + grade.position_jitter_m**2) / self._depth_m**2
        self.scale_sigma = float(np.sqrt(self._mapped[1] ** 2 + 2 * moved + _ADRIFT_SIGMA**2))

    def _doubt_lens(self, zoom: float) -> None:
        self._doubts.lens_changed()
        self.calibration.release(FOCAL, float(np.clip(self.calibration.value[FOCAL] + zoom, -1.5, 1.5)), 0.2)
        self._start_again()

    def _lose_window(self) -> None:
        self._window, self._reference, self._fresh = None, None, Landmarks.none()

    def _start_again(self) -> None:
        self._lose_window()
        self.map.clear()
        self.calibration.restart(self._calibration_prior())


def _one_pose(view: View, pose: Pose) -> Poses:
    return Poses(np.array([view.stamp_ns]), pose[0][None], pose[1][None])
