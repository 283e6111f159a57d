"""The terrain stage for photos: each is adjusted with its neighbours on both sides."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aerial_track_range.common.arrays import Floats
from aerial_track_range.common.flags import NONE, Flag
from aerial_track_range.estimation import report
from aerial_track_range.estimation.bundle_adjustment import LEAST_GOOD, Solution, bundle_adjust
from aerial_track_range.estimation.calibration import (
    FOCAL,
    SIZE,
    Calibration,
    corrected_attitude,
    focal_sigma,
    lens_of,
)
from aerial_track_range.estimation.gross_errors import GROSS_HEADING, heading_errors
from aerial_track_range.estimation.prior import NavigationPrior
from aerial_track_range.estimation.reprojection import View
from aerial_track_range.geometry import rotations
from aerial_track_range.geometry.camera import Camera
from aerial_track_range.geometry.geodesy import Anchor
from aerial_track_range.motion.features import Features
from aerial_track_range.navigation.buffer import NavPoses
from aerial_track_range.navigation.grades import GRADES
from aerial_track_range.navigation.readings import Fix, Sensors
from aerial_track_range.settings import Settings
from aerial_track_range.terrain.landmark_map import near_view, trustworthy
from aerial_track_range.terrain.state import Landmarks, Poses, TerrainState

NEIGHBOURS_EACH_SIDE = 7
# The shutter and the tags are not in step, and a gimbal's compass wanders from shot to shot.
_TRIGGER_SIGMA_M = 0.3
_ATTITUDE_SIGMA, _YAW_SIGMA, _MENDED_YAW_SIGMA = np.radians([0.35, 3.0, 30.0])
_GIMBAL_SIGMAS, _PHOTOS_TO_JUDGE_GIMBAL = np.radians([0.07, 1.0]), 6


@dataclass(frozen=True)
class _Shot:
    view: View
    camera: Camera
    position_m: Floats
    world_from_camera: Floats
    anchor: Anchor | None


class PhotoMapper:
    """Call `add` for each photo, and `state` for it once its later neighbours are in."""

    def __init__(self, settings: Settings) -> None:
        self._grade = GRADES[settings.navigation]
        self.reset()

    delay = NEIGHBOURS_EACH_SIDE

    def reset(self) -> None:
        self._photos: dict[int, _Shot | TerrainState] = {}
        self._turns: dict[int, list[float]] = {}

    @property
    def keyframe_stamps(self) -> set[int]:
        return {each.view.stamp_ns for each in self._shots().values()}

    def add_measurements(self, sensors: Sensors) -> None:
        """A photo's readings are of no use without it."""

    def update(self, stamp_ns: int, features: Features, sensors: Sensors) -> TerrainState | None:
        self.add(number := max(self._photos, default=-1) + 1, stamp_ns, features, sensors)
        return self.state(number - self.delay) if number >= self.delay else None

    def flush(self) -> Iterator[TerrainState]:
        return map(self.state, list(self._photos)[-self.delay :])

    def add(self, number: int, stamp_ns: int, features: Features, sensors: Sensors) -> None:
        for old in [n for n in self._photos if n < number - 2 * NEIGHBOURS_EACH_SIDE]:
            del self._photos[old], self._turns[old]
        pose, camera, mount = sensors.body_pose, sensors.camera, sensors.mount
        self._turns[number] = []
        if pose is None or camera is None or mount is None:
            flags = (NONE if camera else Flag.NO_CAMERA) | (
                NONE if pose and mount else Flag.NO_NAVIGATION
            )
            self._photos[number] = TerrainState(flags, camera)
            return
        fixes = (each for each in sensors.readings if isinstance(each, Fix))
        anchors = (
            Anchor((f.latitude_deg, f.longitude_deg, f.altitude_m), pose.position_m, f.datum)
            for f in fixes
        )
        attitude = rotations.from_quaternion(pose.quaternion_xyzw) @ mount.body_from_camera
        shot = _Shot(
            report.view_of(stamp_ns, features, camera),
            camera,
            pose.position_m,
            attitude,
            next(anchors, None),
        )
        for other, earlier in self._shots().items():
            attitudes = np.stack([earlier.world_from_camera, attitude])
            turns = heading_errors(
                earlier.view, shot.view, attitudes, shot.position_m - earlier.position_m
            )
            if turns is not None:
                self._turns[other].append(turns[0])
                self._turns[number].append(turns[1])
        self._photos[number] = shot

    def state(self, number: int) -> TerrainState:
        own = self._photos[number]
        if isinstance(own, TerrainState):
            return own
        calibration = Calibration()
        prior = calibration.prior(self._grade, own.camera)
        calibration.restart(prior)
        # A survey's photos hardly show the focal length, and lens faults then pull it far off.
        # So it is held, and its error is added to the scale's.
        focal = focal_sigma(self._grade, own.camera)
        prior[0][FOCAL, FOCAL] = 1e12
        numbers = self._linked(number)
        solution = self._adjust(numbers, number, prior)
        if solution is None or not report.agrees(solution):
            # A faulty photo farther off should not spoil this one.
            numbers = [n for n in numbers if abs(n - number) <= 2]
            solution = self._adjust(numbers, number, prior)
        if solution is None or solution.scale_sigma > report.WORST_SCALE_SIGMA:
            # Nothing has checked the heading, which is sometimes logged the wrong way round.
            flags = Flag.SHORT_BASELINE | Flag.NAVIGATION_MISMATCH
            view = report.viewpoint(
                own.position_m, self._attitude(number)[0], calibration.covariance, self._grade
            )
            return TerrainState(flags, own.camera, view, focal_sigma=focal, anchor=own.anchor)

        index, depths = numbers.index(number), solution.depths[trustworthy(solution)]
        pose = solution.poses.position_m[index], solution.poses.world_from_camera[index]
        landmarks = Landmarks(depths.position_m, depths.sigma, np.isin(depths.ids, own.view.ids))
        landmarks = landmarks[
            (landmarks.in_sight | (depths.views > 2)) & near_view(landmarks, own.camera, *pose)
        ]
        return TerrainState(
            NONE if report.agrees(solution) else Flag.NAVIGATION_MISMATCH,
            own.camera,
            report.viewpoint(*pose, solution.covariance, self._grade),
            lens_of(solution.calibration),
            landmarks,
            float(np.hypot(solution.scale_sigma, focal)),
            focal,
            anchor=own.anchor,
            ground_up_m=landmarks.ground_up_m,
            keyframes=solution.poses,
        )

    def _shots(self) -> dict[int, _Shot]:
        return {n: shot for n, shot in self._photos.items() if isinstance(shot, _Shot)}

    def _linked(self, number: int) -> list[int]:
        """The neighbours that a chain of shared features ties to this photo."""
        shots = {n: s for n, s in self._shots().items() if abs(n - number) <= NEIGHBOURS_EACH_SIDE}
        linked = [number]
        for reached in linked:
            ids = shots[reached].view.ids
            linked += [
                n
                for n, s in shots.items()
                if n not in linked and np.isin(s.view.ids, ids).sum() >= LEAST_GOOD
            ]
        return sorted(linked)

    def _attitude(self, number: int) -> tuple[Floats, float]:
        """The logged attitude, turned where the images show that its heading is far off."""
        turns = np.exp(1j * np.array(self._turns[number] or [0.0]))
        turn = float(np.angle(turns[np.abs(turns[:, None] - turns).sum(axis=1).argmin()]))
        attitude = self._shots()[number].world_from_camera
        if abs(turn) < GROSS_HEADING:
            return attitude, float(_YAW_SIGMA)
        return rotations.exp(turn * rotations.UP) @ attitude, float(_MENDED_YAW_SIGMA)

    def _adjust(
        self, numbers: list[int], anchor: int, calibration: tuple[Floats, Floats]
    ) -> Solution | None:
        shots, count = [self._shots()[n] for n in numbers], len(numbers)
        attitudes, yaw_sigma = (
            np.array(column) for column in zip(*map(self._attitude, numbers), strict=True)
        )
        start = Poses(
            np.array([s.view.stamp_ns for s in shots]),
            np.array([s.position_m for s in shots]),
            attitudes,
        )
        nav_poses = NavPoses(
            start.stamp_ns,
            start.position_m,
            np.zeros((count, 3)),
            attitudes,
            np.zeros((count, 3)),
            np.full(count, np.hypot(self._grade.position_jitter_m, _TRIGGER_SIGMA_M)),
            np.full(count, np.hypot(np.radians(self._grade.attitude_jitter_deg), _ATTITUDE_SIGMA)),
            np.zeros(count, int),
            np.ones(count, bool),
        )
        views, index, unknown = [s.view for s in shots], numbers.index(anchor), np.zeros(SIZE)
        prior = NavigationPrior(
            nav_poses, 0.0, self._grade, calibration, index, yaw_sigma=yaw_sigma
        )
        solution = bundle_adjust(views, start, unknown, prior, most_steps=25)
        if solution is not None and count >= _PHOTOS_TO_JUDGE_GIMBAL:
            nav_poses = replace(
                nav_poses, attitude_sigma=np.full(count, _tilt_scatter(solution, attitudes))
            )
            prior = NavigationPrior(
                nav_poses, 0.0, self._grade, calibration, index, yaw_sigma=yaw_sigma
            )
            solution = bundle_adjust(
                views, solution.poses, solution.calibration, prior, most_steps=10
            )
        return solution and report.inflate_by_chi2(solution)


def _tilt_scatter(solution: Solution, logged: Floats) -> float:
    """Gimbals differ tenfold in steadiness, and a steady one keeps the strip from bending."""
    nav_poses = corrected_attitude(logged, solution.calibration)
    tilts = rotations.log(solution.poses.world_from_camera @ nav_poses.transpose(0, 2, 1))[:, :2]
    scatter = 2 * np.median(np.abs(tilts - np.median(tilts, axis=0)), axis=0).max()
    return float(np.clip(scatter, *_GIMBAL_SIGMAS))
